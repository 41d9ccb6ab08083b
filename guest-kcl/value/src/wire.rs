//! Reads protobuf fields from an input that the host holds, fetching only the bytes it passes over.

use std::ops::Range;
use std::rc::Rc;

use crate::encoded::{Input, Inputs};

/// A message up to this long is fetched whole: one call to the host costs as much as copying it.
const FETCHED_WHOLE: u32 = 2048;
/// Of a longer one only this much is fetched at a time, since its large fields are skipped.
const WINDOW: u32 = 384;
const MAX_VARINT_BYTES: u32 = 10;

/// Some consecutive bytes of an input.
pub(crate) struct Window {
    pub inputs: Rc<dyn Inputs>,
    input: Input,
    start: u32,
    bytes: Vec<u8>,
}

impl Window {
    pub fn empty(inputs: Rc<dyn Inputs>, input: Input) -> Rc<Window> {
        Rc::new(Window { inputs, input, start: 0, bytes: Vec::new() })
    }

    /// Returns the buffered bytes from this offset on.
    #[inline]
    fn from(&self, offset: u32) -> &[u8] {
        self.bytes.get(offset.wrapping_sub(self.start) as usize..).unwrap_or_default()
    }

    #[inline]
    fn get(&self, range: Range<u32>) -> Option<&[u8]> {
        let start = range.start.checked_sub(self.start)?;
        self.bytes.get(start as usize..(range.end - self.start) as usize)
    }
}

pub(crate) enum Payload {
    Varint(u64),
    Fixed64(u64),
    Fixed32,
    Bytes(Range<u32>),
}

/// Every method returns None if the bytes are not protobuf.
pub(crate) struct Reader {
    pub window: Rc<Window>,
    /// The end of the outermost message. Nothing past it is fetched.
    end: u32,
}

impl Reader {
    pub fn new(window: Rc<Window>, end: u32) -> Reader {
        Reader { window, end }
    }

    /// Takes the first field off `message`, which must not be empty.
    #[inline]
    pub fn field(&mut self, message: &mut Range<u32>) -> Option<(u64, Payload)> {
        // Most fields are messages or texts, with a byte for the tag and one or two for the length.
        let (tag, length, head) = match *self.window.from(message.start) {
            [tag @ ..0x80, length @ ..0x80, ..] => (tag, u32::from(length), 2),
            [tag @ ..0x80, low, high @ ..0x80, ..] => (tag, u32::from(high) << 7 | u32::from(low & 0x7f), 3),
            _ => (0, 0, 0),
        };
        if tag & 7 == 2 {
            take(message, head)?;
            return Some((u64::from(tag >> 3), Payload::Bytes(take(message, length)?)));
        }
        self.any_field(message)
    }

    #[inline(never)]
    fn any_field(&mut self, message: &mut Range<u32>) -> Option<(u64, Payload)> {
        let tag = self.varint(message)?;
        let payload = match tag & 7 {
            0 => Payload::Varint(self.varint(message)?),
            1 => Payload::Fixed64(u64::from_le_bytes(self.bytes(take(message, 8)?).try_into().ok()?)),
            2 => {
                let length = self.varint(message)?;
                Payload::Bytes(take(message, length.try_into().ok()?)?)
            }
            5 => take(message, 4).map(|_| Payload::Fixed32)?,
            _ => return None,
        };
        Some((tag >> 3, payload))
    }

    pub fn text(&mut self, range: Range<u32>) -> Option<&str> {
        std::str::from_utf8(self.bytes(range)).ok()
    }

    #[inline]
    fn varint(&mut self, message: &mut Range<u32>) -> Option<u64> {
        let mut value = 0;
        for shift in (0..MAX_VARINT_BYTES).map(|position| position * 7) {
            let byte = *self.bytes(take(message, 1)?).first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    #[inline]
    pub fn bytes(&mut self, range: Range<u32>) -> &[u8] {
        if self.window.get(range.clone()).is_none() {
            self.fetch(range.clone());
        }
        self.window.get(range).unwrap_or_default()
    }

    #[cold]
    fn fetch(&mut self, range: Range<u32>) {
        let remaining = self.end - range.start;
        let length = if remaining <= FETCHED_WHOLE { remaining } else { WINDOW.max(range.end - range.start) };
        let Window { inputs, input, .. } = &*self.window;
        let bytes = inputs.read(input.index, range.start, length);
        self.window = Rc::new(Window { inputs: inputs.clone(), input: *input, start: range.start, bytes });
    }
}

#[inline]
fn take(message: &mut Range<u32>, length: u32) -> Option<Range<u32>> {
    let end = message.start.checked_add(length).filter(|end| *end <= message.end)?;
    Some(std::mem::replace(&mut message.start, end)..end)
}
