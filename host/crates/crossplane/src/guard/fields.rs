//! Finds a field that is observed as an older release renders it, and that the default renders otherwise.
//!
//! A field that only the default renders does not count. Its absence shows nothing: the field may be new in
//! the program, or pruned by the API server.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::field_path::FieldPath;
use crate::proto::Resource;
use crate::value::{Entries, Map, Value};

pub(super) fn of_xr(observed: &Resource, default: &Resource, older: &Resource) -> Option<FieldPath> {
    let [observed, default, older] = parse(observed, default, older)?;
    in_map(observed, default, older)
}

pub(super) fn of_composed(observed: &Resource, default: &Resource, older: &Resource) -> Option<FieldPath> {
    let [mut observed, default, mut older] = parse(observed, default, older)?;
    // Crossplane does not apply a composed resource's status.
    older.set("status", None);
    // The API server moves a Secret's `stringData` into its `data`.
    let texts = secret_texts(&observed);
    if !texts.is_empty() {
        let texts: Entries<'_> = texts.iter().map(|(key, text)| (*key, Value::String(text))).collect();
        observed.set("stringData", Some(Value::Map(texts.into())));
    }
    in_map(observed, default, older)
}

/// Returns `None` if the two renderings are the same, or if one of the three is malformed.
fn parse<'a>(observed: &'a Resource, default: &'a Resource, older: &'a Resource) -> Option<[Map<'a>; 3]> {
    let parse = |resource: &'a Resource| Map::parse(resource.body()).ok();
    (default.body() != older.body()).then_some(())?;
    Some([parse(observed)?, parse(default)?, parse(older)?])
}

/// The decoded `data` of a Secret. Any other kind has none.
fn secret_texts<'a>(object: &Map<'a>) -> Vec<(&'a str, String)> {
    let ("Secret", Some(Value::Map(data))) = (object.text(&["kind"]), object.get("data")) else {
        return Vec::new();
    };
    let decode = |(key, value)| match value {
        Value::String(text) => Some((key, String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()?)),
        _ => None,
    };
    data.into_entries().into_iter().filter_map(decode).collect()
}

fn in_map(observed: Map<'_>, default: Map<'_>, older: Map<'_>) -> Option<FieldPath> {
    let (mut observed, mut default) = (observed.into_entries(), default.into_entries());
    older.into_entries().into_iter().find_map(|(key, older)| {
        let path = in_value(observed.remove(key)?, default.remove(key).unwrap_or_default(), older)?;
        Some(path.under_key(key))
    })
}

fn in_value(observed: Value<'_>, default: Value<'_>, older: Value<'_>) -> Option<FieldPath> {
    match (observed, default, older) {
        (.., Value::Null) => None,
        (Value::Map(observed), Value::Map(default), Value::Map(older)) => in_map(observed, default, older),
        // The map is dropped, so one field of it that is observed is enough.
        (Value::Map(observed), _, Value::Map(older)) if !older.is_empty() => {
            in_map(observed, Map::default(), older)
        }
        (Value::List(observed), Value::List(default), Value::List(older)) => {
            let (observed, default, older) =
                (observed.into_items(), default.into_items(), older.into_items());
            if default.len() != older.len() {
                return all_hold(observed, older).then(FieldPath::default);
            }
            let items = observed.into_iter().zip(default).zip(older);
            items.enumerate().find_map(|(index, ((observed, default), older))| {
                Some(in_value(observed, default, older)?.under_index(index))
            })
        }
        (observed, default, older) => {
            (holds(observed, older.clone()) && !holds(default, older)).then(FieldPath::default)
        }
    }
}

/// Whether the value is what was rendered, apart from the fields that the API server or a provider has added.
fn holds(value: Value<'_>, rendered: Value<'_>) -> bool {
    match (value, rendered) {
        (_, Value::Null) => true,
        (Value::Bool(one), Value::Bool(other)) => one == other,
        (Value::Number(one), Value::Number(other)) => one == other,
        (Value::String(one), Value::String(other)) => one == other,
        (Value::List(items), Value::List(rendered)) => all_hold(items.into_items(), rendered.into_items()),
        (Value::Map(map), Value::Map(rendered)) => {
            let mut entries = map.into_entries();
            let mut rendered = rendered.into_entries().into_iter();
            rendered.all(|(key, rendered)| holds(entries.remove(key).unwrap_or_default(), rendered))
        }
        _ => false,
    }
}

fn all_hold(items: Vec<Value<'_>>, rendered: Vec<Value<'_>>) -> bool {
    items.len() == rendered.len() && items.into_iter().zip(rendered).all(|(item, other)| holds(item, other))
}
