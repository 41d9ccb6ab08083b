//! Sets fields deep in a document.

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
