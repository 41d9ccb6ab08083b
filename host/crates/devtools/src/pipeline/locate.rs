//! Moves a problem's places from an inline program to the Composition's file.

use fkw_crossplane::run_failure;
use fkw_program::{Place, Problem};
use regex_lite::Regex;

use crate::manifest::Object;

pub(super) const SOURCE: [&str; 2] = ["spec", "source"];
/// The function's name for a program that is written in its input.
const INLINE_FILE: &str = "prog.k";

pub(super) fn in_files(input: &Object, mut problem: Problem) -> String {
    let is_inline = |place: &Place| place.file == INLINE_FILE && !fkw_sources::is_path(input.text(&SOURCE));
    let places = problem.notes.iter_mut().map(|note| &mut note.place).chain([&mut problem.place]);
    for place in places.flatten().filter(|place| is_inline(place)) {
        *place = input.place_in_string(&SOURCE, (place.line, place.column)).unwrap_or(input.place(&SOURCE));
    }
    let field: Vec<_> = problem.field.iter().map(String::as_str).collect();
    match &problem.place {
        Some(place) if place.line > 0 => problem.to_string(),
        _ => format!("{}: {problem}", input.place(if field.is_empty() { &SOURCE } else { &field })),
    }
}

/// Recovers the places from a fatal result, which is only text when it comes over gRPC.
pub fn parse_fatal(message: &str) -> Problem {
    let pattern = Regex::new(r"(?s)^([^ ]+):(\d+):(\d+): (.*?)(?:\n  \d+ \| ([^\n]*)\n +\| ([^\n]*))?$");
    let pattern = pattern.expect("the pattern is valid");
    let parse = |text: &str| {
        let parts = pattern.captures(text)?;
        let place =
            Place { file: parts[1].into(), line: parts[2].parse().ok()?, column: parts[3].parse().ok()? };
        let excerpt = parts.get(5).map(|source| [source.as_str().into(), parts[6].into()]);
        Some(Problem { place: Some(place), excerpt, ..parts[4].to_owned().into() })
    };
    let parts = message.strip_prefix(&run_failure("")).unwrap_or(message).split("\n  note: ");
    let mut problems = parts.map(|text| parse(text).unwrap_or_else(|| text.to_owned().into()));
    let first = problems.next().unwrap_or_default();
    Problem { notes: problems.collect(), ..first }
}
