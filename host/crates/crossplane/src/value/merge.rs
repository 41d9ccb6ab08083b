//! The two ways in which function-kcl lays one value over another.

use super::{Entries, Map, Value};
use crate::decode::Mistake;

/// Where both sides are maps they are merged. Anywhere else the update wins, even if it is null or empty.
pub(crate) fn deep_merge<'a>(into: &mut Map<'a>, update: Map<'a>) {
    let entries = into.entries_mut();
    for (key, new) in update.into_entries() {
        match (entries.entry(key).or_default(), new) {
            (Value::Map(old), Value::Map(new)) => deep_merge(old, new),
            (old, new) => *old = new,
        }
    }
}

/// Writes each scalar or null of the update at its path, making maps and lists on the way.
///
/// So lists merge by index, and an empty map or list changes nothing. A path may not lead through a
/// value of another shape.
pub(crate) fn set_leaves<'a>(into: &mut Map<'a>, update: Map<'a>) -> Result<(), Mistake> {
    set_entries(into.entries_mut(), update)
}

fn set_entries<'a>(entries: &mut Entries<'a>, update: Map<'a>) -> Result<(), Mistake> {
    for (key, new) in update.into_entries() {
        let value = set(entries.remove(key), new).map_err(|mistake| mistake.under_key(key))?;
        entries.extend(value.map(|value| (key, value)));
    }
    Ok(())
}

fn set_items<'a>(items: &mut Vec<Value<'a>>, update: Vec<Value<'a>>) -> Result<(), Mistake> {
    for (index, new) in update.into_iter().enumerate() {
        // In a list, unlike a map, null is a vacant place.
        let old = items.get_mut(index).map(std::mem::take).filter(|old| !old.is_null());
        if let Some(value) = set(old, new).map_err(|mistake| mistake.under_index(index))? {
            items.resize_with(items.len().max(index + 1), Value::default);
            items[index] = value;
        }
    }
    Ok(())
}

/// `None` is a vacant place, which stays vacant unless a leaf is written in it or beneath it.
fn set<'a>(old: Option<Value<'a>>, new: Value<'a>) -> Result<Option<Value<'a>>, Mistake> {
    Ok(match (old, new) {
        (_, new) if new.is_leaf() => Some(new),
        (Some(Value::Map(mut old)), Value::Map(new)) => {
            set_leaves(&mut old, new)?;
            Some(Value::Map(old))
        }
        (Some(Value::List(old)), Value::List(new)) => {
            let mut items = old.into_items();
            set_items(&mut items, new.into_items())?;
            Some(Value::List(items.into()))
        }
        (None, Value::Map(new)) => {
            let mut entries = Entries::new();
            set_entries(&mut entries, new)?;
            (!entries.is_empty()).then(|| Value::Map(entries.into()))
        }
        (None, Value::List(new)) => {
            let mut items = Vec::new();
            set_items(&mut items, new.into_items())?;
            (!items.is_empty()).then(|| Value::List(items.into()))
        }
        (old, new) => match set(None, new)? {
            None => old,
            Some(Value::List(_)) => return Err(Mistake::new("not an array")),
            Some(_) => return Err(Mistake::new("not an object")),
        },
    })
}
