//! Writes the messages of `wit/value.proto`, of which `google.protobuf.Value` is a part.

use bytes::Bytes;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};

use super::map::Level;
use super::wire::{self, tag};
use super::{Items, Map, Value};

const ORDERED_STRUCT_VALUE: u32 = 100;
const STRUCT_INPUT: u32 = 101;
/// Most resources fit in this, and so are written with one allocation.
const TYPICAL_BYTES: usize = 512;

/// Inside a map call `entry`, inside a list `item`, and inside either of those one method for a value.
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    pub fn collect(write: impl FnOnce(&mut Self)) -> Bytes {
        let mut writer = Self(Vec::with_capacity(TYPICAL_BYTES));
        write(&mut writer);
        writer.0.into()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn entry(&mut self, key: &str, value: impl FnOnce(&mut Self)) {
        self.0.push(tag::ELEMENT);
        self.delimited(|writer| {
            writer.field(tag::KEY, key.as_bytes());
            writer.0.push(tag::VALUE);
            writer.delimited(value);
        });
    }

    pub fn text_entry(&mut self, key: &str, text: &str) {
        self.entry(key, |writer| writer.string(text));
    }

    pub fn entries_of(&mut self, map: &Map<'_>) {
        match &map.0 {
            Level::Encoded(bytes) => self.0.extend_from_slice(bytes),
            Level::Edited(bytes, edit) => {
                wire::elements_except(bytes, edit.0).for_each(|entry| self.field(tag::ELEMENT, entry));
                edit.1.iter().for_each(|value| self.entry(edit.0, |writer| writer.value(value)));
            }
            Level::Decoded(entries) => {
                entries.iter().for_each(|(key, value)| self.entry(key, |writer| writer.value(value)));
            }
        }
    }

    pub fn item(&mut self, value: impl FnOnce(&mut Self)) {
        self.0.push(tag::ELEMENT);
        self.delimited(value);
    }

    pub fn value(&mut self, value: &Value<'_>) {
        match value {
            Value::Null => self.0.extend([tag::NULL, 0]),
            Value::Bool(flag) => self.0.extend([tag::BOOL, u8::from(*flag)]),
            Value::Number(number) => {
                self.0.push(tag::NUMBER);
                self.0.extend(number.to_le_bytes());
            }
            Value::String(text) => self.string(text),
            Value::Map(Map(Level::Encoded(bytes))) => self.encoded_map(bytes),
            Value::Map(map) => self.map(|writer| writer.entries_of(map)),
            Value::List(list) => match &list.0 {
                Items::Encoded(bytes) => self.field(tag::LIST, bytes),
                Items::Decoded(items) => self.list(items, Self::value),
            },
        }
    }

    pub fn string(&mut self, text: &str) {
        self.field(tag::STRING, text.as_bytes());
    }

    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.0.push(tag::LIST);
        self.delimited(|writer| {
            items.into_iter().for_each(|item| writer.item(|writer| write(writer, item)));
        });
    }

    /// A map that a program sees in the byte order of its keys.
    pub fn map(&mut self, entries: impl FnOnce(&mut Self)) {
        self.0.push(tag::MAP);
        self.delimited(entries);
    }

    /// As `map`, from the bytes of a `Struct`.
    pub fn encoded_map(&mut self, bytes: &[u8]) {
        self.field(tag::MAP, bytes);
    }

    /// A map that a program sees in the order of its entries. Only the guest can read it.
    pub fn ordered_map(&mut self, entries: impl FnOnce(&mut Self)) {
        encode_key(ORDERED_STRUCT_VALUE, WireType::LengthDelimited, &mut self.0);
        self.delimited(entries);
    }

    /// As `map`, with the bytes in another of the call's inputs. Only the guest can read it.
    pub fn map_input(&mut self, index: u32, length: u32) {
        encode_key(STRUCT_INPUT, WireType::LengthDelimited, &mut self.0);
        self.delimited(|writer| {
            prost::encoding::uint32::encode(1, &index, &mut writer.0);
            prost::encoding::uint32::encode(2, &length, &mut writer.0);
        });
    }

    fn field(&mut self, tag: u8, bytes: &[u8]) {
        self.0.push(tag);
        encode_varint(bytes.len() as u64, &mut self.0);
        self.0.extend_from_slice(bytes);
    }

    /// Leaves one byte for the length, and moves the body along if that turns out too little.
    fn delimited(&mut self, body: impl FnOnce(&mut Self)) {
        let start = self.0.len();
        self.0.push(0);
        body(self);
        let end = self.0.len();
        let length = (end - start - 1) as u64;
        if length < 0x80 {
            self.0[start] = length as u8;
            return;
        }
        let width = encoded_len_varint(length);
        self.0.resize(end + width - 1, 0);
        self.0.copy_within(start + 1..end, start + width);
        encode_varint(length, &mut &mut self.0[start..start + width]);
    }
}
