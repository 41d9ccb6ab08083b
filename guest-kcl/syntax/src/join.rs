//! Joins the several `x: S {...}` statements of one name into the last of them.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ast::{Entry, Expr, ExprKind, Module, Statement, StatementKind};

/// An earlier `x = S {...}` is taken in too, but nothing is joined if such a statement comes last.
pub fn join_declarations(modules: &mut [Module]) {
    let mut statements = modules.iter().flat_map(|module| &module.statements);
    if !statements.any(|statement| matches!(statement.kind, StatementKind::Unify { .. })) {
        return;
    }
    let mut declarations: FxHashMap<Rc<str>, Vec<(usize, usize)>> = FxHashMap::default();
    for (file, module) in modules.iter().enumerate() {
        for (index, statement) in module.statements.iter().enumerate() {
            for name in declared_names(statement) {
                declarations.entry(name.clone()).or_default().push((file, index));
            }
        }
    }
    let mut is_kept: Vec<_> = modules.iter().map(|module| vec![true; module.statements.len()]).collect();
    for places in declarations.values() {
        let Some((&(file, index), earlier)) = places.split_last() else { continue };
        if !matches!(modules[file].statements[index].kind, StatementKind::Unify { .. }) {
            continue;
        }
        let mut joined = Vec::new();
        for &(file, index) in earlier {
            joined.extend(entries(&mut modules[file].statements[index]).cloned().unwrap_or_default());
            is_kept[file][index] = false;
        }
        if let Some(own) = entries(&mut modules[file].statements[index]) {
            own.splice(0..0, joined);
        }
    }
    for (module, is_kept) in modules.iter_mut().zip(is_kept) {
        let mut is_kept = is_kept.into_iter();
        module.statements.retain(|_| is_kept.next().unwrap_or(true));
    }
}

fn declared_names(statement: &Statement) -> Vec<&Rc<str>> {
    match &statement.kind {
        StatementKind::Unify { name, .. } => vec![&name.text],
        StatementKind::Assign { targets, value: Expr { kind: ExprKind::Instance { .. }, .. }, .. } => {
            targets.iter().filter(|target| target.steps.is_empty()).map(|target| &target.name.text).collect()
        }
        _ => Vec::new(),
    }
}

fn entries(statement: &mut Statement) -> Option<&mut Vec<Entry>> {
    match &mut statement.kind {
        StatementKind::Unify { value, .. } | StatementKind::Assign { value, .. } => value.entries_mut(),
        _ => None,
    }
}
