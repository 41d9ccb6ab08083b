//! `import json`.

use std::collections::HashMap;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_encoding::{Options, json};
use kcl_value::{Depth, Edit, Entries, Entry, Value};

use super::file::Files;
use crate::define::{Call, builtins};

builtins! {
    static FUNCTIONS with call;

    fn encode(
        data: &Value, sort_keys: bool, indent: Option<i64>, ignore_private: bool, ignore_none: bool
    ) -> "str" {
        json::encode(data, &options(call, sort_keys, indent, ignore_private, ignore_none))?
    }
    fn dump_to_file(
        data: &Value, filename: &str, sort_keys: bool, indent: Option<i64>, ignore_private: bool,
        ignore_none: bool
    ) -> "str" {
        let text = json::encode(data, &options(call, sort_keys, indent, ignore_private, ignore_none))?;
        Files::of(call).write(filename, text.as_bytes())?;
        Value::Undefined
    }
    fn decode(value: &str) -> "any" { decoded("JSON", value, json::decode)? }
    fn validate(value: &str) -> "bool" { json::decode(value).is_ok() }
    fn merge(src: &Value, patch: &Value) -> "any" { merge(src.clone().detached()?, patch, Depth::TOP)? }
}

fn options(
    call: Call<'_>,
    sort_keys: bool,
    indent: Option<i64>,
    ignore_private: bool,
    ignore_none: bool,
) -> Options {
    let indent = usize::try_from(indent.unwrap_or(0).max(0)).unwrap_or(usize::MAX);
    Options {
        sort_keys,
        indent,
        ignore_private,
        ignore_none,
        switches: call.switches(),
        ..Options::default()
    }
}

/// A file's byte-order mark can upset either parser, so after a failure it is left out.
pub(super) fn decoded<T>(format: &str, text: &str, decode: fn(&str) -> Result<T>) -> Result<T> {
    decode(text).or_else(|error| text.strip_prefix('\u{feff}').map_or(Err(error), decode)).map_err(|error| {
        Diagnostic::evaluation(format!("cannot decode the text as {format}: {error}"))
            .caught_as(&error.message)
    })
}

/// A merge patch, as in RFC 7396. `target` is this call's own copy.
fn merge(target: Value, patch: &Value, depth: Depth) -> Result<Value> {
    let Value::Dict(patch) = patch else { return patch.clone().detached() };
    let depth = depth.deeper()?;
    let mut old = match target {
        Value::Dict(target) => target.into_entries(),
        _ => Entries::default(),
    };
    let mut merged = Entries::with_capacity(old.len());
    merged.instance = old.instance.take();
    let mut entries: Vec<Entry> = old.into_iter().collect();
    let mut positions: HashMap<_, _> = entries.iter().map(|entry| entry.key.clone()).zip(0..).collect();
    for Entry { key, value: change, .. } in patch.iter() {
        match positions.remove(&key) {
            // The last key takes a deleted one's place, as in the official evaluator.
            Some(position) if change.is_nullish() => {
                entries.swap_remove(position);
                positions.extend(entries.get(position).map(|moved| (moved.key.clone(), position)));
            }
            Some(position) => {
                let value = &mut entries[position].value;
                *value = merge(std::mem::take(value), &change, depth)?;
            }
            None if change.is_nullish() => {}
            None => {
                entries.push(Entry { key, value: merge(Value::None, &change, depth)?, edit: Edit::UNWRITTEN })
            }
        }
    }
    entries.into_iter().for_each(|entry| merged.push(entry));
    Ok(merged.into())
}
