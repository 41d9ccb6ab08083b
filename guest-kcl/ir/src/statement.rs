//! Statements.

use kcl_diagnostic::Span;
use kcl_value::Key;

use crate::{BinaryOperator, Expr, Name, Type};

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

impl Statement {
    /// Whether it assigns values that do not build on the old ones, going by the text alone.
    pub fn overwrites(&self) -> bool {
        match &self.kind {
            StatementKind::Assign { targets, mentions_target, .. } => {
                !mentions_target && targets.iter().all(|target| target.steps.is_empty())
            }
            StatementKind::Attribute(attribute) => attribute.default.is_some() && !attribute.merges,
            _ => false,
        }
    }
}

#[repr(u8)]
pub enum StatementKind {
    Assign {
        targets: Vec<Target>,
        annotation: Option<Box<Type>>,
        value: Expr,
        /// Whether the value, or the condition of an `if` around the statement, names a target.
        mentions_target: bool,
    },
    Update {
        target: Target,
        operator: BinaryOperator,
        value: Expr,
    },
    /// `name: S {...}`
    Unify {
        name: Name,
        value: Expr,
    },
    Attribute(Attribute),
    Assert(Box<Condition>),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Expression(Expr),
    /// A top-level expression that joins the program's result.
    Output(Expr),
}

pub struct Target {
    pub name: Name,
    pub steps: Vec<Step>,
}

pub enum Step {
    Member(Key),
    Index(Expr),
}

pub struct Attribute {
    pub key: Key,
    pub optional: bool,
    pub annotation: Type,
    pub default: Option<Box<Expr>>,
    /// The default was written with `|=`.
    pub merges: bool,
    pub deprecation: Option<Box<Deprecation>>,
}

/// The arguments of `@deprecated`.
pub struct Deprecation {
    pub version: Option<Expr>,
    pub reason: Option<Expr>,
    pub strict: Option<Expr>,
}

pub struct Condition {
    pub test: Expr,
    pub guard: Option<Expr>,
    pub message: Option<Expr>,
}
