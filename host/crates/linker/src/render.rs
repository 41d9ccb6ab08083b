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

use fkw_program::{Entry, File, Place, Problem, Program};
use fkw_sandbox::{Diagnostic, SourceFile, text, wit};

pub(crate) use self::draft::Draft;

const MAX_NAME: usize = 512;

pub(crate) struct Renderer<'a> {
    pub program: &'a Program,
    /// The files of each unit that a place can name.
    pub units: &'a [&'a [SourceFile]],
    pub max_size: usize,
}

impl Renderer<'_> {
    pub async fn render(&self, draft: &Draft) -> Diagnostic {
        let found = self.find(draft.place).await;
        let mut problem = Problem {
            excerpt: found.as_ref().map(|(_, file, range)| excerpt::marked_line(file, range.clone()).into()),
            place: found.map(|(place, ..)| place),
            label: Some(draft.kind.label()),
            // A long message leaves room for its line and notes.
            ..text::quote(&draft.message, self.max_size / 4 * 3, self.max_size).into()
        };
        for note in &draft.notes {
            let place = self.find(note.place).await.map(|(place, ..)| place);
            let text = text::quote(&note.message, self.max_size / 4, self.max_size);
            problem.notes.push(Problem { place, ..text.into() });
        }
        problem
            .notes
            .extend((draft.notes_left_out > 0).then(|| format!("and {} more", draft.notes_left_out).into()));
        if problem.to_string().len() > self.max_size {
            problem = text::cut(problem.to_string(), self.max_size, self.max_size).into();
        }
        Diagnostic { kind: draft.kind, problem: problem.into(), missing_package: None }
    }

    pub async fn file_and_line(&self, place: Option<wit::Place>) -> Option<String> {
        self.find(place).await.map(|(Place { file, line, .. }, ..)| format!("{file}:{line}"))
    }

    /// A name that a tenant or a guest chose, made fit for one line.
    pub fn name(&self, name: &str) -> String {
        text::quote(&name.replace('\n', "\\n"), MAX_NAME, self.max_size)
    }

    /// A place that does not lie in any text is left out.
    async fn find(&self, place: Option<wit::Place>) -> Option<(Place, File, Range<usize>)> {
        let place = place?;
        let (name, text) = self.source(place)?;
        let start = Some(place.start as usize).filter(|&start| start <= text.len())?;
        let (line, column) = excerpt::line_and_column(&text, start).await;
        Some((Place { file: self.name(&name), line, column }, text, start..place.end as usize))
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
