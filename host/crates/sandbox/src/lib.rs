//! Calls the evaluator component, each time in a new instance and within limits. It has no network.
//!
//! [`Sandbox`] has the component's exports, and `imports` has all that the component can call.

mod bindings;
mod cgroup;
mod context;
mod failure;
mod imports;
mod limits;
mod meter;
mod options;
mod precompiled;
mod runtime;
mod sandbox;
mod stacks;
mod state;
pub mod text;
mod unit;

pub use bindings::types as wit;
pub use context::{EvalContext, MAX_PATH};
pub use failure::{Diagnostic, DiagnosticKind, Failure, Limit};
pub use limits::{KIB, Limits, MIB};
pub use meter::{Meter, Usage};
pub use options::{EvalOptions, Format, Input, Inputs, OptionProvider};
pub use precompiled::Precompiled;
pub use sandbox::{InstanceInputs, Sandbox, StartError};
pub use unit::{MAIN, SourceFile, Unit};
