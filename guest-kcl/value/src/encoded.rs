//! Values that are still the bytes of `wit/value.proto`, and how one level of them is decoded.

use std::ops::Range;
use std::rc::Rc;

use crate::wire::{Payload, Reader, Window};
use crate::{Dict, Entries, Entry, Key, List, Value, request_keys};

/// Bytes that the host holds for this call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Input {
    pub index: u32,
    pub length: u32,
}

pub trait Inputs {
    /// The range lies within the input.
    fn read(&self, index: u32, offset: u32, length: u32) -> Vec<u8>;

    /// Reports bytes that are not protobuf. The value then reads as empty, so that accessors cannot fail. The
    /// caller must discard the program's result.
    fn report_malformed(&self);

    /// The float that a program gets for one that was decoded.
    fn received(&self, float: f64) -> f64 {
        float
    }
}

/// The value that a whole input encodes. Its lists and dicts are decoded when they are looked at.
pub fn decode_input(inputs: &Rc<dyn Inputs>, input: Input) -> Value {
    let mut reader = Reader::new(Window::empty(inputs.clone(), input), input.length);
    value(&mut reader, 0..input.length).unwrap_or_else(|| {
        inputs.report_malformed();
        Value::None
    })
}

/// The body of a `Struct` or a `List` message.
pub(crate) struct Encoded {
    /// The window through which the message was found, which often holds all of it.
    window: Rc<Window>,
    range: Range<u32>,
    keeps_order: bool,
}

impl Encoded {
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    #[inline(never)]
    pub fn items(&self) -> Vec<Value> {
        self.repeated(value)
    }

    #[inline(never)]
    pub fn entries(&self) -> Entries {
        let decoded = self.repeated(entry);
        if !self.keeps_order {
            return Entries::sorted(decoded);
        }
        let mut entries = Entries::with_capacity(decoded.len());
        decoded.into_iter().for_each(|entry| entries.insert(entry));
        entries
    }

    fn likely_count(&self) -> usize {
        const TYPICAL_BYTES: usize = 16;
        const MAX: usize = 6;
        self.range.len().div_ceil(TYPICAL_BYTES).min(MAX)
    }

    /// Decodes each occurrence of field 1.
    fn repeated<T>(&self, decode: impl Fn(&mut Reader, Range<u32>) -> Option<T>) -> Vec<T> {
        let mut reader = Reader::new(self.window.clone(), self.range.end);
        let mut decode_all = || {
            let (mut rest, mut decoded) = (self.range.clone(), Vec::with_capacity(self.likely_count()));
            while !rest.is_empty() {
                if let (1, Payload::Bytes(message)) = reader.field(&mut rest)? {
                    decoded.push(decode(&mut reader, message)?);
                }
            }
            Some(decoded)
        };
        decode_all().unwrap_or_else(|| {
            self.window.inputs.report_malformed();
            Vec::new()
        })
    }
}

fn entry(reader: &mut Reader, mut message: Range<u32>) -> Option<Entry> {
    let (mut key, mut found) = (None, Value::None);
    while !message.is_empty() {
        match reader.field(&mut message)? {
            (1, Payload::Bytes(text)) => {
                key = Some(match reader.bytes(text) {
                    hidden @ [b'_', ..] => request_keys::register(str::from_utf8(hidden).ok()?),
                    bytes => Key::from_utf8(bytes)?,
                })
            }
            (2, Payload::Bytes(body)) => found = value(reader, body)?,
            _ => {}
        }
    }
    Some(Entry::decoded(key.unwrap_or_else(|| Key::from("")), found))
}

#[inline(always)]
fn value(reader: &mut Reader, mut message: Range<u32>) -> Option<Value> {
    let encoded = |window, range, keeps_order| Rc::new(Encoded { window, range, keeps_order });
    let mut found = Value::None;
    while !message.is_empty() {
        found = match reader.field(&mut message)? {
            (1, Payload::Varint(_)) => Value::None,
            (2, Payload::Fixed64(bits)) => match number(f64::from_bits(bits)) {
                Value::Float(float) => Value::Float(reader.window.inputs.received(float)),
                int => int,
            },
            (3, Payload::Bytes(text)) => Value::from(reader.text(text)?),
            (4, Payload::Varint(flag)) => Value::Bool(flag != 0),
            (6, Payload::Bytes(body)) => {
                Value::List(List::undecoded(encoded(reader.window.clone(), body, true)))
            }
            (field @ (5 | 100), Payload::Bytes(body)) => {
                Value::Dict(Dict::undecoded(encoded(reader.window.clone(), body, field == 100)))
            }
            (101, Payload::Bytes(body)) => {
                let input = input(reader, body)?;
                let window = Window::empty(reader.window.inputs.clone(), input);
                Value::Dict(Dict::undecoded(encoded(window, 0..input.length, false)))
            }
            _ => continue,
        };
    }
    Some(found)
}

fn input(reader: &mut Reader, mut message: Range<u32>) -> Option<Input> {
    let mut input = Input::default();
    while !message.is_empty() {
        match reader.field(&mut message)? {
            (1, Payload::Varint(index)) => input.index = index.try_into().ok()?,
            (2, Payload::Varint(length)) => input.length = length.try_into().ok()?,
            _ => {}
        }
    }
    Some(input)
}

/// The wire has only doubles. function-kcl passes them on as JSON text, where a whole one has no
/// fraction and a large one has only its shortest digits, padded with zeros.
fn number(double: f64) -> Value {
    const EXACT: f64 = (1u64 << 53) as f64;
    const INT_RANGE: f64 = (1u64 << 63) as f64;
    match double.abs() {
        _ if double.fract() != 0.0 => Value::Float(double),
        ..=EXACT => Value::Int(double as i64),
        ..INT_RANGE => double.to_string().parse().map_or(Value::Float(double), Value::Int),
        _ => Value::Float(double),
    }
}
