//! Applies an override to the tree.

use super::Override;
use crate::ast::{
    BinaryOperator, Entry, EntryOperator, Expr, ExprKind, KeyValue, Module, Name, Statement, StatementKind,
    Target,
};

impl Override {
    /// Edits the statements that set the name, or adds one if there is none that can be edited.
    pub fn apply(&self, modules: &mut [Module]) {
        // The official evaluator adds the statement to every file that lacks it. For a public name that
        // is always an error, so there one statement in the whole unit is enough.
        let is_hidden = self.name.text.starts_with('_');
        for files in modules.chunks_mut(if is_hidden { 1 } else { usize::MAX }) {
            let mut edited = false;
            for module in files.iter_mut() {
                edited |= self.edit(&mut module.statements);
            }
            if let (false, Some((operator, value)), Some(last)) = (edited, &self.change, files.last_mut()) {
                last.statements.push(self.new_statement(*operator, value));
            }
        }
    }

    fn edit(&self, statements: &mut Vec<Statement>) -> bool {
        *statements = std::mem::take(statements).into_iter().flat_map(|each| self.single_out(each)).collect();
        let Some((operator, new)) = &self.change else {
            statements.retain_mut(|statement| match self.value_set_by(statement) {
                Some(value) if !self.fields.is_empty() => {
                    delete(value, &self.fields);
                    true
                }
                found => found.is_none(),
            });
            return true;
        };
        if !self.fields.is_empty() {
            let mut configs = statements.iter_mut().filter_map(|each| self.value_set_by(each)?.entries_mut());
            return configs.next().map(|entries| set(entries, &self.fields, *operator, new)).is_some();
        }
        let mut edited = false;
        for statement in statements {
            // The value of `x: S {...}` has to stay an instance.
            let fits = !matches!(statement.kind, StatementKind::Unify { .. })
                || matches!(
                    (operator, &new.kind),
                    (_, ExprKind::Instance { .. }) | (EntryOperator::Merge, ExprKind::Config(_))
                );
            edited |=
                fits && self.value_set_by(statement).is_some_and(|value| combine(value, *operator, new));
        }
        edited
    }

    fn is_target(&self, target: &Target) -> bool {
        target.steps.is_empty() && target.name.text == self.name.text
    }

    /// Moves the name to a statement of its own, if it is one of the targets of `a = b = value`.
    fn single_out(&self, statement: Statement) -> Vec<Statement> {
        let StatementKind::Assign { targets, annotation, value } = &statement.kind else {
            return vec![statement];
        };
        let Some(index) = targets.iter().position(|target| self.is_target(target)) else {
            return vec![statement];
        };
        [&targets[..index], &targets[index..=index], &targets[index + 1..]]
            .into_iter()
            .filter(|targets| !targets.is_empty())
            .map(|targets| {
                let (targets, annotation, value) = (targets.to_vec(), annotation.clone(), value.clone());
                Statement { kind: StatementKind::Assign { targets, annotation, value }, span: statement.span }
            })
            .collect()
    }

    fn value_set_by<'a>(&self, statement: &'a mut Statement) -> Option<&'a mut Expr> {
        match &mut statement.kind {
            StatementKind::Assign { targets, value, .. } if self.is_target(&targets[0]) => Some(value),
            StatementKind::Update { target, value, .. } if self.is_target(target) => Some(value),
            StatementKind::Unify { name, value } if name.text == self.name.text => Some(value),
            _ => None,
        }
    }

    fn new_statement(&self, operator: EntryOperator, value: &Expr) -> Statement {
        let span = self.name.span.to(value.span);
        let target = Target { name: self.name.clone(), steps: Vec::new(), span: self.name.span };
        let mut whole = value.clone();
        if !self.fields.is_empty() {
            whole = Expr {
                kind: ExprKind::Config(vec![Entry::nested(self.fields.clone(), operator, whole)]),
                span,
            };
        }
        let kind = match (operator, &whole.kind) {
            (EntryOperator::Append, _) => {
                StatementKind::Update { target, operator: BinaryOperator::Add, value: whole }
            }
            (EntryOperator::Merge, ExprKind::Instance { .. }) => {
                StatementKind::Unify { name: target.name, value: whole }
            }
            _ => StatementKind::Assign { targets: vec![target], annotation: None, value: whole },
        };
        Statement { kind, span }
    }
}

/// Changes `old` in place, if it is a literal that the operator can work on.
fn combine(old: &mut Expr, operator: EntryOperator, new: &Expr) -> bool {
    match (operator, &mut old.kind, &new.kind) {
        (EntryOperator::Append, ExprKind::List(items), ExprKind::List(more)) => items.extend_from_slice(more),
        (EntryOperator::Append, ..) => return false,
        (
            EntryOperator::Merge,
            ExprKind::Instance { entries, .. },
            ExprKind::Instance { entries: more, .. },
        )
        | (
            EntryOperator::Merge,
            ExprKind::Instance { entries, .. } | ExprKind::Config(entries),
            ExprKind::Config(more),
        ) => {
            merge(entries, more);
        }
        (EntryOperator::Merge, _, ExprKind::Config(_)) => return false,
        _ => *old = new.clone(),
    }
    true
}

fn merge(entries: &mut Vec<Entry>, more: &[Entry]) {
    for entry in more {
        match entry {
            Entry::KeyValue(pair) if let Some(text) = pair.literal_key() => {
                set(entries, &[Name { text: text.clone(), span: pair.key.span }], pair.operator, &pair.value);
            }
            _ => entries.push(entry.clone()),
        }
    }
}

/// An entry that is edited keeps its own operator.
fn set(entries: &mut Vec<Entry>, path: &[Name], operator: EntryOperator, new: &Expr) {
    let Some((key, rest)) = path.split_first() else { return };
    let mut edited = false;
    for pair in entries.iter_mut().filter_map(|entry| with_key(entry, key)) {
        edited |= match rest {
            [] => combine(&mut pair.value, operator, new),
            _ => pair.value.entries_mut().map(|inner| set(inner, rest, operator, new)).is_some(),
        };
    }
    if !edited {
        entries.push(Entry::nested(path.to_vec(), operator, new.clone()));
    }
}

fn delete(value: &mut Expr, path: &[Name]) {
    let (Some(entries), Some((key, rest))) = (value.entries_mut(), path.split_first()) else { return };
    entries.retain_mut(|entry| match with_key(entry, key) {
        Some(pair) => {
            delete(&mut pair.value, rest);
            !rest.is_empty()
        }
        None => true,
    });
}

fn with_key<'a>(entry: &'a mut Entry, key: &Name) -> Option<&'a mut KeyValue> {
    match entry {
        Entry::KeyValue(pair) if pair.literal_key() == Some(&key.text) => Some(pair),
        _ => None,
    }
}
