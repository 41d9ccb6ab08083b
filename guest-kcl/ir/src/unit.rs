//! A unit's top level, its schemas, and what it offers to those that import it.

use kcl_compatibility::Switch;
use kcl_diagnostic::Span;
use kcl_value::Key;

use crate::{Chunk, Condition, Deprecation, Expr, Link, Parameter, Statement, Symbol, Type};

/// What is loaded whenever a unit runs. It says nothing of schemas, so thousands cost nothing.
pub struct Unit {
    /// In the order of their first assignment, which is that of the output.
    pub globals: Vec<Key>,
    pub symbol_count: u32,
    /// Whether any code reads a member called `instances`. If none does, instances need not be recorded.
    pub lists_instances: bool,
    pub statements: Vec<Statement>,
    /// Text that some release parses differently, and that is not an `ExprKind::Differing`.
    pub differences: Vec<(Switch, Span)>,
}

/// A schema, a mixin, a protocol or a rule.
pub struct Schema {
    pub name: Key,
    pub span: Span,
    pub is_rule: bool,
    pub deprecation: Option<Box<Deprecation>>,
    pub parameters: Vec<Parameter>,
    /// For a rule, its protocol.
    pub parent: Option<Link>,
    /// For a rule, its parents.
    pub mixins: Vec<Link>,
    pub index_signature: Option<Box<IndexSignature>>,
    pub body: Vec<Statement>,
    pub checks: Vec<Condition>,
}

pub struct IndexSignature {
    /// The name by which checks see each key.
    pub key: Option<Symbol>,
    pub annotation: Type,
    pub default: Option<Expr>,
    pub span: Span,
}

/// A top-level name, for compiling the units that import it.
pub struct Export {
    pub name: Key,
    pub meaning: Meaning,
    /// The name's type, in the checker's own encoding.
    pub checked_type: Option<Chunk>,
}

#[derive(Clone)]
pub enum Meaning {
    Variable(Symbol),
    Schema(u32),
    Alias(Type),
}
