//! Diagnostics on their way to the host, cut to what it accepts.

use kcl_evaluator::{self as kcl, Kind};

use crate::bindings::function_kcl::evaluator::types::{Diagnostic, DiagnosticKind, Note, Place};

/// More than the host shows, so that it is the host that says a text was cut.
const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_NOTES: usize = 16;

impl From<kcl::Diagnostic> for Diagnostic {
    fn from(diagnostic: kcl::Diagnostic) -> Diagnostic {
        let details = diagnostic.into_details();
        let notes = details.notes.into_iter().take(MAX_NOTES);
        Diagnostic {
            kind: match details.kind {
                Kind::Syntax => DiagnosticKind::Syntax,
                Kind::Compile => DiagnosticKind::Compile,
                Kind::Evaluation => DiagnosticKind::Evaluation,
                Kind::Limit => DiagnosticKind::Limit,
                Kind::OutputSize => DiagnosticKind::OutputSize,
                Kind::Warning => DiagnosticKind::Warning,
            },
            message: cut(details.message),
            place: details.place.map(Place::from),
            notes: notes
                .map(|note| Note { message: cut(note.message), place: note.place.map(Place::from) })
                .collect(),
        }
    }
}

impl From<kcl::Place> for Place {
    fn from(kcl::Place { unit, span }: kcl::Place) -> Place {
        Place { unit, file: span.file, start: span.start, end: span.end }
    }
}

fn cut(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text
}
