//! The commands for a laptop: Crossplane's side of a pipeline, and the YAML files that describe one.

pub mod compare;
mod definition;
mod edit;
pub mod eval;
mod manifest;
pub mod models;
mod pipeline;
mod project;
pub mod render;
pub mod terminal;
pub mod test;
mod validate;
mod write;

/// The exit status for a command line that asks for nothing that can be done.
pub const USAGE_ERROR: u8 = 2;

/// Tokio, on the calling thread alone.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
