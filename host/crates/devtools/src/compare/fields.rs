//! The fields in which two values differ.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Map, Value as Json};

pub const CONNECTION_DETAILS: &str = "(connection details)";
const ABSENT: &str = "(absent)";
const HIDDEN: &str = "(secret)";
/// Of a long value, this many characters are shown, starting a little before the first that differs.
const SHOWN: usize = 100;
const LEAD: usize = 30;

/// Each value is JSON text, or a word in brackets.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    path: String,
    before: String,
    after: String,
}

/// Lists are compared index by index. No change holds a connection detail, or the data of a Secret at any depth.
pub fn changes(before: &Json, after: &Json) -> Vec<Change> {
    let mut changes = Vec::new();
    walk("", [Some(before), Some(after)], false, &mut changes);
    changes
}

fn walk(path: &str, pair: [Option<&Json>; 2], is_secret: bool, changes: &mut Vec<Change>) {
    match pair {
        [before, after] if before == after => {}
        [Some(Json::Object(before)), Some(Json::Object(after))] => {
            for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                let is_secret = is_secret || is_secret_field(before, key) || is_secret_field(after, key);
                walk(&under(path, key), [before.get(key), after.get(key)], is_secret, changes);
            }
        }
        [Some(Json::Array(before)), Some(Json::Array(after))] => {
            for index in 0..before.len().max(after.len()) {
                walk(&format!("{path}[{index}]"), [before.get(index), after.get(index)], is_secret, changes);
            }
        }
        _ => {
            let show =
                |json| if is_secret || holds_secret(json) { HIDDEN.to_owned() } else { json.to_string() };
            let [before, after] = pair.map(|side| side.map_or_else(|| ABSENT.to_owned(), show));
            changes.push(Change { path: path.to_owned(), before, after });
        }
    }
}

fn is_secret_field(parent: &Map<String, Json>, key: &str) -> bool {
    key == CONNECTION_DETAILS
        || (matches!(key, "data" | "stringData") && parent.get("kind").is_some_and(|kind| kind == "Secret"))
}

fn holds_secret(json: &Json) -> bool {
    match json {
        Json::Object(fields) => {
            fields.iter().any(|(key, it)| is_secret_field(fields, key) || holds_secret(it))
        }
        Json::Array(items) => items.iter().any(holds_secret),
        _ => false,
    }
}

fn under(path: &str, key: &str) -> String {
    let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-() ".contains(c));
    match path {
        _ if !is_word => format!("{path}[{key:?}]"),
        "" => key.to_owned(),
        _ => format!("{path}.{key}"),
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, before, after } = self;
        let shared = before.chars().zip(after.chars()).take_while(|(one, other)| one == other).count();
        let is_long = [before, after].iter().any(|text| text.chars().nth(SHOWN).is_some());
        let start = if is_long { shared.saturating_sub(LEAD) } else { 0 };
        write!(formatter, "{path}: {} -> {}", excerpt(before, start), excerpt(after, start))
    }
}

fn excerpt(text: &str, start: usize) -> String {
    let mut characters = text.chars().skip(start);
    let shown: String = characters.by_ref().take(SHOWN).collect();
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{shown}{}", dots(start > 0), dots(characters.next().is_some()))
}
