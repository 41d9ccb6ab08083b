//! Statements.

use std::cell::Cell;

use kcl_diagnostic::Span;
use kcl_value::Key;
use serde::{Deserialize, Serialize};

use crate::{BinaryOperator, Expr, Name, Type};

#[derive(Serialize, Deserialize)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
    /// The interpreter's note of the value that this statement last updated.
    #[serde(skip)]
    pub last_updated: Cell<u32>,
}

impl Statement {
    /// Whether it gives a name a value that builds on its old one, going by the text alone.
    pub fn updates_itself(&self) -> bool {
        matches!(
            self.kind,
            StatementKind::Update { .. } | StatementKind::Assign { mentions_target: true, .. }
        )
    }
}

#[derive(Serialize, Deserialize)]
pub enum StatementKind {
    Assign {
        targets: Vec<Target>,
        annotation: Option<Box<Type>>,
        value: Expr,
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

#[derive(Serialize, Deserialize)]
pub struct Target {
    pub name: Name,
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
pub enum Step {
    Member(Key),
    Index(Expr),
}

#[derive(Serialize, Deserialize)]
pub struct Attribute {
    pub key: Key,
    pub optional: bool,
    pub annotation: Type,
    pub default: Option<Box<Expr>>,
    /// The default was written with `|=`.
    pub merges: bool,
    pub deprecation: Option<Box<Deprecation>>,
    /// The interpreter's note of where the last instance had it.
    #[serde(skip)]
    pub found: Cell<u32>,
}

/// The arguments of `@deprecated`.
#[derive(Serialize, Deserialize)]
pub struct Deprecation {
    pub version: Option<Expr>,
    pub reason: Option<Expr>,
    pub strict: Option<Expr>,
}

#[derive(Serialize, Deserialize)]
pub struct Condition {
    pub test: Expr,
    pub guard: Option<Expr>,
    pub message: Option<Expr>,
}
