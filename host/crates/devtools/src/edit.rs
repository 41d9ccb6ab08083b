//! Sets and names fields deep in a document.

use serde_json::{Value as Json, json};

/// As in Kubernetes' own types, an empty string is no field at all.
pub fn set(json: &mut Json, path: &[&str], text: &str) {
    let Some((key, parents)) = path.split_last() else { return };
    if !text.is_empty() {
        *slot(json, path) = text.into();
    } else if let Json::Object(parent) = slot(json, parents) {
        parent.remove(*key);
    }
}

/// The place at a path of keys. Whatever is in the way becomes a map.
pub fn slot<'a>(json: &'a mut Json, path: &[&str]) -> &'a mut Json {
    path.iter().fold(json, |parent, key| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[key]
    })
}

/// Merges maps recursively. Any other value is replaced.
pub fn merge(into: &mut Json, update: Json) {
    match (into, update) {
        (Json::Object(into), Json::Object(update)) => {
            update.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Json::Null), value));
        }
        (into, update) => *into = update,
    }
}

/// Formats a path as `spec.ports[0].name`.
pub fn path_text(path: &[String]) -> String {
    let step = |key: &String| match key.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) if key.contains(['.', '/', ' ']) => format!("[{key:?}]"),
        Err(_) => format!(".{key}"),
    };
    path.iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
}
