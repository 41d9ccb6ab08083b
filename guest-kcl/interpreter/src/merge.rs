//! Merging: `|`, repeated keys, `**`, and a config meeting a default.
//!
//! A merge changes its left side in place, and whoever shares that side sees it.

use std::fmt::Display;
use std::rc::Rc;

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_ir::BinaryOperator;
use kcl_value::{Depth, Dict, Edit, Entry, Instance, Key, List, Operator, Value};

use crate::machine::{Frame, Machine};
use crate::{access, arithmetic};

#[derive(Clone, Copy)]
pub struct Merge {
    kind: MergeKind,
    site: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MergeKind {
    /// An instance that is merged into does not run its body again.
    Literal,
    /// The left side is a private copy.
    Union,
    /// `:` may replace one value with another.
    Config,
}

impl Merge {
    /// Within one literal.
    pub fn literal(site: Place) -> Merge {
        Merge { kind: MergeKind::Literal, site }
    }

    /// A config into an instance's defaults.
    pub fn config(site: Place) -> Merge {
        Merge { kind: MergeKind::Config, site }
    }

    #[inline]
    fn require_mergeable(
        self,
        subject: &dyn Display,
        left: &Value,
        right: &Value,
        depth: Depth,
    ) -> Result<()> {
        if self.kind != MergeKind::Config && !are_mergeable(left, right, depth)? {
            return Err(conflict(subject, left, right));
        }
        Ok(())
    }
}

impl Machine {
    /// `left | right`
    #[inline(never)]
    pub fn union(&self, left: Value, right: &Value, site: Place, frame: &Frame<'_>) -> Result<Value> {
        match (&left, right) {
            (Value::Int(left), Value::Int(right)) => Ok(Value::Int(left | right)),
            _ if left.is_nullish() || right.is_nullish() || left.is_collection() && right.is_collection() => {
                let merge = Merge { kind: MergeKind::Union, site };
                self.merge(left.detached()?, right, merge, Depth::TOP, frame)
            }
            _ => Err(arithmetic::unsupported(BinaryOperator::Union, &left, right)),
        }
    }

    /// Merges a top-level expression into those before it, as `:` would.
    pub fn merge_outputs(&self, left: Value, right: &Value, site: Place, frame: &Frame<'_>) -> Result<Value> {
        let merge = Merge::literal(site);
        merge.require_mergeable(&"the program's result", &left, right, Depth::TOP)?;
        self.merge(left, right, merge, Depth::TOP, frame)
    }

    fn merge(
        &self,
        left: Value,
        right: &Value,
        merge: Merge,
        depth: Depth,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        if merge.kind != MergeKind::Union && right.is_collection() {
            self.note_mutation(&left, merge.site);
        }
        match (left, right) {
            (Value::None | Value::Undefined, _) => Ok(right.clone()),
            (left, Value::None | Value::Undefined) => Ok(left),
            (Value::Dict(left), Value::Dict(right)) => {
                self.merge_dicts(left, right, merge, depth.deeper()?, frame)
            }
            (Value::List(default), Value::List(given))
                if merge.kind == MergeKind::Config
                    && given.is_from_request()
                    && merge_keeps_default(&default, given)
                    && !self.meet(Switch::MergedRequestList, merge.site) =>
            {
                Ok(right.clone())
            }
            (Value::List(left), Value::List(right)) => {
                if !left.is_same(right) {
                    for (position, item) in right.iter().enumerate() {
                        self.merge_item(&left, position, &item, merge, depth.deeper()?, frame)?;
                    }
                }
                Ok(Value::List(left))
            }
            (left @ (Value::List(_) | Value::Dict(_)), Value::List(_) | Value::Dict(_)) => {
                let (left, right) = (left.type_name(), right.type_name());
                Err(Diagnostic::evaluation(format!(
                    "a value of type {right} cannot be merged into one of type {left}"
                )))
            }
            _ => Ok(right.clone()),
        }
    }

