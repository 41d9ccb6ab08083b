//! Compiled KCL, and the artifact that stores it.
//!
//! The compiler writes these types and the interpreter runs them. An artifact lives only in the
//! host's memory, beside the component that made it, so the format has no version.
//!
//! The enums that the interpreter matches on are `repr(u8)`, because a tag in a niche takes longer to read.

mod artifact;
mod codec;
mod expression;
mod layout;
mod statement;
mod types;
mod unit;

pub use artifact::{Artifact, Chunk, Writer};
pub use expression::*;
pub use kcl_syntax::ast::{BinaryOperator, Comparison, QuantifierKeyword, Rendering, UnaryOperator};
pub use statement::*;
pub use types::*;
pub use unit::*;
