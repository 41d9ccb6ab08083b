//! Runs the type checker on a unit, against the artifacts of its dependencies.

use kcl_diagnostic::{Result, Span};
use kcl_syntax::ast::Module;

use crate::dependencies::Dependencies;

/// Gives the type of each top-level name, for checking the units that import this one.
pub fn check(name: &str, modules: &[Module], dependencies: &Dependencies) -> Result<Vec<(String, Vec<u8>)>> {
    kcl_checker::check(name, modules, dependencies)
}

impl kcl_checker::Imports for Dependencies {
    fn unit_of(&self, import: Span) -> Option<&str> {
        self.imported_by(import).map(|unit| &*unit.name)
    }

    fn symbol(&self, unit: &str, name: &str) -> Option<Vec<u8>> {
        let unit = self.named(unit)?;
        unit.artifact.raw(unit.export(name).ok()??.checked_type?).ok()
    }

    fn names(&self, unit: &str) -> Vec<String> {
        let exports = self.named(unit).and_then(|unit| unit.exports().ok());
        exports.into_iter().flat_map(|exports| exports.keys()).map(|name| name.to_string()).collect()
    }
}
