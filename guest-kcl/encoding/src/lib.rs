//! JSON and YAML text, equal to the official evaluator's to the byte.

mod deserialize;
pub mod json;
mod number;
mod options;
pub mod yaml;

pub use number::passed_on;
pub use options::Options;
