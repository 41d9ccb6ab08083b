//! Helpers for the texts that configure a source.

use std::borrow::Cow;

use crate::error::{Error, Result};

/// The longest `kcl.mod` or lock that is parsed. The parser has no checkpoints.
pub const MAX_TOML_BYTES: usize = 64 << 10;
/// How many times its length TOML can take while it is parsed. Each `.a` makes a table.
pub const TOML_GROWTH: usize = 640;

/// Decodes UTF-8, or UTF-16 if a byte-order mark says so.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let Some(at) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) else { return Ok(text) };
    Err(Error::invalid(format!("line {} is not {}; save it as UTF-8", line_at(&text, at), encoding.name())))
}

/// If `text` starts with a double quote, returns what it encloses and what follows. A backslash escapes.
pub(crate) fn unquote(text: &str) -> Option<(String, &str)> {
    let (mut value, mut characters) = (String::new(), text.strip_prefix('"')?.chars());
    while let Some(character) = characters.next().filter(|character| *character != '"') {
        value.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    Some((value, characters.as_str()))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
