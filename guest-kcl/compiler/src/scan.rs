//! Lists the imports that the host has to resolve.

use std::rc::Rc;

use kcl_diagnostic::{Result, Span};
use kcl_syntax::ast::{Import, Module};
use kcl_value::Inputs;

use crate::Source;

/// The standard modules that KCL 0.12 lacks. A program that has a package of the name keeps it.
const SHADOWABLE_MODULES: [&str; 1] = ["duration"];

/// The `import-request` record of `wit/evaluator.wit`.
pub struct ImportRequest {
    pub span: Span,
    pub dots: u32,
    pub segments: Vec<String>,
    pub referenced: bool,
    pub optional: bool,
}

pub fn scan(inputs: &Rc<dyn Inputs>, source: &Source) -> Result<Vec<ImportRequest>> {
    Ok(requests(&kcl_syntax::parse_unit(&source.read(inputs), &source.overrides, source.compatibility)?))
}

pub fn requests(modules: &[Module]) -> Vec<ImportRequest> {
    let request = |found: kcl_syntax::ImportUse<'_>| {
        let standard = standard_module(found.import).map(|index| kcl_library::modules()[index].name);
        let may_be_local =
            found.import.dots > 0 || standard.is_none_or(|name| SHADOWABLE_MODULES.contains(&name));
        may_be_local.then(|| ImportRequest {
            span: found.span,
            dots: found.import.dots,
            segments: found.import.segments.iter().map(|segment| segment.text.to_string()).collect(),
            referenced: found.referenced,
            optional: standard.is_some(),
        })
    };
    kcl_syntax::imports(modules).into_iter().filter_map(request).collect()
}

/// The index of the library's module that the import names, if no package does.
pub fn standard_module(import: &Import) -> Option<usize> {
    match import.segments.as_slice() {
        [name] => kcl_library::modules().iter().position(|module| module.name == &*name.text),
        _ => None,
    }
}
