//! `google.protobuf.Value`, decoded one level at a time.
//!
//! [`Map::parse`] and [`List::parse`] check all of their bytes once, without allocating, and nothing
//! after that can fail. A map stays encoded until it is changed, so writing it out again is a copy.

mod json;
mod merge;
mod wire;
mod writer;

use std::collections::BTreeMap;

use bytes::Bytes;

pub use json::{from_json, to_json};
pub(crate) use merge::{deep_merge, set_leaves};
pub use wire::{MAX_DEPTH, Malformed};
pub(crate) use writer::Writer;

#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(&'a str),
    List(List<'a>),
    Map(Map<'a>),
}

impl<'a> Value<'a> {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is neither a list nor a map.
    pub fn is_leaf(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Map(_))
    }

    /// Its type as a message names it, such as `a string`.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }
}

/// One level of a map. Its keys are in byte order.
pub type Entries<'a> = BTreeMap<&'a str, Value<'a>>;

#[derive(Clone, Debug)]
enum Level<'a, Decoded> {
    /// Bytes that `wire` has checked.
    Encoded(&'a [u8]),
    Decoded(Decoded),
}

/// A `google.protobuf.Struct`. Of two entries with one key, the later counts.
#[derive(Clone, Debug)]
pub struct Map<'a>(Level<'a, Entries<'a>>);

impl<'a> Map<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        wire::check_map(bytes, MAX_DEPTH)?;
        Ok(Self::trusted(bytes))
    }

    /// For bytes that `parse` has already accepted. Any others read as if cut short at the fault.
    pub(crate) fn trusted(bytes: &'a [u8]) -> Self {
        Self(Level::Encoded(bytes))
    }

    pub fn is_empty(&self) -> bool {
        match &self.0 {
            Level::Encoded(bytes) => bytes.is_empty(),
            Level::Decoded(entries) => entries.is_empty(),
        }
    }

    /// A copy of the value, which costs nothing unless it has been decoded.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        match &self.0 {
            Level::Encoded(bytes) => wire::find(bytes, key),
            Level::Decoded(entries) => entries.get(key).cloned(),
        }
    }

    /// A copy of the value at a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<Value<'a>> {
        let (key, rest) = path.split_first()?;
        let inner = |value: &Value<'a>| match value {
            Value::Map(map) => map.at(rest),
            _ => None,
        };
        match &self.0 {
            _ if rest.is_empty() => self.get(key),
            Level::Encoded(bytes) => inner(&wire::find(bytes, key)?),
            Level::Decoded(entries) => inner(entries.get(key)?),
        }
    }

    /// The string at a path of keys. It is empty if something else is there, or nothing.
    pub fn text(&self, path: &[&str]) -> &'a str {
        match self.at(path) {
            Some(Value::String(text)) => text,
            _ => "",
        }
    }

    pub fn into_entries(self) -> Entries<'a> {
        match self.0 {
            Level::Encoded(bytes) => {
                let mut entries = Entries::new();
                entries.extend(wire::entries(bytes));
                entries
            }
            Level::Decoded(entries) => entries,
        }
    }

    pub fn entries_mut(&mut self) -> &mut Entries<'a> {
        if let Level::Encoded(_) = self.0 {
            *self = std::mem::take(self).into_entries().into();
        }
        match &mut self.0 {
            Level::Decoded(entries) => entries,
            Level::Encoded(_) => unreachable!("it has just been decoded"),
        }
    }

    /// The map under a key, if a map is there.
    pub fn map_mut(&mut self, key: &str) -> Option<&mut Map<'a>> {
        match self.entries_mut().get_mut(key) {
            Some(Value::Map(map)) => Some(map),
            _ => None,
        }
    }

    pub fn encode(&self) -> Bytes {
        match self.0 {
            Level::Encoded(bytes) => Bytes::copy_from_slice(bytes),
            Level::Decoded(_) => Writer::collect(|writer| writer.entries_of(self)),
        }
    }
}

impl Default for Map<'_> {
    fn default() -> Self {
        Self::trusted(&[])
    }
}

impl<'a> From<Entries<'a>> for Map<'a> {
    fn from(entries: Entries<'a>) -> Self {
        Self(Level::Decoded(entries))
    }
}

/// A `google.protobuf.ListValue`.
#[derive(Clone, Debug)]
pub struct List<'a>(Level<'a, Vec<Value<'a>>>);

impl<'a> List<'a> {
    /// Each item may be as deep as a map that is parsed alone.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        wire::check_list(bytes, MAX_DEPTH + 1)?;
        Ok(Self(Level::Encoded(bytes)))
    }

    pub fn into_items(self) -> Vec<Value<'a>> {
        match self.0 {
            Level::Encoded(bytes) => wire::items(bytes).collect(),
            Level::Decoded(items) => items,
        }
    }
}

impl<'a> From<Vec<Value<'a>>> for List<'a> {
    fn from(items: Vec<Value<'a>>) -> Self {
        Self(Level::Decoded(items))
    }
}
