//! How one part of an artifact is written and read.
//!
//! ```text
//! length of the code | code | text
//! ```
//!
//! Every call reads all the code that it runs, most of which then runs once. So this is written here,
//! and not derived: all strings are checked in one pass, each key is stored once, and no step returns
//! an error. A reader that meets a fault notes it and goes on, with zeros, to the end.

use std::cell::{Cell, OnceCell};

use kcl_value::{Key, Str};
use rustc_hash::FxHashMap;

pub(crate) trait Stored: Sized {
    fn write(&self, encoder: &mut Encoder);
    fn read(decoder: &mut Decoder<'_>) -> Self;
}

pub(crate) fn encode(part: &impl Stored) -> Vec<u8> {
    let mut encoder = Encoder::default();
    part.write(&mut encoder);
    [&(encoder.code.len() as u32).to_le_bytes(), encoder.code.as_slice(), encoder.text.as_bytes()].concat()
}

/// Returns None if the bytes did not come from `encode`.
pub(crate) fn decode<T: Stored>(bytes: &[u8]) -> Option<T> {
    const TYPICAL_KEYS: usize = 32;
    let (length, rest) = bytes.split_first_chunk()?;
    let (code, text) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let (text, keys) = (str::from_utf8(text).ok()?, Vec::with_capacity(TYPICAL_KEYS));
    let mut decoder = Decoder { code, text, keys, is_damaged: false };
    let part = T::read(&mut decoder);
    (!decoder.is_damaged && decoder.code.is_empty()).then_some(part)
}

#[derive(Default)]
pub(crate) struct Encoder {
    code: Vec<u8>,
    text: String,
    /// Numbered in the order of their first use.
    keys: FxHashMap<Key, u32>,
}

pub(crate) struct Decoder<'a> {
    code: &'a [u8],
    text: &'a str,
    keys: Vec<Key>,
    is_damaged: bool,
}

impl Encoder {
    pub fn bytes<const N: usize>(&mut self, bytes: [u8; N]) {
        self.code.extend(bytes);
    }

    fn text(&mut self, text: &str) {
        (text.len() as u32).write(self);
        self.text.push_str(text);
    }
}

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let Some((bytes, rest)) = self.code.split_first_chunk() else { return self.fail([0; N]) };
        self.code = rest;
        *bytes
    }

    /// Marks the input as damaged and returns `placeholder`. Later reads return zeros, which end every recursion.
    #[inline(always)]
    pub fn fail<T>(&mut self, placeholder: T) -> T {
        (self.code, self.is_damaged) = (&[], true);
        placeholder
    }

    #[inline(always)]
    fn text(&mut self) -> &'a str {
        let Some((text, rest)) = self.text.split_at_checked(u32::read(self) as usize) else {
            return self.fail("");
        };
        self.text = rest;
        text
    }
}

/// Most numbers take one byte. This marker means that the next four bytes hold the number.
const WIDE: u8 = u8::MAX;

impl Stored for u32 {
    fn write(&self, encoder: &mut Encoder) {
        match u8::try_from(*self) {
            Ok(narrow) if narrow != WIDE => encoder.bytes([narrow]),
            _ => {
                encoder.bytes([WIDE]);
                encoder.bytes(self.to_le_bytes());
            }
        }
    }

    #[inline(always)]
    fn read(decoder: &mut Decoder<'_>) -> u32 {
        match decoder.bytes() {
            [WIDE] => u32::from_le_bytes(decoder.bytes()),
            [narrow] => narrow.into(),
        }
    }
}

macro_rules! stored_whole {
    ($($number:ty),*) => {$(
        impl Stored for $number {
            fn write(&self, encoder: &mut Encoder) {
                encoder.bytes(self.to_le_bytes());
            }

            #[inline(always)]
            fn read(decoder: &mut Decoder<'_>) -> $number {
                <$number>::from_le_bytes(decoder.bytes())
            }
        }
    )*};
}

stored_whole!(u8, i32, i64, f64);

impl Stored for bool {
    fn write(&self, encoder: &mut Encoder) {
        u8::from(*self).write(encoder);
    }

    #[inline(always)]
    fn read(decoder: &mut Decoder<'_>) -> bool {
        u8::read(decoder) != 0
    }
}

