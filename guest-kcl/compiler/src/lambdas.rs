//! Lists the lambdas that a file declares, among which `test` finds its tests.

use std::rc::Rc;

use kcl_diagnostic::Result;
use kcl_syntax::ast::{ExprKind, Statement, StatementKind, Target};
use kcl_value::Inputs;

use crate::Source;

pub fn lambdas(inputs: &Rc<dyn Inputs>, source: &Source) -> Result<Vec<String>> {
    let modules = kcl_syntax::parse_package(&source.read(inputs), source.compatibility)?;
    let targets = modules.iter().flat_map(|module| &module.statements).flat_map(lambda_targets);
    Ok(targets.filter(|target| target.steps.is_empty()).map(|target| target.name.text.to_string()).collect())
}

fn lambda_targets(statement: &Statement) -> &[Target] {
    match &statement.kind {
        StatementKind::Assign { targets, value, .. } if matches!(value.kind, ExprKind::Lambda(_)) => targets,
        _ => &[],
    }
}
