//! `google.protobuf.Value`, decoded one level at a time.
//!
//! [`Map::parse`] and [`List::parse`] check all of their bytes once, without allocating, and nothing
//! after that can fail. A map stays encoded until it is changed, so writing it out again is a copy.

mod json;
mod map;
mod merge;
mod wire;
mod writer;

pub use json::{from_json, to_json};
pub use map::{Entries, Map};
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

#[derive(Clone, Debug)]
enum Items<'a> {
    /// Bytes that `wire` has checked.
    Encoded(&'a [u8]),
    Decoded(Vec<Value<'a>>),
}

/// A `google.protobuf.ListValue`.
#[derive(Clone, Debug)]
pub struct List<'a>(Items<'a>);

impl<'a> List<'a> {
    /// Each item may be as deep as a map that is parsed alone.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        wire::check_list(bytes, MAX_DEPTH + 1)?;
        Ok(Self(Items::Encoded(bytes)))
    }

    /// Visits the items without allocating.
    pub(crate) fn for_each(self, visit: impl FnMut(Value<'a>)) {
        match self.0 {
            Items::Encoded(bytes) => wire::items(bytes).for_each(visit),
            Items::Decoded(items) => items.into_iter().for_each(visit),
        }
    }

    pub fn into_items(self) -> Vec<Value<'a>> {
        match self.0 {
            Items::Encoded(bytes) => wire::items(bytes).collect(),
            Items::Decoded(items) => items,
        }
    }
}

impl<'a> From<Vec<Value<'a>>> for List<'a> {
    fn from(items: Vec<Value<'a>>) -> Self {
        Self(Items::Decoded(items))
    }
}
