//! Compiled KCL, and the artifact that stores it.
//!
//! The compiler writes these types and the interpreter runs them. An artifact lives only in the
//! host's memory, beside the component that made it, so the format has no version.

mod artifact;
mod expression;
mod statement;
mod types;
mod unit;

pub use artifact::{Artifact, Chunk, Writer};
pub use expression::*;
pub use kcl_syntax::ast::{BinaryOperator, Comparison, QuantifierKeyword, Rendering, UnaryOperator};
pub use statement::*;
pub use types::*;
pub use unit::*;
