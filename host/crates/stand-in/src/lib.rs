//! A guest that does what its source says, however rude, so that the sandbox's tests do not rely
//! on the evaluator's manners. The server never embeds it.
//!
//! Each line of a source is a command. `import a.b` and `mention a.b` are a referenced and an
//! unreferenced import. `scan: COMMAND` and `compile: COMMAND` run in those exports, and any other
//! line runs in `evaluate`. An artifact is its unit's text.

#[expect(unsafe_code, reason = "the canonical ABI passes raw pointers, and wit-bindgen writes that code")]
#[expect(clippy::too_many_arguments, reason = "it also passes a record as one argument for each field")]
mod bindings {
    wit_bindgen::generate!({ path: "../../../wit", world: "evaluator", generate_all });

    use super::StandIn;
    export!(StandIn);
}
mod commands;

use bindings::function_kcl::evaluator::call;
use bindings::function_kcl::evaluator::types::{Input, Place};
use bindings::{Compilation, Diagnostic, Evaluation, Guest, ImportRequest, Outcome, Source};

struct StandIn;

impl Guest for StandIn {
    fn scan(source: Source) -> Result<Vec<ImportRequest>, Diagnostic> {
        let mut requests = Vec::new();
        for (file, &input) in (0..).zip(&source.files) {
            for (line, place) in lines(&text(input), 0, file) {
                match line.split_once(' ') {
                    Some(("scan:", command)) => commands::run(command, place, &mut outcome())?,
                    Some((word @ ("import" | "mention"), path)) => requests.push(request(word, path, place)),
                    _ => {}
                }
            }
        }
        Ok(requests)
    }

    fn lambdas(_: Source) -> Result<Vec<String>, Diagnostic> {
        Ok(Vec::new())
    }

    fn compile(compilation: Compilation) -> Result<Vec<u8>, Diagnostic> {
        let texts: Vec<String> = compilation.source.files.iter().copied().map(text).collect();
        for (line, place) in (0..).zip(&texts).flat_map(|(file, text)| lines(text, 0, file)) {
            if let Some(command) = line.strip_prefix("compile: ") {
                commands::run(command, place, &mut outcome())?;
            }
        }
        Ok(texts.join("\0").into_bytes())
    }

    fn evaluate(evaluation: Evaluation) -> Result<Outcome, Diagnostic> {
        let mut outcome = outcome();
        for (index, unit) in (0..).zip(&evaluation.units) {
            for (file, text) in (0..).zip(text(unit.artifact).split('\0')) {
                for (line, place) in lines(text, index, file) {
                    commands::run(&line.replace("$unit", &unit.name), place, &mut outcome)?;
                }
            }
        }
        Ok(outcome)
    }
}

fn outcome() -> Outcome {
    Outcome { output: Vec::new(), warnings: Vec::new(), differences: Vec::new() }
}

fn text(input: Input) -> String {
    String::from_utf8_lossy(&call::read(input.index, 0, input.length)).into_owned()
}

fn lines(text: &str, unit: u32, file: u32) -> impl Iterator<Item = (&str, Place)> {
    text.split('\n').scan(0, move |start, line| {
        let place = Place { unit, file, start: *start, end: *start + line.len() as u32 };
        *start = place.end + 1;
        Some((line, place))
    })
}

/// A trailing `?` makes the import optional.
fn request(word: &str, path: &str, place: Place) -> ImportRequest {
    let segments = path.trim_start_matches('.');
    ImportRequest {
        place,
        dots: (path.len() - segments.len()) as u32,
        segments: segments.trim_end_matches('?').split('.').map(str::to_owned).collect(),
        referenced: word == "import",
        optional: path.ends_with('?'),
    }
}
