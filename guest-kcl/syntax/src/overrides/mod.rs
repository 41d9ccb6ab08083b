//! `-O` overrides: edits to the entry files' top-level statements.

mod edit;
mod spec;

use crate::ast::{EntryOperator, Expr, Name};

/// `name.fields=value`, with `:` or `+=` in place of `=`, or `name.fields-`.
pub struct Override {
    name: Name,
    fields: Vec<Name>,
    /// `None` deletes.
    change: Option<(EntryOperator, Expr)>,
}
