//! Turns a source and its dependencies into immutable files.
//!
//! A [`Resolver`] takes a [`Request`] and returns a [`Program`](fkw_program::Program).
//! Nothing here reads KCL.
//!
//! From the top down: `resolver` answers a request that it has seen before. For a new one,
//! `assembly` reads manifests and settings (`package`) and asks the `store` for trees, which keeps
//! them current and gets them from the disk (`local`) or from `fkw_fetch`. The `cache` bounds them.

mod assembly;
mod cache;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod local;
mod package;
mod request;
mod resolver;
mod rules;
mod settings;
mod store;

pub use local::is_path;
pub use request::{CommandLine, Request};
pub use resolver::Resolver;
pub use rules::{Rules, Scope, SourcePrefix};
pub use settings::Settings;
