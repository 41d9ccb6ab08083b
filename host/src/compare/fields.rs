//! The fields in which two values differ.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value as Json;

const ABSENT: &str = "(absent)";
const HIDDEN: &str = "(secret)";
/// Of a long value, this many characters are shown, starting a little before the first that differs.
const SHOWN: usize = 100;
const LEAD: usize = 30;

/// Each value is JSON text, or `None` if the field is absent.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    path: String,
    before: Option<String>,
    after: Option<String>,
}

/// Lists are compared index by index.
pub fn changes(before: &Json, after: &Json) -> Vec<Change> {
    let mut changes = Vec::new();
    walk("", Some(before), Some(after), &mut changes);
    changes
}

fn walk(path: &str, before: Option<&Json>, after: Option<&Json>, changes: &mut Vec<Change>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Json::Object(before)), Some(Json::Object(after))) => {
            for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                walk(&under(path, key), before.get(key), after.get(key), changes);
            }
        }
        (Some(Json::Array(before)), Some(Json::Array(after))) => {
            for index in 0..before.len().max(after.len()) {
                walk(&format!("{path}[{index}]"), before.get(index), after.get(index), changes);
            }
        }
        _ => changes.push(Change {
            path: path.to_owned(),
            before: before.map(Json::to_string),
            after: after.map(Json::to_string),
        }),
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

impl Change {
    pub fn hidden(self) -> Self {
        let hide = |value: Option<String>| value.map(|_| HIDDEN.to_owned());
        Self { before: hide(self.before), after: hide(self.after), ..self }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = [&self.before, &self.after].map(|value| value.as_deref().unwrap_or(ABSENT));
        let shared = before.chars().zip(after.chars()).take_while(|(one, other)| one == other).count();
        let is_long = [before, after].iter().any(|text| text.chars().nth(SHOWN).is_some());
        let start = if is_long { shared.saturating_sub(LEAD) } else { 0 };
        write!(formatter, "{}: {} -> {}", self.path, excerpt(before, start), excerpt(after, start))
    }
}

fn excerpt(text: &str, start: usize) -> String {
    let mut characters = text.chars().skip(start);
    let shown: String = characters.by_ref().take(SHOWN).collect();
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{shown}{}", dots(start > 0), dots(characters.next().is_some()))
}
