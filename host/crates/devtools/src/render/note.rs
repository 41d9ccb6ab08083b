//! What a rendering has to say besides its documents.

use std::fmt;

use crate::terminal;

#[derive(PartialEq)]
pub enum Note {
    /// Each line is marked with its XR.
    Printed(String),
    /// It starts with its place.
    Warning(String),
}

impl Note {
    pub fn printed(by: impl fmt::Display, text: &str) -> Self {
        Self::Printed(text.lines().map(|line| format!("[{by}] {line}")).collect::<Vec<_>>().join("\n"))
    }

    /// From a function's own wording, which labels it after its place.
    pub fn warning(text: &str) -> Self {
        Self::Warning(text.replacen(": Warning: ", ": ", 1))
    }

    pub fn tell(&self) {
        match self {
            Self::Printed(text) => terminal::tell(text),
            Self::Warning(text) => terminal::warn(text),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Printed(text) => formatter.write_str(text),
            Self::Warning(text) => write!(formatter, "warning: {text}"),
        }
    }
}
