//! The warnings and `print` output of a rendering.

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

    pub fn info(&self) {
        match self {
            Self::Printed(text) => terminal::info(text),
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
