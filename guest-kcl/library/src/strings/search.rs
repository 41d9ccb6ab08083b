//! Searching within part of a string. Positions count UTF-8 bytes.

use kcl_diagnostic::{Diagnostic, Result};

use super::split::Side;
use crate::argument::Bound;

/// The part of a string between the `start` and `end` arguments.
pub(super) struct Window<'a> {
    pub text: &'a str,
    offset: usize,
}

impl Window<'_> {
    /// None if it starts past its end, where not even the empty string is found.
    pub fn new(text: &str, start: Bound, end: Bound) -> Result<Option<Window<'_>>> {
        let length = text.len() as i64;
        let from_start = |position: i64| if position < 0 { (position + length).max(0) } else { position };
        let (start, end) = (start.0.map_or(0, from_start), end.0.map_or(length, from_start).min(length));
        if start > end {
            return Ok(None);
        }
        match text.get(start as usize..end as usize) {
            Some(text) => Ok(Some(Window { text, offset: start as usize })),
            None => Err(Diagnostic::evaluation(format!(
                "start and end count bytes, and {start}:{end} cuts a character in two"
            ))),
        }
    }
}

pub(super) fn find(text: &str, sought: &str, start: Bound, end: Bound, side: Side) -> Result<Option<i64>> {
    Ok(Window::new(text, start, end)?.and_then(|window| {
        let found = match side {
            Side::Left => window.text.find(sought),
            Side::Right => window.text.rfind(sought),
        };
        Some((window.offset + found?) as i64)
    }))
}

pub(super) fn not_found(sought: &str) -> Diagnostic {
    Diagnostic::evaluation(format!("substring '{sought}' not found")).caught_as("substring not found")
}
