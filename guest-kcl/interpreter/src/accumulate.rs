//! `x += [...]`, `x = x | {...}` and their like, at the cost of what they add.
//!
//! An operator copies its left side unless nothing else holds it. So the target lets go of its value
//! just before the operator that replaces it, provided that no code can run in between and notice.

use kcl_diagnostic::Result;
use kcl_ir::{BinaryOperator, Expr, ExprKind, Statement, StatementKind, Step, Target};
use kcl_value::{Depth, Dict, Entry, Operator, Value};

use crate::locals::Rank;
use crate::machine::{Frame, Machine};
use crate::statement::Block;

type Operation<'a> = (&'a Value, BinaryOperator, &'a Value);

/// The two sides and the operator of `x = x + more` or `x = x | more`, where `x` may have members.
pub fn accumulation(statement: &Statement) -> Option<(&Expr, BinaryOperator, &Expr)> {
    let StatementKind::Assign { targets, annotation: None, value, .. } = &statement.kind else { return None };
    let ExprKind::Binary(first, rest) = &value.kind else { return None };
    let start = if let ExprKind::Path(path) = &first.kind { &path.start } else { first };
    match (targets.as_slice(), &start.kind, rest.as_slice()) {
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
        target: &'static Target,
        operation: Operation<'_>,
        statement: &Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<()> {
        // How many of the old parts the operator leaves as they are.
        let kept = match operation {
            (Value::List(old), BinaryOperator::Add, Value::List(_)) => old.len(),
            (Value::Dict(old), BinaryOperator::Union, Value::Dict(more))
                if is_plain_merge(old, more, Depth::TOP) =>
            {
                more.iter().filter_map(|entry| old.position(&entry.key)).min().unwrap_or(old.len())
            }
            _ => return Ok(()),
        };
        match block {
            _ if !target.steps.is_empty() => return self.release_member(target, operation, frame),
            Block::TopLevel => self.release_global(&target.name, statement, frame),
            Block::Lambda => {
                self.locals.set(&frame.unit.slots[target.name.symbol as usize], Value::Undefined, Rank::Plain)
            }
            Block::Schema(object) => object.release(&target.name.key, operation.0, kept),
            Block::SchemaUnderLambda(_) => {}
        }
        Ok(())
    }

    fn release_member(
        &self,
        target: &'static Target,
        (old, _, more): Operation<'_>,
        frame: &Frame<'_>,
    ) -> Result<()> {
        // An index is code, and may name another part the next time that it runs.
        if let [leading @ .., Step::Member(key)] = target.steps.as_slice()
            && leading.iter().all(|step| matches!(step, Step::Member(_)))
            && let Value::Dict(container) = self.follow(&target.name, leading, frame)?
            && let Some(position) = container.position(key)
            && container.entry_at(position).value.is_same(old)
            && !may_hold(more, &container, Depth::TOP)
        {
            // If `old` holds its own container, copying it has to fail as it would have, not meet a gap.
            container.entry_at(position).value = Value::Dict(container.clone());
        }
        Ok(())
    }
}

fn may_hold(value: &Value, wanted: &Dict, depth: Depth) -> bool {
    let Ok(depth) = depth.deeper() else { return true };
    match value {
        Value::List(list) if !list.is_undecoded() => list.iter().any(|item| may_hold(&item, wanted, depth)),
        Value::Dict(dict) => {
            dict.is_same(wanted)
                || !dict.is_undecoded() && dict.iter().any(|entry| may_hold(&entry.value, wanted, depth))
        }
        _ => false,
    }
}

/// Whether the merge certainly succeeds, and rebuilds no instance. It costs no more than the merge will.
fn is_plain_merge(left: &Dict, right: &Dict, depth: Depth) -> bool {
    let Ok(depth) = depth.deeper() else { return false };
    let is_plain = |Entry { key, value, edit }| {
        let old = left.position(&key).map(|position| left.entry_at(position).value.clone());
        match (old.unwrap_or_default(), edit.operator(), value) {
            _ if edit.index().is_some() => false,
            (_, Operator::Replace, _) | (Value::Undefined | Value::None, Operator::Merge, _) => true,
            (Value::Undefined | Value::List(_), Operator::Append, Value::List(_)) => true,
            (Value::Dict(old), Operator::Merge, Value::Dict(more)) => is_plain_merge(&old, &more, depth),
            (old @ (Value::Str(_) | Value::Int(_) | Value::Bool(_)), Operator::Merge, value) => {
                old.equals(&value) == Ok(true)
            }
            _ => false,
        }
    };
    !left.is_instance() && !right.is_instance() && right.iter().all(is_plain)
}