impl Stored for Str {
    fn write(&self, encoder: &mut Encoder) {
        encoder.text(self);
    }

    fn read(decoder: &mut Decoder<'_>) -> Str {
        decoder.text().into()
    }
}

/// A key is stored as its number, followed by its text on first use.
impl Stored for Key {
    fn write(&self, encoder: &mut Encoder) {
        let next = encoder.keys.len() as u32;
        let number = *encoder.keys.entry(self.clone()).or_insert(next);
        number.write(encoder);
        if number == next {
            encoder.text(self);
        }
    }

    #[inline(never)]
    fn read(decoder: &mut Decoder<'_>) -> Key {
        let number = u32::read(decoder) as usize;
        if let Some(key) = decoder.keys.get(number) {
            return key.clone();
        }
        let key = Key::interned(decoder.text());
        decoder.keys.push(key.clone());
        key
    }
}

impl<T: Stored> Stored for Box<T> {
    fn write(&self, encoder: &mut Encoder) {
        T::write(self, encoder);
    }

    #[inline(never)]
    fn read(decoder: &mut Decoder<'_>) -> Box<T> {
        Box::write(Box::new_uninit(), T::read(decoder))
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, encoder: &mut Encoder) {
        self.is_some().write(encoder);
        self.iter().for_each(|value| value.write(encoder));
    }

    #[inline]
    fn read(decoder: &mut Decoder<'_>) -> Option<T> {
        bool::read(decoder).then(|| T::read(decoder))
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, encoder: &mut Encoder) {
        (self.len() as u32).write(encoder);
        self.iter().for_each(|item| item.write(encoder));
    }

    #[inline(never)]
    fn read(decoder: &mut Decoder<'_>) -> Vec<T> {
        let length = u32::read(decoder) as usize;
        // Every item takes at least a byte.
        let length = if length <= decoder.code.len() { length } else { decoder.fail(0) };
        let mut items = Vec::with_capacity(length);
        (0..length).for_each(|_| items.push(T::read(decoder)));
        items
    }
}

impl<T: Stored> Stored for [T; 3] {
    fn write(&self, encoder: &mut Encoder) {
        self.iter().for_each(|item| item.write(encoder));
    }

    fn read(decoder: &mut Decoder<'_>) -> [T; 3] {
        [T::read(decoder), T::read(decoder), T::read(decoder)]
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn write(&self, encoder: &mut Encoder) {
        self.0.write(encoder);
        self.1.write(encoder);
    }

    #[inline]
    fn read(decoder: &mut Decoder<'_>) -> (A, B) {
        (A::read(decoder), B::read(decoder))
    }
}

/// Cells are the interpreter's inline caches, and so start empty.
macro_rules! not_stored {
    ($($cell:ident<T $(: $bound:ident)?>),*) => {$(
        impl<T $(: $bound)?> Stored for $cell<T> {
            fn write(&self, _: &mut Encoder) {}

            #[inline(always)]
            fn read(_: &mut Decoder<'_>) -> Self {
                Self::default()
            }
        }
    )*};
}

not_stored!(Cell<T: Default>, OnceCell<T>);

#[cfg(test)]
mod tests {
    use super::*;

    type Sample = Vec<((Key, Option<Str>), u32)>;

    fn sample() -> Sample {
        let numbers = [0, u32::from(WIDE) - 1, u32::from(WIDE), u32::MAX].into_iter().cycle();
        let key = |n: usize| Key::from(format!("é{}", n % 300).as_str());
        (0..700).map(|n| (key(n), (n % 3 == 0).then(|| "ü".repeat(n).into()))).zip(numbers).collect()
    }

    #[test]
    fn a_part_reads_as_it_was_written() {
        assert_eq!(decode(&encode(&sample())), Some(sample()));
    }

    #[test]
    fn a_part_that_is_cut_short_is_refused() {
        let bytes = encode(&sample().into_iter().take(20).collect::<Sample>());
        assert!((0..bytes.len()).all(|length| decode::<Sample>(&bytes[..length]).is_none()));
    }

    #[test]
    fn a_length_that_the_bytes_cannot_hold_allocates_nothing() {
        assert_eq!(decode::<Vec<u8>>(&encode(&u32::MAX)), None);
    }
}
