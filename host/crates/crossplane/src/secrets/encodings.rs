//! Undoes the encodings that a value may have in a text, so that only plain values need an index.

use std::ops::Range;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Escaping {
    /// JSON, YAML's double quotes, and the host's own messages.
    Backslashes,
    /// KCL's `str` of a list or dict, which escapes `"` and leaves `\` alone.
    DoubleQuotes,
    /// YAML's single quotes.
    SingleQuotes,
}

/// A text without its escapes.
pub(super) struct Unescaped {
    pub bytes: Vec<u8>,
    /// Where each byte came from, and then the length of the original.
    origins: Vec<usize>,
}

impl Unescaped {
    /// The part of the original text that these bytes came from.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start]..self.origins[range.end]
    }
}

impl Escaping {
    pub const ALL: [Self; 3] = [Self::Backslashes, Self::DoubleQuotes, Self::SingleQuotes];

    /// Returns `None` if the text has no such escape.
    pub fn undo(self, text: &[u8]) -> Option<Unescaped> {
        (0..text.len()).find_map(|at| self.read(&text[at..]))?;
        let (mut bytes, mut origins) = (Vec::with_capacity(text.len()), Vec::with_capacity(text.len() + 1));
        let mut at = 0;
        while at < text.len() {
            let escape = self.read(&text[at..]);
            match escape {
                Some((character, _)) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                None => bytes.push(text[at]),
            }
            origins.resize(bytes.len(), at);
            at += escape.map_or(1, |(_, length)| length);
        }
        origins.push(text.len());
        Some(Unescaped { bytes, origins })
    }

    /// The character and the length of the escape at the start of the text.
    fn read(self, text: &[u8]) -> Option<(char, usize)> {
        match (self, text) {
            (Self::DoubleQuotes, [b'\\', b'"', ..]) => Some(('"', 2)),
            (Self::SingleQuotes, [b'\'', b'\'', ..]) => Some(('\'', 2)),
            (Self::Backslashes, [b'\\', b'u', b'{', rest @ ..]) => {
                let digits = rest.iter().take(7).position(|&byte| byte == b'}')?;
                Some((char::from_u32(hexadecimal(rest, digits)?)?, digits + 4))
            }
            (Self::Backslashes, [b'\\', b'u', rest @ ..]) => {
                let first = hexadecimal(rest, 4)?;
                let second = rest[4..].strip_prefix(br"\u").and_then(|rest| hexadecimal(rest, 4));
                let units = [first, second.unwrap_or(0)].map(|unit| unit as u16);
                let character = char::decode_utf16(units).next()?.ok()?;
                Some((character, 6 * character.len_utf16()))
            }
            (Self::Backslashes, [b'\\', b'x', rest @ ..]) => {
                Some((char::from_u32(hexadecimal(rest, 2)?)?, 4))
            }
            (Self::Backslashes, [b'\\', letter, ..]) => Some((escaped_by(*letter)?, 2)),
            _ => None,
        }
    }
}

fn hexadecimal(text: &[u8], digits: usize) -> Option<u32> {
    text.get(..digits)?
        .iter()
        .try_fold(0, |number, &digit| Some(number * 16 + char::from(digit).to_digit(16)?))
}

fn escaped_by(letter: u8) -> Option<char> {
    Some(match letter {
        b'"' | b'\'' | b'\\' | b'/' => letter.into(),
        b'0' => '\0',
        b'a' => '\x07',
        b'b' => '\x08',
        b't' => '\t',
        b'n' => '\n',
        b'v' => '\x0b',
        b'f' => '\x0c',
        b'r' => '\r',
        b'e' => '\x1b',
        b'N' => '\u{85}',
        b'L' => '\u{2028}',
        b'P' => '\u{2029}',
        _ => return None,
    })
}

/// The stretches of the text that are all base64 digits, without their padding.
pub(super) fn base64_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let runs = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte));
    runs.scan(0, |start, run| {
        let range = *start..*start + run.len();
        *start = range.end + 1;
        Some(range)
    })
}

/// What a run decodes to from each of its first four digits, since other text may be joined to its front.
pub(super) fn base64_readings(run: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    const ENGINE: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    (0..run.len().min(4)).filter_map(|skipped| {
        let digits = &run[skipped..];
        // One digit alone is less than a byte.
        ENGINE.decode(&digits[..digits.len() - usize::from(digits.len() % 4 == 1)]).ok()
    })
}
