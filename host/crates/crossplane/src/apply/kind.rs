//! Whether two objects are of the same kind.

use std::fmt;

use crate::value::Map;

/// An object's `apiVersion` and `kind`. Either is empty if the object lacks it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Kind<'a> {
    pub api_version: &'a str,
    pub name: &'a str,
}

impl<'a> Kind<'a> {
    pub fn of(object: &Map<'a>) -> Self {
        Self { api_version: object.text(&["apiVersion"]), name: object.text(&["kind"]) }
    }

    /// Two versions of one API group do not conflict, and nor does a part that either side leaves out.
    pub fn conflicts_with(self, other: Self) -> bool {
        let names_differ = !self.name.is_empty() && !other.name.is_empty() && self.name != other.name;
        names_differ || self.group().zip(other.group()).is_some_and(|(one, other)| one != other)
    }

    fn group(self) -> Option<&'a str> {
        let group = self.api_version.split_once('/').map_or("", |(group, _)| group);
        (!self.api_version.is_empty()).then_some(group)
    }
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "kind {:?}", self.name)?;
        if self.api_version.is_empty() { Ok(()) } else { write!(formatter, " of {:?}", self.api_version) }
    }
}
