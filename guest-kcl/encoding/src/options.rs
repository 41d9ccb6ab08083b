//! Which parts of a value an encoder writes, in what order, and how much it may write.

use kcl_compatibility::{Switch, Switches};
use kcl_diagnostic::{Diagnostic, Kind, Result};
use kcl_value::{Depth, Entries, Entry, Key, Value};

/// Whatever the options, Undefined and functions are left out of lists and dicts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub sort_keys: bool,
    /// Leaves out keys that start with `_`.
    pub ignore_private: bool,
    /// Keeps those of them that came from the request.
    pub spare_request_keys: bool,
    /// Leaves None out of dicts and of lists.
    pub ignore_none: bool,
    /// Writes the floats in YAML as `kcl run` does, which can change their last digit.
    pub rounds_floats: bool,
    /// The spaces for each level of JSON. With 0, it is all one line.
    pub indent: usize,
    /// A longer text is a `Kind::OutputSize` error.
    pub max_bytes: Option<usize>,
    pub switches: Switches,
}

impl Options {
    /// A copy of the value with only what an encoder would write, in that order.
    pub fn apply(&self, value: &Value) -> Result<Value> {
        self.apply_nested(value, Depth::TOP)
    }

    fn apply_nested(&self, value: &Value, depth: Depth) -> Result<Value> {
        Ok(match value {
            Value::List(list) => {
                let (items, depth) = (list.borrow(), depth.deeper()?);
                let kept = self.items(&items).map(|item| self.apply_nested(item, depth));
                kept.collect::<Result<Vec<_>>>()?.into()
            }
            Value::Dict(dict) => {
                let (entries, depth) = (dict.borrow(), depth.deeper()?);
                let mut kept = Entries::with_capacity(entries.len());
                for entry in self.entries(&entries) {
                    kept.set(entry.key.clone(), self.apply_nested(&entry.value, depth)?);
                }
                kept.into()
            }
            scalar => scalar.clone(),
        })
    }

    pub(crate) fn items<'a>(&self, items: &'a [Value]) -> impl Iterator<Item = &'a Value> {
        items.iter().filter(|item| self.keeps(item))
    }

    pub(crate) fn entries<'a>(&self, entries: &'a [Entry]) -> Vec<&'a Entry> {
        let mut kept = Vec::with_capacity(entries.len());
        kept.extend(entries.iter().filter(|entry| self.keeps_entry(entry)));
        if self.sort_keys {
            kept.sort_unstable_by(|left: &&Entry, right| left.key.text().cmp(right.key.text()));
        }
        kept
    }

    #[inline]
    pub fn keeps_entry(&self, entry: &Entry) -> bool {
        self.keeps(&entry.value) && !self.hides(&entry.key)
    }

    #[inline]
    pub fn hides(&self, key: &Key) -> bool {
        self.ignore_private && key.is_hidden() && !self.spares(key)
    }

    #[inline(never)]
    fn spares(&self, key: &Key) -> bool {
        self.spare_request_keys && key.is_from_request() && !self.switches.meet(Switch::HiddenRequestKeys)
    }

    /// The entry that an encoder would write last.
    pub fn last_entry<'a>(&self, entries: &'a [Entry]) -> Option<&'a Entry> {
        let mut kept = entries.iter().filter(|entry| self.keeps_entry(entry));
        if self.sort_keys { kept.max_by_key(|entry| &*entry.key) } else { kept.next_back() }
    }

    #[inline]
    pub fn keeps(&self, value: &Value) -> bool {
        !(value.is_omitted() || self.ignore_none && value.is_nullish())
    }

    pub fn check_length(&self, length: usize) -> Result<()> {
        match self.max_bytes {
            Some(limit) if length > limit => Err(Diagnostic::new(
                Kind::OutputSize,
                format!("the output's size is over the limit of {limit} bytes"),
            )),
            _ => Ok(()),
        }
    }
}
