//! Diagnostics as people read them.
//!
//! ```text
//! prog.k:4:9: EvaluationError: replicas must be positive
//!   4 |         replicas > 0, "replicas must be positive"
//!     |         ^^^^^^^^^^^^
//!   note: prog.k:6:7: in this instance of `App`
//! ```

mod draft;
mod excerpt;

use std::ops::Range;

use fkw_program::{Entry, File, Program};
use fkw_sandbox::{Diagnostic, SourceFile, text, wit};

pub(crate) use self::draft::Draft;

const MAX_NAME: usize = 512;

pub(crate) struct Renderer<'a> {
    pub program: &'a Program,
    /// The files of each unit that a place can name.
    pub units: &'a [&'a [SourceFile]],
    pub max_size: usize,
}

/// A place that has been checked against its text.
struct Spot {
    name: String,
    line: usize,
    column: usize,
    text: File,
    range: Range<usize>,
}

impl Renderer<'_> {
    pub async fn render(&self, draft: &Draft) -> Diagnostic {
        let spot = self.find(draft.place).await;
        // A long message leaves room for its line and notes.
        let message = text::quote(&draft.message, self.max_size / 4 * 3, self.max_size);
        let mut text = format!("{}{}: {message}", prefix(&spot), draft.kind.label());
        if let Some(Spot { line, text: source, range, .. }) = spot {
            let (source, marks) = excerpt::marked_line(&source, range);
            let margin = " ".repeat(line.to_string().len());
            text += &format!("\n  {line} | {source}\n  {margin} | {marks}");
        }
        for note in &draft.notes {
            let spot = self.find(note.place).await;
            let message = text::quote(&note.message, self.max_size / 4, self.max_size);
            text += &format!("\n  note: {}{message}", prefix(&spot));
        }
        if draft.notes_left_out > 0 {
            text += &format!("\n  note: and {} more", draft.notes_left_out);
        }
        Diagnostic {
            kind: draft.kind,
            text: text::cut(text, self.max_size, self.max_size),
            missing_package: None,
        }
    }

    pub async fn file_and_line(&self, place: Option<wit::Place>) -> Option<String> {
        self.find(place).await.map(|Spot { name, line, .. }| format!("{name}:{line}"))
    }

    /// A name that a tenant or a guest chose, made fit for one line.
    pub fn name(&self, name: &str) -> String {
        text::quote(&name.replace('\n', "\\n"), MAX_NAME, self.max_size)
    }

    /// A place that does not lie in any text is left out.
    async fn find(&self, place: Option<wit::Place>) -> Option<Spot> {
        let place = place?;
        let (name, text) = self.source(place)?;
        let start = Some(place.start as usize).filter(|&start| start <= text.len())?;
        let (line, column) = excerpt::line_and_column(&text, start).await;
        Some(Spot { name: self.name(&name), line, column, text, range: start..place.end as usize })
    }

    fn source(&self, place: wit::Place) -> Option<(String, File)> {
        let files = self.units.get(place.unit as usize)?;
        let Some(file) = files.get(place.file as usize) else {
            let index = place.file as usize - files.len();
            let text = self.program.options().overrides.get(index)?;
            return Some((format!("<override {}>", index + 1), File::new(text.clone())));
        };
        let Entry::File(found) = self.program.layout().files.find(&file.path) else { return None };
        Some((self.program.display_path(&file.path).to_owned(), found))
    }
}

fn prefix(spot: &Option<Spot>) -> String {
    spot.as_ref()
        .map(|Spot { name, line, column, .. }| format!("{name}:{line}:{column}: "))
        .unwrap_or_default()
}
