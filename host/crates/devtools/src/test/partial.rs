//! Expectations that name only some fields: maps are subsets, and lists match item by item.

use anyhow::{Result, ensure};
use serde_json::Value as Json;

use crate::edit::path_text;
use crate::manifest::Object;
use crate::pipeline::RESOURCE_NAME;

const IDENTITY: [&str; 3] = ["/apiVersion", "/kind", "/metadata/name"];

/// Each expectation must match some document.
pub fn check_any(expected: &[Object], rendered: &[Json]) -> Result<()> {
    check(expected, |expected| {
        let has = |document: &Json, field| {
            expected.pointer(field).is_none_or(|it| document.pointer(field) == Some(it))
        };
        let candidates = rendered
            .iter()
            .filter(|it| IDENTITY.iter().all(|field| has(it, field)) && has_annotations(expected, it));
        candidates.min_by_key(|document| mismatches(expected, document).len())
    })
}

/// As in a CompositionTest, each expectation must match the first document with its type, name and annotations.
pub fn check_first(expected: &[Object], rendered: &[Json]) -> Result<()> {
    let identity = |document: &Json| {
        IDENTITY.map(|field| document.pointer(field).and_then(Json::as_str).unwrap_or_default().to_owned())
    };
    check(expected, |expected| {
        rendered.iter().find(|it| identity(it) == identity(expected) && has_annotations(expected, it))
    })
}

fn check<'a>(expected: &[Object], choose: impl Fn(&Json) -> Option<&'a Json>) -> Result<()> {
    let mut errors = Vec::new();
    for object in expected {
        let (json, name) = (object.to_json(), object.text(&["metadata", "annotations", RESOURCE_NAME]));
        let label = if name.is_empty() { object.to_string() } else { format!("{} {name:?}", object.kind()) };
        let Some(document) = choose(&json) else {
            errors.push(format!(
                "{}: {label}: no rendered document has this type, name and annotations",
                object.place(&[])
            ));
            continue;
        };
        for (path, cause) in mismatches(&json, document) {
            let place = object.place(&path.iter().map(String::as_str).collect::<Vec<_>>());
            errors.push(format!("{place}: {label}: {}: {cause}", path_text(&path)));
        }
    }
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(())
}

fn has_annotations(expected: &Json, document: &Json) -> bool {
    let mut wanted = expected["metadata"]["annotations"].as_object().into_iter().flatten();
    wanted.all(|(key, value)| document["metadata"]["annotations"][key] == *value)
}

/// Returns the path and the cause of each difference. An expected null matches a field that is absent.
fn mismatches(expected: &Json, found: &Json) -> Vec<(Vec<String>, String)> {
    let children: Vec<_> = match (expected, found) {
        (Json::Object(fields), Json::Object(_)) => {
            fields.iter().map(|(key, it)| (key.clone(), it, &found[key])).collect()
        }
        (Json::Array(wanted), Json::Array(items)) if wanted.len() == items.len() => wanted
            .iter()
            .zip(items)
            .enumerate()
            .map(|(index, (it, item))| (index.to_string(), it, item))
            .collect(),
        (Json::Number(a), Json::Number(b)) if a.as_f64() == b.as_f64() => return Vec::new(),
        _ if expected == found => return Vec::new(),
        (_, Json::Null) => return vec![(Vec::new(), format!("expected {expected}, but it is missing"))],
        _ => return vec![(Vec::new(), format!("expected {expected}, but found {found}"))],
    };
    let beneath = |(key, expected, found): (String, _, _)| {
        mismatches(expected, found)
            .into_iter()
            .map(move |(path, cause)| ([vec![key.clone()], path].concat(), cause))
    };
    children.into_iter().flat_map(beneath).collect()
}
