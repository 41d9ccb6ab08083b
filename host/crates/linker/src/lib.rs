//! Runs whole programs in the sandbox.
//!
//! An `evaluation` has `link` follow the program's imports and compile its units, through the `cache`,
//! and then has the sandbox run them. `render` puts what goes wrong into words.

mod cache;
mod evaluation;
mod evaluator;
mod link;
mod render;
mod report;
#[cfg(test)]
mod tests;

pub use evaluator::Evaluator;
pub use report::{Difference, Output, Report, Statistics};
