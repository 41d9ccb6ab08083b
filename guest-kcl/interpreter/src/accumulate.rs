//! `x += [...]`, `x = x | {...}` and their like, at the cost of what they add.
//!
//! An operator copies its left side unless nothing else holds it. So a variable lets go of its value
//! just before the operator that replaces it, provided that no code can run in between and notice.

use kcl_ir::{BinaryOperator, Expr, ExprKind, Statement, StatementKind, Target};
use kcl_value::{Depth, Dict, Operator, Value};

use crate::locals::Rank;
use crate::machine::{Frame, Machine};
use crate::statement::Block;

/// The two sides and the operator of `x = x + more` or `x = x | more`.
pub fn accumulation(statement: &Statement) -> Option<(&Expr, BinaryOperator, &Expr)> {
    let StatementKind::Assign { targets, annotation: None, value, .. } = &statement.kind else { return None };
    let ExprKind::Binary(first, rest) = &value.kind else { return None };
    match (targets.as_slice(), &first.kind, rest.as_slice()) {
        (
            [target],
            ExprKind::Name(name),
            [(operator @ (BinaryOperator::Add | BinaryOperator::Union), more)],
        ) if target.name.symbol == name.symbol => Some((first, *operator, more)),
        _ => None,
    }
}

impl Machine {
    pub fn release_if_growing(
        &self,
        target: &Target,
        operation: (&Value, BinaryOperator, &Value),
        statement: &Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) {
        let runs_no_code = match operation {
            (Value::List(_), BinaryOperator::Add, Value::List(_)) => true,
            (Value::Dict(old), BinaryOperator::Union, Value::Dict(more)) => {
                is_plain_merge(old, more, Depth::TOP)
            }
            _ => false,
        };
        match block {
            _ if !runs_no_code || !target.steps.is_empty() => {}
            Block::TopLevel => self.release_global(&target.name, statement, frame),
            Block::Lambda => {
                self.locals.set(&frame.unit.slots[target.name.symbol as usize], Value::Undefined, Rank::Plain)
            }
            Block::Schema(object) => object.release(&target.name.key),
            Block::SchemaUnderLambda(_) => {}
        }
    }
}

/// Whether the merge certainly rebuilds no instance. It costs no more than the merge will.
fn is_plain_merge(left: &Dict, right: &Dict, depth: Depth) -> bool {
    let Ok(depth) = depth.deeper() else { return false };
    let mut merged = right.iter().filter(|entry| entry.edit.operator() == Operator::Merge);
    !left.is_instance()
        && !right.is_instance()
        && merged.all(|entry| {
            let Some(position) = left.position(&entry.key) else { return true };
            let old = left.entry_at(position).value.clone();
            match (&old, &entry.value) {
                (Value::Dict(old), Value::Dict(more)) => is_plain_merge(old, more, depth),
                _ => !matches!(old, Value::List(_)),
            }
        })
}
