//! Turns one unit of KCL into an artifact: parse, check, then lower to `kcl_ir`.

mod dependencies;
mod expression;
mod lambdas;
mod lower;
mod names;
mod scan;
mod schema;
mod statement;
mod types;

use std::rc::Rc;

use kcl_compatibility::Compatibility;
use kcl_diagnostic::Result;
use kcl_value::{Input, Inputs};

pub use lambdas::lambdas;
pub use scan::{ImportRequest, scan};

use crate::dependencies::Dependencies;

const ENTRY_UNIT: &str = "__main__";

/// The `source` record of `wit/evaluator.wit`.
pub struct Source {
    pub files: Vec<Input>,
    pub overrides: Vec<String>,
    pub compatibility: Compatibility,
}

/// The `compilation` record of `wit/evaluator.wit`.
pub struct Compilation {
    pub name: String,
    pub source: Source,
    pub imports: Vec<Option<u32>>,
    pub dependencies: Vec<(String, Input)>,
}

pub fn compile(inputs: &Rc<dyn Inputs>, compilation: &Compilation) -> Result<Vec<u8>> {
    let Source { overrides, compatibility, .. } = &compilation.source;
    let files = compilation.source.read(inputs);
    let modules = match compilation.name.as_str() {
        ENTRY_UNIT => kcl_syntax::parse_unit(&files, overrides, *compatibility)?,
        _ => kcl_syntax::parse_package(&files, *compatibility)?,
    };
    drop(files);
    let dependencies = Dependencies::open(inputs, compilation, &scan::requests(&modules))?;
    let checked = kcl_checker::check(&compilation.name, &modules, &dependencies)?;
    // Nothing can import the entry files.
    let checked_types = (compilation.name != ENTRY_UNIT).then(|| checked.symbols()).transpose()?;
    lower::lower(&compilation.name, &modules, &dependencies, checked_types, checked.into_borrowed_types())
}

impl Source {
    fn read(&self, inputs: &Rc<dyn Inputs>) -> Vec<Vec<u8>> {
        self.files.iter().map(|file| inputs.read(file.index, 0, file.length)).collect()
    }
}
