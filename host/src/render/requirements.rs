//! Finds the resources that a step asks for, among those in the user's files.

use std::collections::BTreeMap;

use fkw_crossplane::proto::resource_selector::Match;
use fkw_crossplane::proto::{MatchLabels, Resource, ResourceSelector, Resources};
use serde::Deserialize;

use super::files::Object;

/// A requirement that is declared on a step of the Composition.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    requirement_name: String,
    api_version: String,
    kind: String,
    namespace: Option<String>,
    name: Option<String>,
    #[serde(default)]
    match_labels: BTreeMap<String, String>,
}

impl Selector {
    pub fn into_entry(self) -> (String, ResourceSelector) {
        let Self { requirement_name, api_version, kind, namespace, name, match_labels: labels } = self;
        let how = name.map_or(Match::MatchLabels(MatchLabels { labels }), Match::MatchName);
        (requirement_name, ResourceSelector { api_version, kind, namespace, r#match: Some(how) })
    }
}

/// Each group is in the order of names, and may be empty.
pub fn fetch(
    selectors: &BTreeMap<String, ResourceSelector>,
    objects: &[Object],
) -> BTreeMap<String, Resources> {
    let group = |selector| {
        let mut found: Vec<_> = objects.iter().filter(|object| selects(selector, object)).collect();
        found.sort_by_key(|object| object.metadata("name"));
        let items =
            found.iter().map(|object| Resource { resource: Some(object.encode()), ..Default::default() });
        Resources { items: items.collect() }
    };
    selectors.iter().map(|(key, selector)| (key.clone(), group(selector))).collect()
}

fn selects(selector: &ResourceSelector, object: &Object) -> bool {
    let has_label = |(key, value): (&String, &String)| {
        object.0.get("metadata").is_some_and(|metadata| metadata["labels"][key] == **value)
    };
    object.text(&["apiVersion"]) == selector.api_version
        && object.kind() == selector.kind
        && selector.namespace.as_ref().is_none_or(|namespace| object.metadata("namespace") == namespace)
        && match &selector.r#match {
            Some(Match::MatchName(name)) => object.metadata("name") == name,
            Some(Match::MatchLabels(wanted)) => wanted.labels.iter().all(has_label),
            None => true,
        }
}
