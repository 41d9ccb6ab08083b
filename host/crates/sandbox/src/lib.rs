//! Runs programs in the evaluator component, each call in a new instance and within limits.
//!
//! An `evaluation` runs within a scheduler's task and a budget's lease. It has `link` find and compile
//! the program's units, through the `cache`, and then has the `guest` run them. What goes wrong is put
//! into words by `render`.

mod cache;
mod call;
mod cgroup;
mod evaluation;
mod guest;
mod limits;
mod link;
mod meter;
mod render;
mod report;
mod sandbox;
#[cfg(test)]
mod tests;
mod unit;

pub use call::{Call, Compatibility, Format, Input, Inputs, OptionProvider};
pub use limits::Limits;
pub use meter::Meter;
pub use report::{Diagnostic, DiagnosticKind, Difference, Failure, Limit, Output, Report, Statistics, Usage};
pub use sandbox::{Sandbox, StartError};
