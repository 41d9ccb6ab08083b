//! What the fuzz targets and their seeds share.

pub mod sources;

use std::rc::Rc;

use kcl_compiler::{Compilation, Source};
use kcl_diagnostic::Result;
use kcl_value::{Input, Inputs};

struct OneInput(Vec<u8>);

impl Inputs for OneInput {
    /// Panics on a range outside the input, which the real host would answer with a trap.
    fn read(&self, _: u32, offset: u32, length: u32) -> Vec<u8> {
        self.0[offset as usize..][..length as usize].to_vec()
    }

    fn report_malformed(&self) {}
}

pub fn as_input(bytes: &[u8]) -> (Rc<dyn Inputs>, Input) {
    (Rc::new(OneInput(bytes.to_vec())), Input { index: 0, length: bytes.len() as u32 })
}

/// Parses, checks and lowers an entry file, none of whose imports is found.
pub fn compile(file: &[u8], overrides: &[String]) -> Result<Vec<u8>> {
    let (inputs, input) = as_input(file);
    let source =
        Source { files: vec![input], overrides: overrides.to_vec(), compatibility: Default::default() };
    let imports = vec![None; kcl_compiler::scan(&inputs, &source)?.len()];
    kcl_compiler::compile(
        &inputs,
        &Compilation { name: "__main__".into(), source, imports, dependencies: Vec::new() },
    )
}
