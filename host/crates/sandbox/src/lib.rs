//! Runs programs in the evaluator component, each call in a new instance and within limits.

mod call;
mod cgroup;
mod limits;
mod report;
mod sandbox;

pub use call::{Call, Format, Input, Inputs, OptionProvider};
pub use limits::Limits;
pub use report::{Diagnostic, DiagnosticKind, Failure, Limit, Report, Statistics, Usage};
pub use sandbox::{Sandbox, StartError, Ticket};
