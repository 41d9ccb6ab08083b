//! Writes documents as a `google.protobuf.ListValue`.
//!
//! A message's length comes before it, so the bytes are written from last to first, in one pass.

use kcl_diagnostic::Result;
use kcl_encoding::{Options, as_release_reads};
use kcl_value::{Depth, Value};

// The tags of `Value`'s fields.
const NULL: u8 = 1 << 3;
const NUMBER: u8 = 2 << 3 | 1;
const STRING: u8 = 3 << 3 | 2;
const BOOL: u8 = 4 << 3;
const STRUCT: u8 = 5 << 3 | 2;
const LIST: u8 = 6 << 3 | 2;
/// The tag of a list's item, of a struct's entry, and of that entry's key.
const FIRST: u8 = 1 << 3 | 2;
/// The tag of an entry's value.
const SECOND: u8 = 2 << 3 | 2;

const INITIAL_BYTES: usize = 2048;

pub fn encode(documents: &[Value], options: &Options) -> Result<Vec<u8>> {
    let mut writer = Writer { buffer: vec![0; INITIAL_BYTES], start: INITIAL_BYTES, options };
    writer.items(documents, Depth::TOP)?;
    writer.buffer.drain(..writer.start);
    Ok(writer.buffer)
}

struct Writer<'a> {
    buffer: Vec<u8>,
    /// What has been written lies from here to the buffer's end.
    start: usize,
    options: &'a Options,
}

impl Writer<'_> {
    fn items(&mut self, items: &[Value], depth: Depth) -> Result<()> {
        for item in items.iter().rev().filter(|item| self.options.keeps(item)) {
            self.field(FIRST, item, depth)?;
        }
        Ok(())
    }

    fn field(&mut self, tag: u8, value: &Value, depth: Depth) -> Result<()> {
        let end = self.written();
        self.value(value, depth)?;
        self.header(tag, end)
    }

    fn value(&mut self, value: &Value, depth: Depth) -> Result<()> {
        let end = self.written();
        match value {
            Value::Undefined | Value::None | Value::Function(_) => self.prepend(&[NULL, 0]),
            Value::Bool(value) => self.prepend(&[BOOL, u8::from(*value)]),
            Value::Int(value) => self.number(*value as f64),
            Value::Float(value) => self.number(as_release_reads(*value, &self.options.switches)),
            Value::Quantity(quantity) => {
                self.number(as_release_reads(quantity.to_float(), &self.options.switches))
            }
            Value::Str(text) => self.text(STRING, text),
            Value::List(list) => {
                self.items(&list.borrow(), depth.deeper()?)?;
                self.header(LIST, end)
            }
            Value::Dict(dict) => {
                let depth = depth.deeper()?;
                for entry in dict.borrow().iter().rev().filter(|entry| self.options.keeps_entry(entry)) {
                    let entry_end = self.written();
                    self.field(SECOND, &entry.value, depth)?;
                    self.text(FIRST, &entry.key)?;
                    self.header(FIRST, entry_end)?;
                }
                self.header(STRUCT, end)
            }
        }
    }

    /// Infinity and NaN are null, as they are in JSON.
    fn number(&mut self, number: f64) -> Result<()> {
        if !number.is_finite() {
            return self.prepend(&[NULL, 0]);
        }
        self.prepend(&number.to_le_bytes())?;
        self.prepend(&[NUMBER])
    }

    #[inline]
    fn text(&mut self, tag: u8, text: &str) -> Result<()> {
        let end = self.written();
        self.prepend(text.as_bytes())?;
        self.header(tag, end)
    }

    /// Prepends the tag and the length of everything written since `written()` was `end`.
    #[inline]
    fn header(&mut self, tag: u8, end: usize) -> Result<()> {
        match self.written() - end {
            length @ ..0x80 => self.prepend(&[tag, length as u8]),
            length => self.long_header(tag, length),
        }
    }

    #[inline(never)]
    fn long_header(&mut self, tag: u8, length: usize) -> Result<()> {
        let groups = length.ilog2() / 7 + 1;
        for group in (0..groups).rev() {
            let continues = if group + 1 < groups { 0x80 } else { 0 };
            self.prepend(&[(length >> (7 * group)) as u8 & 0x7f | continues])?;
        }
        self.prepend(&[tag])
    }

    fn written(&self) -> usize {
        self.buffer.len() - self.start
    }

    #[inline]
    fn prepend(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() > self.start {
            self.grow(bytes.len())?;
        }
        self.start -= bytes.len();
        self.buffer[self.start..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Result<()> {
        let written = self.written();
        self.options.check_length(written + more)?;
        let capacity = (2 * (written + more)).min(self.options.max_bytes.unwrap_or(usize::MAX));
        let mut larger = Vec::with_capacity(capacity);
        larger.resize(capacity - written, 0);
        larger.extend_from_slice(&self.buffer[self.start..]);
        (self.buffer, self.start) = (larger, capacity - written);
        Ok(())
    }
}
