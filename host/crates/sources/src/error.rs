//! Why a source gave no program.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request names no source, and there is no default.
    NoSource,
    /// A reference, manifest, settings file or archive is wrong.
    Invalid,
    /// There is no such file, tag or repository.
    NotFound,
    /// The operator's rules, or the origin, refuse it.
    Refused,
    /// It is larger than a limit allows.
    Limit,
    /// The origin gave no usable answer. It may later.
    Unavailable,
    /// The caller's deadline came first.
    Deadline,
}

/// Its text is one line that names the source and the cause, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
