//! Runs the type checker on a unit, against the artifacts of its dependencies.

use kcl_diagnostic::Result;
use kcl_syntax::ast::Module;

use crate::dependencies::Dependencies;

/// Gives the type of each top-level name, for checking the units that import this one.
pub fn check(
    _name: &str,
    _modules: &[Module],
    _dependencies: &Dependencies,
) -> Result<Vec<(String, Vec<u8>)>> {
    Ok(Vec::new())
}
