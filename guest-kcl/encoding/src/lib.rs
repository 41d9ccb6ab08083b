//! JSON and YAML text, equal to the official evaluator's to the byte.

mod deserialize;
pub mod json;
mod number;
mod options;
pub mod yaml;

pub use number::as_release_reads;
pub use options::Options;
