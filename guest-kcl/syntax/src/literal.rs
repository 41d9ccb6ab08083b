//! Reads the values of number and string tokens. An error is a message that lacks only its place.

use std::borrow::Cow;
use std::num::IntErrorKind;

use crate::ast::Suffix;

const SUFFIXES: [Suffix; 14] = ["n", "u", "m", "k", "K", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti", "Pi"];

pub fn int(text: &str) -> Result<(i64, Option<Suffix>), String> {
    let (radix, body) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', b'0'..=b'9' | b'_', ..] => (8, text),
        _ => (10, text),
    };
    let length = body.find(|c: char| !c.is_digit(radix.max(10)) && c != '_').unwrap_or(body.len());
    let (digits, suffix) = body.split_at(length);
    if digits.ends_with('_') || digits.contains("__") {
        return Err(format!("expected a digit after each '_' in the number {text}"));
    }
    let value = u64::from_str_radix(&digits.replace('_', ""), radix).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => format!("expected an int that fits in 64 bits, found {text}"),
        _ => format!("expected the digits of a number in base {radix}, found {text}"),
    })?;
    let known = SUFFIXES.into_iter().find(|known| *known == suffix);
    if known.is_none() && !suffix.is_empty() {
        return Err(format!("expected one of the suffixes {}, found '{suffix}'", SUFFIXES.join(" ")));
    }
    // The official evaluator wraps literals from 2^63 up.
    Ok((value.cast_signed(), known))
}

/// A suffix is ignored, as the official evaluator ignores it: `1.5Gi` is `1.5`.
pub fn float(text: &str) -> Result<f64, String> {
    let length =
        text.find(|c: char| c.is_ascii_alphabetic() && !matches!(c, 'e' | 'E')).unwrap_or(text.len());
    let is_octal = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let value = text[..length].parse().ok().filter(|_| !is_octal);
    value.ok_or_else(|| format!("expected a float such as 1.5 or 2e3, found {text}"))
}

/// A file with CRLF line ends gives the same strings as one without.
pub fn normalize_line_ends(text: &str) -> Cow<'_, str> {
    match text.contains('\r') {
        true => Cow::Owned(text.replace("\r\n", "\n")),
        false => Cow::Borrowed(text),
    }
}

/// Resolves the escapes of a string that is not raw. An unknown one keeps its backslash.
pub fn unescape(text: &str) -> Result<Cow<'_, str>, String> {
    let text = normalize_line_ends(text);
    if !text.contains('\\') {
        return Ok(text);
    }
    let mut value = String::with_capacity(text.len());
    let mut rest = &*text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (character, length) = escape(after)?;
        value.push_str(before);
        value.extend(character);
        rest = &after[length..];
    }
    value.push_str(rest);
    Ok(Cow::Owned(value))
}

/// What the text after a backslash stands for, and how many of its bytes the escape takes.
fn escape(text: &str) -> Result<(Option<char>, usize), String> {
    let (character, length) = match text.bytes().next() {
        Some(b'\n') => return Ok((None, 1)),
        Some(byte @ (b'\\' | b'\'' | b'"')) => (char::from(byte), 1),
        Some(b'a') => ('\x07', 1),
        Some(b'b') => ('\x08', 1),
        Some(b'f') => ('\x0c', 1),
        Some(b'n') => ('\n', 1),
        Some(b'r') => ('\r', 1),
        Some(b't') => ('\t', 1),
        Some(b'v') => ('\x0b', 1),
        Some(b'0'..=b'7') => octal_escape(text),
        Some(b'x') => hexadecimal_escape(text, 2)?,
        Some(b'u') => hexadecimal_escape(text, 4)?,
        Some(b'U') => hexadecimal_escape(text, 8)?,
        Some(b'N') => named_escape(text)?,
        _ => ('\\', 0),
    };
    Ok((Some(character), length))
}

fn octal_escape(text: &str) -> (char, usize) {
    let digits = text.chars().take(3).map_while(|digit| digit.to_digit(8));
    let (code, length) = digits.fold((0, 0), |(code, length), digit| (code * 8 + digit, length + 1));
    (char::from_u32(code).unwrap_or_default(), length)
}

fn hexadecimal_escape(text: &str, count: usize) -> Result<(char, usize), String> {
    let code = text
        .get(1..=count)
        .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
        .and_then(|digits| u32::from_str_radix(digits, 16).ok())
        .filter(|&code| code <= u32::from(char::MAX))
        .ok_or_else(|| {
            format!("expected a character's {count} hexadecimal digits after '\\{}'", &text[..1])
        })?;
    Ok((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), count + 1))
}

fn named_escape(text: &str) -> Result<(char, usize), String> {
    text.strip_prefix("N{")
        .and_then(|rest| rest.split_once('}'))
        .and_then(|(name, _)| Some((unicode_names2::character(name)?, name.len() + "N{}".len())))
        .ok_or_else(|| "expected a Unicode character's name in braces after '\\N'".to_owned())
}
