//! Finds the resources and schemas that a step asks for, among those in the user's files.

use anyhow::Result;
use fkw_crossplane::proto::resource_selector::Match;
use fkw_crossplane::proto::{
    MatchLabels, Requirements, ResourceSelector, Resources, RunFunctionRequest, SchemaSelector,
};

use super::{ClusterState, resource};
use crate::manifest::Object;

/// Returns the requirements that a step declares.
pub(super) fn declared(step: &Object) -> Result<Requirements> {
    let text = |entry: &Object, field| entry.required_text(&[field]).map(str::to_owned);
    let mut requirements = Requirements::default();
    for entry in step.list(&["requirements", "requiredResources"])? {
        let labels = MatchLabels { labels: entry.parse(&["matchLabels"])? };
        let name: Option<String> = entry.parse(&["name"])?;
        let selector = ResourceSelector {
            api_version: text(&entry, "apiVersion")?,
            kind: text(&entry, "kind")?,
            namespace: entry.parse(&["namespace"])?,
            r#match: Some(name.map_or(Match::MatchLabels(labels), Match::MatchName)),
        };
        requirements.resources.insert(text(&entry, "requirementName")?, selector);
    }
    for entry in step.list(&["requirements", "requiredSchemas"])? {
        let selector =
            SchemaSelector { api_version: text(&entry, "apiVersion")?, kind: text(&entry, "kind")? };
        requirements.schemas.insert(text(&entry, "requirementName")?, selector);
    }
    Ok(requirements)
}

/// Replaces what a request holds by what is wanted now. Of two with one name, the later wins.
pub(super) fn supply(
    request: &mut RunFunctionRequest,
    wanted: [&Requirements; 2],
    state: &ClusterState,
) -> Result<()> {
    let fetch = |(name, selector): (&String, _)| (name.clone(), find(selector, &state.required));
    request.extra_resources = wanted.iter().flat_map(|it| &it.extra_resources).map(fetch).collect();
    request.required_resources = wanted.iter().flat_map(|it| &it.resources).map(fetch).collect();
    request.required_schemas.clear();
    for (name, selector) in wanted.iter().flat_map(|it| &it.schemas) {
        request.required_schemas.insert(name.clone(), state.schemas.find(selector)?);
    }
    Ok(())
}

/// Returns the matches sorted by `namespace/name`, as Crossplane does.
fn find(selector: &ResourceSelector, objects: &[Object]) -> Resources {
    let mut found: Vec<_> = objects.iter().filter(|object| selects(selector, object)).collect();
    found
        .sort_by_cached_key(|object| format!("{}/{}", object.metadata("namespace"), object.metadata("name")));
    if let Some(Match::MatchName(_)) = selector.r#match {
        found.sort_by_key(|object| object.metadata("namespace") != selector.namespace());
        found.truncate(1);
    }
    Resources { items: found.into_iter().map(resource).collect() }
}

/// Only labels match across namespaces. An object with no namespace is cluster-scoped, or could be applied to any.
fn selects(selector: &ResourceSelector, object: &Object) -> bool {
    let has_label = |(key, value): (&String, &String)| {
        object.get(&["metadata", "labels", key]).is_some_and(|label| label == value)
    };
    let (wanted, namespace) = (selector.namespace(), object.metadata("namespace"));
    let is_by_name = matches!(selector.r#match, Some(Match::MatchName(_)));
    object.api_version() == selector.api_version
        && object.kind() == selector.kind
        && (wanted == namespace || (wanted.is_empty() && !is_by_name) || namespace.is_empty())
        && match &selector.r#match {
            Some(Match::MatchName(name)) => object.metadata("name") == name,
            Some(Match::MatchLabels(wanted)) => wanted.labels.iter().all(has_label),
            None => true,
        }
}
