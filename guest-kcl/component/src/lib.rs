//! The evaluator as a WebAssembly component: the exports of `wit/evaluator.wit`.

#[expect(unsafe_code, reason = "the canonical ABI passes raw pointers, and wit-bindgen writes that code")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "evaluator", generate_all });

    use super::Evaluator;
    export!(Evaluator);
}

use bindings::function_kcl::evaluator::types::DiagnosticKind;
use bindings::{Compilation, Diagnostic, Evaluation, Guest, ImportRequest, Outcome, Source};

struct Evaluator;

impl Guest for Evaluator {
    fn scan(_source: Source) -> Result<Vec<ImportRequest>, Diagnostic> {
        Err(absent())
    }

    fn compile(_compilation: Compilation) -> Result<Vec<u8>, Diagnostic> {
        Err(absent())
    }

    fn evaluate(_evaluation: Evaluation) -> Result<Outcome, Diagnostic> {
        Err(absent())
    }
}

fn absent() -> Diagnostic {
    let message = "this build has no evaluator".to_owned();
    Diagnostic { kind: DiagnosticKind::Compile, message, place: None, notes: Vec::new() }
}
