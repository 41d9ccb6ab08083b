//! Decodes the text files that configure a source.

use std::borrow::Cow;

use crate::error::{Error, Result};

/// Decodes UTF-8, or UTF-16 if a byte-order mark says so.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let Some(at) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) else { return Ok(text) };
    Err(Error::invalid(format!("line {} is not {}; save it as UTF-8", line_at(&text, at), encoding.name())))
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
