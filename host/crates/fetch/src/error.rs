//! Why a source could not be loaded.

use std::time::Duration;
use std::{fmt, io};

use fkw_program::is_unsafe;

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
    /// The rule of this name in the tenant's policy refuses it.
    Forbidden(&'static str),
    /// It is larger than a limit allows.
    Limit,
    /// The origin gave no usable reply. It may later.
    Unavailable,
    /// Other trees fill the cache for now. The resolver starts again, so no caller sees this.
    CacheFull,
    /// The caller's deadline came first.
    Deadline,
}

/// Its text is one line that names the source and the cause, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// Text of the origin's own, which follows the message.
    quote: Option<String>,
    /// No connection was made, or its TLS failed.
    is_unconnected: bool,
    /// How long to wait before asking the origin again.
    retry_after: Option<Duration>,
}

pub type Result<T> = std::result::Result<T, Error>;

/// A message quotes what tenants and origins wrote, which can be of any length.
const MAX_MESSAGE_BYTES: usize = 2048;

impl Error {
    pub fn new(kind: ErrorKind, message: impl AsRef<str>) -> Self {
        Self {
            kind,
            message: one_line(message.as_ref()),
            quote: None,
            is_unconnected: false,
            retry_after: None,
        }
    }

    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn not_found(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn refused(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub fn limit(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub fn unavailable(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// Puts what the error is about in front of it.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        let mut subject = subject.to_string();
        subject.truncate(subject.floor_char_boundary(MAX_MESSAGE_BYTES / 4));
        Self { message: one_line(&format!("{subject}: {}", self.message)), ..self }
    }

    /// Adds text that an origin sent. No message holds such text itself, so it can be left out.
    pub fn quoting(self, quote: impl fmt::Display) -> Self {
        Self { quote: Some(one_line(&quote.to_string())), ..self }
    }

    pub fn without_quote(self) -> Self {
        Self { quote: None, ..self }
    }

    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn with_note(self, note: &str) -> Self {
        Self { message: format!("{}; {note}", self.message), ..self }
    }

    pub fn with_unconnected(self, is_unconnected: bool) -> Self {
        Self { is_unconnected, ..self }
    }

    pub fn is_unconnected(&self) -> bool {
        self.is_unconnected
    }

    pub fn with_retry_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.quote.iter().try_for_each(|quote| write!(formatter, ": {quote}"))
    }
}

impl std::error::Error for Error {}

/// Carries it through a decoder. [`io::Error::downcast`] takes it out again.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

fn one_line(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let mut line = String::with_capacity(kept.len());
    for character in kept.chars() {
        if is_unsafe(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    if kept.len() < text.len() {
        line.push_str("...");
    }
    line
}

#[test]
fn a_message_can_neither_break_nor_reorder_its_line() {
    assert_eq!(Error::invalid("a\n\u{2028}\u{202e}é").to_string(), r"a\n\u{2028}\u{202e}é");
}
