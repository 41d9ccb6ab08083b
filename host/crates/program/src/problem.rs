//! An error or a warning with its place as data, so that a command can point at the user's own file.

use std::fmt;

/// Shown as `file:line:column`. Both count from 1, and 0 means unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    pub place: Option<Place>,
    /// The path of the input's field that is at fault, if one is.
    pub field: Vec<String>,
    /// Such as `SyntaxError`.
    pub label: Option<&'static str>,
    pub text: String,
    /// The line of source at `place`, and a row of marks to go under it.
    pub excerpt: Option<[String; 2]>,
    pub notes: Vec<Problem>,
}

impl From<String> for Problem {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.file)?;
        [self.line, self.column].iter().filter(|&&it| it > 0).try_for_each(|it| write!(formatter, ":{it}"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(formatter, "{place}: "))?;
        self.label.iter().try_for_each(|label| write!(formatter, "{label}: "))?;
        formatter.write_str(&self.text)?;
        if let (Some(Place { line, .. }), Some([source, marks])) = (&self.place, &self.excerpt) {
            write!(formatter, "\n  {line} | {source}\n  {} | {marks}", " ".repeat(line.to_string().len()))?;
        }
        self.notes.iter().try_for_each(|note| write!(formatter, "\n  note: {note}"))
    }
}
