//! Runs programs in the evaluator component, each call in a new instance and within limits.
//!
//! A call takes a [`Ticket`] from the `budget`, and the `scheduler` runs its `evaluation` a slice at
//! a time. That has `link` find and compile the program's units, through the `cache`, and then has
//! the `guest` run them. What goes wrong is put into words by `render`.

mod budget;
mod cache;
mod call;
mod cgroup;
mod evaluation;
mod guest;
mod limits;
mod link;
mod lock;
mod meter;
mod read;
mod render;
mod report;
mod sandbox;
mod scheduler;
#[cfg(test)]
mod tests;
mod unit;
mod work;

pub use call::{Call, Format, Input, Inputs, OptionProvider};
pub use limits::Limits;
pub use report::{Diagnostic, DiagnosticKind, Failure, Limit, Report, Statistics, Usage};
pub use sandbox::{Prepared, Sandbox, StartError, Ticket};
