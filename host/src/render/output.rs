//! The documents that `render` prints: the desired state, with what Crossplane adds before it applies it.

use anyhow::{Context, Result};
use fkw_crossplane::proto::{Condition, Ready, State, Status};
use fkw_crossplane::value::{Map, Value, to_json};
use serde_json::{Value as Json, json};

use super::files::{Inputs, Object, RESOURCE_NAME};
use super::pipeline::Outcome;

const RENDER_API_VERSION: &str = "render.crossplane.io/v1beta1";
const COMPOSITE_LABEL: &str = "crossplane.io/composite";
const CLAIM_LABELS: [(&str, &str); 2] =
    [("crossplane.io/claim-name", "name"), ("crossplane.io/claim-namespace", "namespace")];
/// The time that `crossplane render` gives every condition, so that its output is repeatable.
const TRANSITION_TIME: &str = "2024-01-01T00:00:00Z";
const UNREADY_SHOWN: usize = 3;

/// The XR, and then the composed resources in the order of their names.
pub fn resources(inputs: &Inputs, outcome: &Outcome) -> Result<Vec<Json>> {
    let mut documents = vec![composite(&inputs.xr, outcome)?];
    for (name, resource) in &outcome.desired.resources {
        let mut document = decode(resource.body()).with_context(|| format!("desired resource {name:?}"))?;
        adopt(&mut document, name, inputs);
        documents.push(document);
    }
    Ok(documents)
}

pub fn results(outcome: &Outcome) -> impl Iterator<Item = Json> {
    outcome.results.iter().map(|(step, result)| {
        json!({
            "apiVersion": RENDER_API_VERSION,
            "kind": "Result",
            "step": step,
            "severity": result.severity().as_str_name(),
            "message": result.message,
        })
    })
}

pub fn context(outcome: &Outcome) -> Result<Json> {
    let fields = decode(&outcome.context).context("the context")?;
    Ok(json!({"apiVersion": RENDER_API_VERSION, "kind": "Context", "fields": fields}))
}

pub fn yaml_stream(documents: &[Json]) -> Result<String> {
    let yaml = |document| {
        let options = serde_saphyr::ser_options! { compact_list_indent: true, folded_wrap_chars: usize::MAX };
        Ok(format!("---\n{}", serde_saphyr::to_string_with_options(document, options)?))
    };
    documents.iter().map(yaml).collect()
}

fn decode(bytes: &[u8]) -> Result<Json> {
    Ok(to_json(Value::Map(Map::parse(bytes)?)))
}

fn composite(xr: &Object, outcome: &Outcome) -> Result<Json> {
    let desired = outcome.desired.composite.as_ref().map(|composite| composite.body());
    let mut document = decode(desired.unwrap_or_default()).context("the desired XR")?;
    for field in ["apiVersion", "kind"] {
        set(&mut document, &[field], xr.text(&[field]));
    }
    for field in ["name", "namespace"] {
        set(&mut document, &["metadata", field], xr.metadata(field));
    }
    let mut conditions = document["status"]["conditions"].as_array().cloned().unwrap_or_default();
    for condition in [readiness(&outcome.desired)].iter().chain(&outcome.conditions).map(condition) {
        match conditions.iter_mut().find(|earlier| earlier["type"] == condition["type"]) {
            Some(earlier) => *earlier = condition,
            None => conditions.push(condition),
        }
    }
    *slot(&mut document, &["status", "conditions"]) = conditions.into();
    Ok(document)
}

fn readiness(desired: &State) -> Condition {
    let unready = desired.resources.iter().filter(|(_, resource)| resource.ready() != Ready::True);
    let unready: Vec<_> = unready.map(|(name, _)| name.as_str()).collect();
    let (status, reason, message) = match desired.composite.as_ref().map(|xr| xr.ready()).unwrap_or_default()
    {
        Ready::False => (Status::ConditionFalse, "Creating", None),
        Ready::Unspecified if !unready.is_empty() => {
            (Status::ConditionFalse, "Creating", Some(format!("Unready resources: {}", some_of(&unready))))
        }
        _ => (Status::ConditionTrue, "Available", None),
    };
    Condition { r#type: "Ready".into(), status: status.into(), reason: reason.into(), message, target: None }
}

fn some_of(names: &[&str]) -> String {
    match names.split_at_checked(UNREADY_SHOWN) {
        None => names.join(", "),
        Some(([first @ .., last], [])) => format!("{}, and {last}", first.join(", ")),
        Some((shown, others)) => format!("{}, and {} more", shown.join(", "), others.len()),
    }
}

fn condition(condition: &Condition) -> Json {
    let status = match condition.status() {
        Status::ConditionTrue => "True",
        Status::ConditionFalse => "False",
        _ => "Unknown",
    };
    let mut json = json!({
        "type": condition.r#type,
        "status": status,
        "reason": condition.reason,
        "lastTransitionTime": TRANSITION_TIME,
    });
    set(&mut json, &["message"], condition.message());
    json
}

/// Gives a composed resource the name, labels and owner that tie it to its XR.
fn adopt(document: &mut Json, name: &str, inputs: &Inputs) {
    let xr = &inputs.xr;
    let label = |key, otherwise: &[&str]| {
        Some(xr.text(&["metadata", "labels", key])).filter(|it| !it.is_empty()).unwrap_or(xr.text(otherwise))
    };
    let root = label(COMPOSITE_LABEL, &["metadata", "name"]);
    let metadata = slot(document, &["metadata"]);
    if let Some(observed) = inputs.observed.get(name) {
        for field in ["name", "generateName", "namespace"] {
            set(metadata, &[field], observed.metadata(field));
        }
    }
    if ["name", "generateName"].iter().all(|field| metadata[field].as_str().is_none_or(str::is_empty)) {
        set(metadata, &["generateName"], &format!("{root}-"));
    }
    if !xr.metadata("namespace").is_empty() {
        set(metadata, &["namespace"], xr.metadata("namespace"));
    }
    *slot(metadata, &["annotations", RESOURCE_NAME]) = name.into();
    set(metadata, &["labels", COMPOSITE_LABEL], root);
    for (key, field) in CLAIM_LABELS {
        let value = label(key, &["spec", "claimRef", field]);
        if !value.is_empty() {
            set(metadata, &["labels", key], value);
        }
    }
    let mut owners = metadata["ownerReferences"].as_array().cloned().unwrap_or_default();
    owners.push(json!({
        "apiVersion": xr.text(&["apiVersion"]),
        "kind": xr.kind(),
        "name": xr.metadata("name"),
        "uid": xr.metadata("uid"),
        "controller": true,
        "blockOwnerDeletion": true,
    }));
    metadata["ownerReferences"] = owners.into();
}

/// As in Kubernetes' own types, an empty string is no field at all.
fn set(json: &mut Json, path: &[&str], text: &str) {
    let Some((key, parents)) = path.split_last() else { return };
    if !text.is_empty() {
        *slot(json, path) = text.into();
    } else if let Json::Object(parent) = slot(json, parents) {
        parent.remove(*key);
    }
}

/// The place at a path of keys. Whatever is in the way becomes a map.
fn slot<'a>(json: &'a mut Json, path: &[&str]) -> &'a mut Json {
    path.iter().fold(json, |parent, key| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[key]
    })
}
