//! How rendered documents differ from the expected ones. Layout, comments and order do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value as Json;
use similar::TextDiff;

use crate::manifest::yaml;
use crate::pipeline::RESOURCE_NAME;

const CONTEXT_LINES: usize = 3;
/// After this long, a coarser diff will do.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A unified diff for each document that differs, in which `-` is expected and `+` is rendered.
pub fn between(expected: &[Json], rendered: &[Json]) -> Result<Option<String>> {
    let (expected, rendered) = (by_name(expected), by_name(rendered));
    let mut text = String::new();
    for key in expected.keys().chain(rendered.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (expected.get(key), rendered.get(key));
        let change = match (old, new) {
            _ if old == new => continue,
            (_, None) => "is expected, but was not rendered",
            (None, _) => "was rendered, but is not expected",
            _ => "differs",
        };
        text += &format!("{} {change}\n", key.0);
        let yaml = |document: Option<&&Json>| document.map_or(Ok(String::new()), |document| yaml(document));
        let (old, new) = (yaml(old)?, yaml(new)?);
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new);
        for (index, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
            text += if index > 0 { "  ...\n" } else { "" };
            let lines = group.iter().flat_map(|operation| diff.iter_changes(operation));
            text.extend(lines.map(|line| format!("{} {line}", line.tag())));
        }
    }
    Ok(Some(text).filter(|text| !text.is_empty()))
}

/// Documents of one name, such as a step's Results, are told apart by their order.
fn by_name(documents: &[Json]) -> BTreeMap<(String, usize), &Json> {
    let mut counts = BTreeMap::new();
    let key = |document| {
        let name = name(document);
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        (name, *count)
    };
    documents.iter().map(key).zip(documents).collect()
}

fn name(document: &Json) -> String {
    let (kind, metadata) = (document["kind"].as_str().unwrap_or("a document"), &document["metadata"]);
    match metadata["annotations"][RESOURCE_NAME].as_str() {
        Some(name) => format!("{kind} {name:?}"),
        None => {
            let parts = [&metadata["namespace"], &metadata["name"]].into_iter().filter_map(Json::as_str);
            [kind].into_iter().chain(parts).collect::<Vec<_>>().join("/")
        }
    }
}
