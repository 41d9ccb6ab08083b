//! The one error type of every stage: a message, a place, and notes that lead up to it.

mod suggest;

use serde::{Deserialize, Serialize};

pub use suggest::nearest_name;

/// How deep syntax and values may nest. Every recursive walk stops here.
pub const MAX_NESTING: usize = 256;

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// A range of bytes in one of a unit's files. Overrides are numbered after the files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    #[must_use]
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }
}

/// A span in one of a running program's units. While compiling, the unit is always 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub unit: u32,
    pub span: Span,
}

impl From<Span> for Place {
    fn from(span: Span) -> Place {
        Place { unit: 0, span }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The text is not KCL.
    Syntax,
    /// The program was rejected before it ran.
    Compile,
    /// The program failed while running. `runtime.catch` can recover from it.
    Evaluation,
    /// The program passed a fixed limit. Nothing recovers from it.
    Limit,
    /// The result is longer than the host accepts.
    OutputSize,
    /// The program ran, but probably not as its author meant.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub message: String,
    pub place: Option<Place>,
}

/// Boxed, so that a `Result` costs little on the path where nothing fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    pub kind: Kind,
    /// Says what was expected before what was found, and is enough without the notes.
    pub message: String,
    pub place: Option<Place>,
    /// Related places and advice, then the schemas and calls that led here, innermost first.
    pub notes: Vec<Note>,
    /// What `runtime.catch` returns to the program, where that is not the message.
    pub caught_as: Option<String>,
}

impl Diagnostic {
    #[cold]
    pub fn new(kind: Kind, message: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Details {
            kind,
            message: message.into(),
            place: None,
            notes: Vec::new(),
            caught_as: None,
        }))
    }

    pub fn syntax(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Kind::Syntax, message).at(span)
    }

    pub fn compile(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Kind::Compile, message).at(span)
    }

    /// A run error. The interpreter adds the place as the error passes through it.
    pub fn evaluation(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Kind::Evaluation, message)
    }

    pub fn limit(message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Kind::Limit, message)
    }

    /// Sets the place, unless a more exact one is already known.
    #[must_use]
    pub fn at(mut self, place: impl Into<Place>) -> Diagnostic {
        self.place.get_or_insert(place.into());
        self
    }

    #[must_use]
    pub fn with_note(mut self, message: impl Into<String>) -> Diagnostic {
        self.notes.push(Note { message: message.into(), place: None });
        self
    }

    #[must_use]
    pub fn with_note_at(mut self, place: impl Into<Place>, message: impl Into<String>) -> Diagnostic {
        self.notes.push(Note { message: message.into(), place: Some(place.into()) });
        self
    }

    /// Programs can see this text, so it stays the official evaluator's when ours says more.
    #[must_use]
    pub fn caught_as(mut self, text: impl Into<String>) -> Diagnostic {
        self.caught_as = Some(text.into());
        self
    }

    /// Adds "did you mean" to the message, if one of `known` is close to `misspelt`.
    #[must_use]
    pub fn with_suggestion<S: AsRef<str>>(
        mut self,
        misspelt: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Diagnostic {
        if let Some(name) = nearest_name(misspelt, known) {
            self.message.push_str(&format!("; did you mean '{}'?", name.as_ref()));
        }
        self
    }

    pub fn into_details(self) -> Details {
        *self.0
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