    /// Call before mutating a list or a dict. If an assignment copied it, older releases would mutate both sides.
    #[inline]
    pub fn note_mutation(&self, value: &Value, site: Place) {
        if value.is_assigned() {
            self.meet(Switch::SharedAssignment, site);
        }
    }

    fn merge_item(
        &self,
        list: &List,
        position: usize,
        item: &Value,
        merge: Merge,
        depth: Depth,
        frame: &Frame<'_>,
    ) -> Result<()> {
        match list.get(position) {
            Some(old) => {
                let merged = self.merge(old, item, merge, depth, frame)?;
                if let Some(place) = list.borrow_mut().get_mut(position) {
                    *place = merged;
                }
            }
            None => list.borrow_mut().push(item.clone()),
        }
        Ok(())
    }

    fn merge_dicts(
        &self,
        left: Dict,
        right: &Dict,
        merge: Merge,
        depth: Depth,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        if left.is_same(right) {
            return Ok(Value::Dict(left));
        }
        for entry in right.iter() {
            self.merge_entry(&left, entry, merge, depth, frame)?;
        }
        let Some(instance) = merged_instance(&left, right) else { return Ok(Value::Dict(left)) };
        match merge.kind {
            MergeKind::Union | MergeKind::Config => self.rebuild(&left, &instance, merge.site, frame),
            // An instance does not remember what a literal merged into it, so its next rebuild loses that.
            MergeKind::Literal if left.is_instance() => Ok(Value::Dict(left)),
            MergeKind::Literal => {
                let mut entries = left.into_entries();
                entries.instance = Some(Rc::new(instance));
                Ok(entries.into())
            }
        }
    }

    /// Merges one entry into a dict, as the entry's operator says.
    #[inline]
    pub fn merge_entry(
        &self,
        dict: &Dict,
        entry: Entry,
        merge: Merge,
        depth: Depth,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let position = dict.position(&entry.key);
        if position.is_none() && entry.edit.index().is_none() {
            dict.push(entry);
            return Ok(());
        }
        let position = position.unwrap_or_else(|| {
            dict.push(Entry { key: entry.key.clone(), value: Value::Undefined, edit: entry.edit });
            dict.len() - 1
        });
        self.merge_entry_at(dict, position, entry, merge, depth, frame)
    }

