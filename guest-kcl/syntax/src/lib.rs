//! KCL's lexer, parser and syntax tree, and the edits made to the tree before it is checked.

pub mod ast;
mod dedent;
mod encoding;
mod imports;
mod join;
pub mod lexer;
mod literal;
mod operator;
mod overrides;
mod parser;
pub mod token;
pub mod walk;

use kcl_compatibility::Compatibility;
use kcl_diagnostic::Result;

pub use imports::{ImportUse, imports};
pub use parser::{parse_module, parse_type};

/// Parses an imported unit, giving a module for each file.
pub fn parse_package(files: &[Vec<u8>], compatibility: Compatibility) -> Result<Vec<ast::Module>> {
    (0..).zip(files).map(|(file, source)| parse_module(file, source, compatibility)).collect()
}

/// Parses the entry unit, applies the `-O` edits, and joins the `x: S {...}` statements of each name.
///
/// The spans of an override count bytes of its text, in a file numbered after the unit's own.
pub fn parse_unit(
    files: &[Vec<u8>],
    overrides: &[String],
    compatibility: Compatibility,
) -> Result<Vec<ast::Module>> {
    let mut modules = parse_package(files, compatibility)?;
    for (file, text) in (files.len() as u32..).zip(overrides) {
        overrides::Override::parse(file, text)?.apply(&mut modules);
    }
    join::join_declarations(&mut modules);
    Ok(modules)
}
