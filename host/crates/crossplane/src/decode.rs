//! From values to Rust's types, with errors that name the field.
//!
//! As in Go, where function-kcl decodes them, null and absent both give the type's empty value.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use crate::field_path::FieldPath;
use crate::value::{Entries, Map, Value};

/// What is wrong with a value, and where in it.
#[derive(Debug)]
pub(crate) struct Mistake {
    path: FieldPath,
    problem: String,
    /// The field at `path` that should not be there.
    unknown: Option<String>,
}

impl Mistake {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { path: FieldPath::default(), problem: problem.into(), unknown: None }
    }

    fn unknown(field: &str, advice: String) -> Self {
        Self { unknown: Some(field.to_owned()), ..Self::new(format!("unknown field {field:?}; {advice}")) }
    }

    pub fn into_field(self) -> Vec<String> {
        self.path.keys().chain(self.unknown).collect()
    }

    pub fn expected(wanted: &str, found: &Value<'_>) -> Self {
        Self::new(format!("expected {wanted}, found {}", found.describe()))
    }

    pub fn under_key(self, key: &str) -> Self {
        Self { path: self.path.under_key(key), ..self }
    }

    pub fn under_index(self, index: usize) -> Self {
        Self { path: self.path.under_index(index), ..self }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(formatter, "{}: ", self.path)?;
        }
        formatter.write_str(&self.problem)
    }
}

pub(crate) trait Decode<'a>: Default {
    /// The value is never null.
    fn decode(value: Value<'a>) -> Result<Self, Mistake>;
}

pub(crate) fn decode<'a, T: Decode<'a>>(value: Value<'a>) -> Result<T, Mistake> {
    if value.is_null() { Ok(T::default()) } else { T::decode(value) }
}

macro_rules! decode_variant {
    ($type:ty, $variant:ident, $description:literal) => {
        impl<'a> Decode<'a> for $type {
            fn decode(value: Value<'a>) -> Result<Self, Mistake> {
                match value {
                    Value::$variant(inner) => Ok(inner.into()),
                    other => Err(Mistake::expected($description, &other)),
                }
            }
        }
    };
}

decode_variant!(bool, Bool, "a boolean");
decode_variant!(f64, Number, "a number");
decode_variant!(&'a str, String, "a string");
decode_variant!(String, String, "a string");
decode_variant!(Map<'a>, Map, "a map");

impl<'a> Decode<'a> for Value<'a> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        Ok(value)
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Option<T> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        T::decode(value).map(Some)
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Vec<T> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        let Value::List(list) = value else { return Err(Mistake::expected("a list", &value)) };
        let items = list.into_items().into_iter().enumerate();
        items.map(|(index, item)| decode(item).map_err(|mistake| mistake.under_index(index))).collect()
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for BTreeMap<String, T> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        let entries = Map::decode(value)?.into_entries().into_iter();
        entries
            .map(|(key, value)| {
                Ok((key.to_owned(), decode(value).map_err(|mistake| mistake.under_key(key))?))
            })
            .collect()
    }
}

/// A map that is being read as a record.
#[derive(Default)]
pub(crate) struct Fields<'a> {
    unread: Entries<'a>,
    known: Vec<&'static str>,
}

impl<'a> Decode<'a> for Fields<'a> {
    fn decode(value: Value<'a>) -> Result<Self, Mistake> {
        Map::decode(value).map(Self::from)
    }
}

impl<'a> From<Map<'a>> for Fields<'a> {
    fn from(map: Map<'a>) -> Self {
        Self { unread: map.into_entries(), known: Vec::with_capacity(8) }
    }
}

impl<'a> Fields<'a> {
    pub fn take<T: Decode<'a>>(&mut self, name: &'static str) -> Result<T, Mistake> {
        self.known.push(name);
        decode(self.unread.remove(name).unwrap_or_default()).map_err(|mistake| mistake.under_key(name))
    }

    /// As `take`, for a field that has to be there, if only as null.
    pub fn require<T: Decode<'a>>(&mut self, name: &'static str) -> Result<T, Mistake> {
        if !self.unread.contains_key(name) {
            return Err(Mistake::new("no such field").under_key(name));
        }
        self.take(name)
    }

    /// Fails if the first field that has not been taken is one of `T`'s, and says where it belongs.
    pub fn refuse_misplaced<T: Decode<'a>>(&self, place: &str) -> Result<(), Mistake> {
        let Some(&unknown) = self.unread.keys().next() else { return Ok(()) };
        match T::decode(Value::Map(Entries::from([(unknown, Value::Null)]).into())) {
            Ok(_) => Err(Mistake::unknown(unknown, format!("it belongs under {place}"))),
            Err(_) => Ok(()),
        }
    }

    /// Fails if a field that has not been taken looks like one of `absent`. Any others are ignored.
    pub fn refuse_misspelt(self, absent: &[&str]) -> Result<(), Mistake> {
        match self.unread.keys().find_map(|field| Some((field, closest(field, absent.iter().copied())?))) {
            Some((field, meant)) => Err(Mistake::unknown(field, format!("did you mean {meant:?}?"))),
            None => Ok(()),
        }
    }

    /// Those of the names that no field has.
    pub fn absent(&self, names: &[&'static str]) -> Vec<&'static str> {
        names.iter().copied().filter(|name| !self.unread.contains_key(name)).collect()
    }

    /// Fails if a field has not been taken, and names the one that was probably meant.
    pub fn refuse_others(self) -> Result<(), Mistake> {
        let Some(unknown) = self.unread.keys().next() else { return Ok(()) };
        Err(Mistake::unknown(unknown, advice(unknown, "fields", &self.known)))
    }
}

/// The name that was probably meant, or else all of them.
pub(crate) fn advice(word: &str, plural: &str, names: &[&str]) -> String {
    match closest(word, names.iter().copied()) {
        Some(meant) => format!("did you mean {meant:?}?"),
        None => format!("the {plural} are {}", names.join(", ")),
    }
}

/// The name of which `word` is most likely a misspelling, or else another form, as `parameters` is of `params`.
pub fn closest<'n>(word: &str, names: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
    const MOST_EDITS: usize = 2;
    const SHORTEST_STEM: usize = 3;
    let word = word.to_lowercase();
    let score = |name: &'n str| {
        let (lower, shorter) = (name.to_lowercase(), name.len().min(word.len()));
        let edits =
            (name.len().abs_diff(word.len()) <= MOST_EDITS).then(|| strsim::osa_distance(&word, &lower));
        let edits = edits.filter(|&edits| edits <= MOST_EDITS.min(shorter / 2));
        let stem = word.bytes().zip(lower.bytes()).take_while(|(one, other)| one == other).count();
        let shares_stem = stem >= SHORTEST_STEM.max(shorter - shorter / 4);
        (edits.is_some() || shares_stem).then_some((edits.unwrap_or(usize::MAX), Reverse(stem), name))
    };
    names.into_iter().filter_map(score).min().map(|(.., name)| name)
}
