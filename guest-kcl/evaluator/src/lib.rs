//! The evaluator's entry points, as `wit/evaluator.wit` describes them.
//!
//! The component wraps them for the sandbox. This crate's tests call them natively.

pub use kcl_compatibility::{Compatibility, Difference, Switch};
pub use kcl_compiler::{Compilation, ImportRequest, Source, compile, lambdas, scan};
pub use kcl_diagnostic::{Diagnostic, Kind, Place, Span};
pub use kcl_interpreter::{Evaluation, Format, Outcome, Output, evaluate};
pub use kcl_library::{FileEntry, Host, Location, OptionValue};
pub use kcl_value::{Input, Inputs};
