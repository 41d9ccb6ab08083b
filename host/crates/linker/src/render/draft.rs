//! A diagnostic whose places are still byte ranges.

use fkw_sandbox::{DiagnosticKind, wit};

const MAX_NOTES: usize = 16;

/// It names no path, so programs that hold the same text at different paths can share it.
pub(crate) struct Draft {
    pub(super) kind: DiagnosticKind,
    pub(super) message: String,
    pub(super) place: Option<wit::Place>,
    pub(super) notes: Vec<wit::Note>,
    pub(super) notes_left_out: usize,
}

impl Draft {
    pub fn compile_error(message: String, place: wit::Place, advice: Option<String>) -> Self {
        let notes = advice.into_iter().map(|message| wit::Note { message, place: None }).collect();
        Self { kind: DiagnosticKind::Compile, message, place: Some(place), notes, notes_left_out: 0 }
    }

    pub fn size(&self) -> usize {
        let note = |note: &wit::Note| size_of::<wit::Note>() + note.message.len();
        self.message.len() + self.notes.iter().map(note).sum::<usize>()
    }
}

impl From<wit::Diagnostic> for Draft {
    fn from(wit::Diagnostic { kind, message, place, mut notes }: wit::Diagnostic) -> Self {
        let kind = match kind {
            wit::DiagnosticKind::Syntax => DiagnosticKind::Syntax,
            wit::DiagnosticKind::Compile => DiagnosticKind::Compile,
            wit::DiagnosticKind::Evaluation => DiagnosticKind::Evaluation,
            wit::DiagnosticKind::Limit | wit::DiagnosticKind::OutputSize => DiagnosticKind::Limit,
            wit::DiagnosticKind::Warning => DiagnosticKind::Warning,
        };
        let notes_left_out = notes.len().saturating_sub(MAX_NOTES);
        notes.truncate(MAX_NOTES);
        notes.shrink_to_fit();
        Self { kind, message, place, notes, notes_left_out }
    }
}
