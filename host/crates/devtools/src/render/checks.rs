//! Refuses what a cluster would refuse: a missing kind, an invalid name, or a field that breaks a schema.

use anyhow::{Context, Result, ensure};
use fkw_crossplane::proto::SchemaSelector;
use serde_json::Value as Json;

use super::{Inputs, defaults};
use crate::manifest::{Object, decode};
use crate::pipeline::Outcome;
use crate::validate::{Violation, violations};

const MAX_SHOWN: usize = 20;
const MAX_NAME_LENGTH: usize = 253;

pub(super) fn xr(inputs: &Inputs, xr: &Object) -> Result<()> {
    let describe = |violation: &Violation| {
        let path: Vec<_> = violation.path.iter().map(String::as_str).collect();
        format!("{}: {xr}: {violation}", xr.place(&path))
    };
    report(check(inputs, xr.to_json())?.iter().map(describe).collect())
}

/// `documents` are the XR or the Operation, and then the resources in the order of their names.
pub(super) fn output(inputs: &Inputs, outcome: &Outcome, documents: &[Json]) -> Result<()> {
    let place = inputs.subject.pipeline_owner().place(&["spec", "pipeline"]);
    let mut errors = Vec::new();
    if let (Some(_), Some(desired)) = (&inputs.state.xr, &outcome.desired.composite) {
        let mut patch = documents[0].clone();
        patch["status"] = decode(desired.body())?["status"].take();
        let found = check(inputs, patch)?;
        let in_status =
            found.iter().filter(|it| it.path.first().is_some_and(|key| key == "status") && !it.is_missing);
        errors.extend(in_status.map(|violation| format!("{place}: the desired XR: {violation}")));
    }
    for (name, document) in outcome.desired.resources.keys().zip(&documents[1..]) {
        // An Operation patches what exists, and an observed resource may have fields from elsewhere.
        let is_patch = inputs.state.xr.is_none() || inputs.state.observed.contains_key(name);
        let found = check(inputs, document.clone())?;
        let found = found.iter().filter(|it| !(is_patch && it.is_missing)).map(ToString::to_string);
        let causes = identity_fault(document).into_iter().chain(found);
        errors.extend(causes.map(|cause| format!("{place}: desired resource {name:?}: {cause}")));
    }
    report(errors)
}

/// Returns nothing if no schema for the object's type is at hand.
fn check(inputs: &Inputs, mut object: Json) -> Result<Vec<Violation>> {
    let text = |field: &str| object[field].as_str().unwrap_or_default().to_owned();
    let wanted = SchemaSelector { api_version: text("apiVersion"), kind: text("kind") };
    let defined =
        inputs.definitions.iter().find(|it| it.kind == wanted.kind && it.api_version() == wanted.api_version);
    let (schema, origin) = match defined {
        Some(definition) => (definition.schema.clone(), definition.place.to_string()),
        None => match inputs.state.schemas.json(&wanted)? {
            Some(schema) => (schema, format!("--required-schemas: {}", wanted.kind)),
            None => return Ok(Vec::new()),
        },
    };
    defaults::fill(&mut object, &schema);
    violations(&schema, object).context(origin)
}

fn identity_fault(document: &Json) -> Option<String> {
    if document["kind"].as_str().is_none_or(str::is_empty) {
        return Some("it has no kind".into());
    }
    let name = match &document["metadata"]["name"] {
        Json::Null => return None,
        Json::String(name) => name,
        other => return Some(format!("metadata.name must be a string, but is {other}")),
    };
    let is_rbac =
        document["apiVersion"].as_str().is_some_and(|it| it.starts_with("rbac.authorization.k8s.io/"));
    let is_valid =
        name.is_empty() || is_subdomain(&if is_rbac { name.replace(':', "") } else { name.clone() });
    (!is_valid).then(|| format!("metadata.name {name:?} is not valid; use up to {MAX_NAME_LENGTH} lower-case letters, digits, - and ., with a letter or digit at each end"))
}

/// By RFC 1123, as Kubernetes applies it.
fn is_subdomain(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_label)
}

fn report(mut errors: Vec<String>) -> Result<()> {
    if errors.len() > MAX_SHOWN {
        let more = errors.split_off(MAX_SHOWN).len();
        errors.push(format!("and {more} more"));
    }
    ensure!(errors.is_empty(), "{}", errors.join("\n  "));
    Ok(())
}
