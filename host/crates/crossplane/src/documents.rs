//! From a program's output to the documents that it stands for.

use crate::decode::closest;
use crate::value::{List, Map, Value};
use crate::{Notice, Target};

/// The keys that matter in an output that has `items`. The evaluator may leave out the others.
pub const FOCUS: [&str; 2] = ["items", "kind"];

/// What KRM tools add to a document while they work on it.
const BOOKKEEPING: [&str; 3] = [
    "config.kubernetes.io/index",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/seqindent",
];

pub(crate) struct Document<'a> {
    /// Its place in `items`.
    pub index: usize,
    pub body: Map<'a>,
}

/// `output` is a `ListValue` from the guest, and may be anything.
pub(crate) fn read<'a>(
    output: &'a [u8],
    target: Target,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Document<'a>>, String> {
    let list = List::parse(output).map_err(|fault| format!("cannot read the program's output: {fault}"))?;
    let makes_resources = matches!(target, Target::Default | Target::Resources);
    let mut stream = list.into_items();
    match stream.as_slice() {
        [Value::Map(only)] if is_list_document(only) => stream = items_of(only)?,
        _ => stream.retain(|document| !document.is_null()),
    }
    match stream.as_slice() {
        [Value::Map(only)] if only.get("items").is_some() => stream = items_of(only)?,
        [Value::Map(only)] if makes_resources && only.get("kind").is_none() => {
            let near_miss = closest("items", only.clone().into_entries().into_keys()).map(str::to_owned);
            notices.push(Notice::MissingItems { near_miss })
        }
        [] | [_] => {}
        _ => stream.retain(|document| !is_kcl_run(document)),
    }
    let numbered = stream.into_iter().enumerate().filter(|(_, document)| !document.is_null());
    numbered
        .map(|(index, document)| match tidy(document) {
            Ok(body) => Ok(Document { index, body }),
            Err(why) => Err(format!("{why}, in items[{index}]")),
        })
        .collect()
}

fn is_list_document(document: &Map<'_>) -> bool {
    matches!(document.text(&["kind"]), "List" | "ResourceList")
        && (document.get("items").is_some() || document.get("functionConfig").is_some())
}

fn is_kcl_run(document: &Value<'_>) -> bool {
    let Value::Map(map) = document else { return false };
    map.text(&["kind"]) == "KCLRun" && map.text(&["apiVersion"]) == "krm.kcl.dev/v1alpha1"
}

fn items_of<'a>(document: &Map<'a>) -> Result<Vec<Value<'a>>, String> {
    match document.get("items").unwrap_or_default() {
        Value::Null => Ok(Vec::new()),
        Value::List(items) => Ok(items.into_items()),
        other => Err(wrong_kind("SequenceNode", &other, "items")),
    }
}

/// Drops the bookkeeping annotations, then `annotations` if it is empty, then `metadata` if it is.
fn tidy(document: Value<'_>) -> Result<Map<'_>, String> {
    let Value::Map(mut document) = document else {
        return Err(wrong_kind("MappingNode", &document, "a document"));
    };
    let Some(metadata) = document.get("metadata") else { return Ok(document) };
    let mut metadata = map_or_null(metadata, "metadata")?;
    let mut changed = false;
    if let Some(annotations) = metadata.get("annotations") {
        let mut annotations = map_or_null(annotations, "metadata.annotations")?;
        for key in BOOKKEEPING {
            if annotations.get(key).is_some() {
                changed = annotations.entries_mut().remove(key).is_some();
            }
        }
        changed = put_back(&mut metadata, "annotations", annotations, changed);
    }
    put_back(&mut document, "metadata", metadata, changed);
    Ok(document)
}

/// Removes the child if it is empty. Says whether the parent changed: if not, it is still encoded.
fn put_back<'a>(parent: &mut Map<'a>, key: &'a str, child: Map<'a>, changed: bool) -> bool {
    if child.is_empty() {
        parent.entries_mut().remove(key);
    } else if changed {
        parent.entries_mut().insert(key, Value::Map(child));
    } else {
        return false;
    }
    true
}

fn map_or_null<'a>(value: Value<'a>, place: &str) -> Result<Map<'a>, String> {
    match value {
        Value::Null => Ok(Map::default()),
        Value::Map(map) => Ok(map),
        other => Err(wrong_kind("MappingNode", &other, place)),
    }
}

/// It starts with function-kcl's words, which people search for, and then says what they mean.
fn wrong_kind(expected: &str, found: &Value<'_>, place: &str) -> String {
    let node = match found {
        Value::Map(_) => "MappingNode",
        Value::List(_) => "SequenceNode",
        _ => "ScalarNode",
    };
    format!("wrong node kind: expected {expected} but got {node}: {place} is {}", found.describe())
}