    /// Like `merge_entry`, for a key that is known to be at `position`.
    pub fn merge_entry_at(
        &self,
        dict: &Dict,
        position: usize,
        entry: Entry,
        merge: Merge,
        depth: Depth,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Entry { key, value, edit } = entry;
        let old = || dict.entry_at(position).value.clone();
        let is_ignored = edit == Edit::DECODED_NULL
            && !matches!(old(), Value::None | Value::Undefined)
            && self.meet(Switch::IgnoredNull, merge.site);
        let edit = if is_ignored { Edit::MERGE } else { edit };
        if edit == Edit::COPIED && dict.entry_at(position).edit.operator() != Operator::Merge {
            self.meet(Switch::SharedAssignment, merge.site);
        }
        if merge.kind != MergeKind::Union && (edit.operator() == Operator::Append || edit.index().is_some()) {
            self.note_mutation(&old(), merge.site);
        }
        let merged = match (edit.operator(), edit.index()) {
            (Operator::Replace, None) => value,
            (Operator::Merge, None) => {
                let old = old();
                merge.require_mergeable(&format_args!("'{key}'"), &old, &value, depth)?;
                self.merge(old, &value, merge, depth, frame).map_err(|error| under(error, &key))?
            }
            (Operator::Append, index) => append(&key, old(), &value, index)?,
            (_, Some(index)) => {
                let Value::List(list) = old() else {
                    return Err(not_a_list(&key, "to take an index", &old()));
                };
                let item = access::position(index.into(), list.len(), "list")?;
                match edit.operator() {
                    Operator::Merge => {
                        merge.require_mergeable(
                            &format_args!("'{key}[{index}]'"),
                            &list.get(item).unwrap_or_default(),
                            &value,
                            depth,
                        )?;
                        self.merge_item(&list, item, &value, merge, depth, frame)?;
                    }
                    _ if value.is_undefined() => _ = list.borrow_mut().remove(item),
                    _ => list.borrow_mut()[item] = value,
                }
                Value::List(list)
            }
        };
        dict.rewrite(position, merged, edit);
        Ok(())
    }
}

/// Returns the instance metadata of a merge, if either side is an instance. The left side's schema wins.
fn merged_instance(merged: &Dict, right: &Dict) -> Option<Instance> {
    let keys = |dict: &Dict| dict.iter().map(|entry| entry.key).collect::<Vec<_>>();
    let (base, added, arguments) = match (merged.instance(), right.instance()) {
        (None, None) => return None,
        (Some(left), None) => (left.clone(), keys(right), left.arguments.clone()),
        (Some(left), Some(right)) => (left, right.configured.clone(), right.arguments.clone()),
        (None, Some(right)) => (right.clone(), keys(merged), right.arguments.clone()),
    };
    let mut instance = Instance { arguments, ..Instance::clone(&base) };
    instance.configure(added);
    Some(instance)
}

/// Whether merging `given` into `default` by position could leave any of the default.
fn merge_keeps_default(default: &List, given: &List) -> bool {
    default.len() > given.len()
        || given.iter().take(default.len()).any(|item| item.is_collection() || item.is_nullish())
}

fn append(key: &Key, old: Value, items: &Value, index: Option<i32>) -> Result<Value> {
    let list = match old {
        Value::None | Value::Undefined => List::default(),
        Value::List(list) => list,
        other => return Err(not_a_list(key, "for += to add to", &other)),
    };
    let Value::List(items) = items else { return Err(not_a_list(key, "after +=", items)) };
    if !list.is_same(items) {
        match index {
            Some(index) if index as usize != list.len() => {
                let position = access::position(index.into(), list.len(), "list")?;
                list.borrow_mut().splice(position..position, items.iter());
            }
            _ => list.extend(items),
        }
    }
    Ok(Value::List(list))
}

/// Whether `:` may merge the two. Dicts always may: their own entries decide.
fn are_mergeable(left: &Value, right: &Value, depth: Depth) -> Result<bool> {
    match (left, right) {
        (Value::None | Value::Undefined, _) | (_, Value::None | Value::Undefined) => Ok(true),
        (Value::Dict(_), Value::Dict(_)) => Ok(true),
        (Value::Quantity(left), Value::Quantity(right)) => Ok(Rc::ptr_eq(left, right)),
        (Value::List(left), Value::List(right)) => {
            let depth = depth.deeper()?;
            let mut outcomes =
                left.iter().zip(right.iter()).map(|(left, right)| are_mergeable(&left, &right, depth));
            Ok(left.len() == right.len()
                && outcomes.find(|outcome| *outcome != Ok(true)).unwrap_or(Ok(true))?)
        }
        _ => left.equals(right),
    }
}

/// Names the values' types only, since the values may be secrets from the request.
fn conflict(subject: &dyn Display, left: &Value, right: &Value) -> Diagnostic {
    let describe = |value: &Value| match value {
        Value::List(list) => format!("a list of length {}", list.len()),
        other => format!("a value of type {}", other.type_name()),
    };
    Diagnostic::evaluation(format!(
        "conflicting values for {subject}: {}, and then {}",
        describe(left),
        describe(right)
    ))
    .with_note("':' merges only equal values; write '=' to replace the earlier one")
}

/// Extends the path into the value that a conflict names.
#[cold]
fn under(mut error: Diagnostic, key: &Key) -> Diagnostic {
    const START: &str = "conflicting values for '";
    if error.place.is_none() && error.message.starts_with(START) {
        error.message.insert_str(START.len(), &format!("{key}."));
    }
    error
}

fn not_a_list(key: &Key, purpose: &str, found: &Value) -> Diagnostic {
    Diagnostic::evaluation(format!("expected a list {purpose} at '{key}', found {}", found.type_name()))
}
