//! A `google.protobuf.Struct`, which stays encoded for as long as it can.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{MAX_DEPTH, Malformed, Value, Writer, wire};

/// One level of a map. Its keys are in byte order.
pub type Entries<'a> = BTreeMap<&'a str, Value<'a>>;

#[derive(Clone, Debug)]
pub(super) enum Level<'a> {
    /// Bytes that `wire` has checked.
    Encoded(&'a [u8]),
    /// Such bytes, but for one key. Most resources only lose an annotation, and so are never decoded.
    Edited(&'a [u8], Box<(&'a str, Option<Value<'a>>)>),
    Decoded(Entries<'a>),
}

/// Of two entries with one key, the later counts.
#[derive(Clone, Debug)]
pub struct Map<'a>(pub(super) Level<'a>);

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
            Level::Edited(bytes, edit) => {
                edit.1.is_none() && wire::elements_except(bytes, edit.0).next().is_none()
            }
            Level::Decoded(entries) => entries.is_empty(),
        }
    }

    /// A copy of the value, which costs nothing unless it has been decoded.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        match &self.0 {
            Level::Edited(_, edit) if edit.0 == key => edit.1.clone(),
            Level::Encoded(bytes) | Level::Edited(bytes, _) => wire::find(bytes, key),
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
            Level::Edited(_, edit) if edit.0 == *key => inner(edit.1.as_ref()?),
            Level::Encoded(bytes) | Level::Edited(bytes, _) => inner(&wire::find(bytes, key)?),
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
            Level::Edited(bytes, edit) => {
                let mut entries = Self::trusted(bytes).into_entries();
                set(&mut entries, edit.0, edit.1);
                entries
            }
            Level::Decoded(entries) => entries,
        }
    }

    /// Visits the entries in no set order. An encoded map allocates nothing, and may repeat a key.
    pub(crate) fn for_each(self, mut visit: impl FnMut(&'a str, Value<'a>)) {
        match self.0 {
            Level::Encoded(bytes) => wire::entries(bytes).for_each(|(key, value)| visit(key, value)),
            _ => self.into_entries().into_iter().for_each(|(key, value)| visit(key, value)),
        }
    }

    /// Sets a key, or with None removes it.
    pub fn set(&mut self, key: &'a str, value: Option<Value<'a>>) {
        match &mut self.0 {
            Level::Encoded(bytes) => self.0 = Level::Edited(bytes, Box::new((key, value))),
            Level::Edited(_, edit) if edit.0 == key => edit.1 = value,
            _ => set(self.entries_mut(), key, value),
        }
    }

    /// True only if every value is a string. False says nothing.
    pub(crate) fn is_plainly_all_text(&self) -> bool {
        match &self.0 {
            Level::Encoded(bytes) => wire::is_all_text(bytes),
            Level::Edited(bytes, edit) => edit.1.is_none() && wire::is_all_text(bytes),
            Level::Decoded(_) => false,
        }
    }

    pub fn entries_mut(&mut self) -> &mut Entries<'a> {
        if !matches!(self.0, Level::Decoded(_)) {
            *self = std::mem::take(self).into_entries().into();
        }
        match &mut self.0 {
            Level::Decoded(entries) => entries,
            _ => unreachable!("it has just been decoded"),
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
            _ => Writer::collect(|writer| writer.entries_of(self)),
        }
    }
}

fn set<'a>(entries: &mut Entries<'a>, key: &'a str, value: Option<Value<'a>>) {
    match value {
        Some(value) => entries.insert(key, value),
        None => entries.remove(key),
    };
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
