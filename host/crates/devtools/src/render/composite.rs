//! The documents for an XR: the desired state, with what Crossplane adds before it applies it.

use anyhow::{Context, Result, bail};
use fkw_crossplane::proto::{Condition, Ready, State, Status};
use serde_json::{Value as Json, json};

use crate::edit::{set, slot};
use crate::manifest::{Object, decode};
use crate::pipeline::{ClusterState, Outcome, RESOURCE_NAME};

pub const COMPOSITE_LABEL: &str = "crossplane.io/composite";
const CLAIM_LABELS: [&str; 2] = ["crossplane.io/claim-name", "crossplane.io/claim-namespace"];
/// No function may set these.
const SYSTEM_CONDITIONS: [&str; 3] = ["Ready", "Synced", "Healthy"];
/// The time that `crossplane render` gives every condition, so that its output is repeatable.
pub const TRANSITION_TIME: &str = "2024-01-01T00:00:00Z";
const UNREADY_SHOWN: usize = 3;

/// The XR, and then the composed resources in the order of their names.
pub fn documents(xr: &Object, state: &ClusterState, outcome: &Outcome, with_spec: bool) -> Result<Vec<Json>> {
    let mut documents = vec![composite(xr, outcome)?];
    for field in ["metadata", "spec"].into_iter().filter(|_| with_spec) {
        if let Some(given) = xr.get(&[field]) {
            documents[0][field] = given.clone();
        }
    }
    documents.extend(resources(xr, state, outcome)?);
    Ok(documents)
}

pub fn resources(xr: &Object, state: &ClusterState, outcome: &Outcome) -> Result<Vec<Json>> {
    let mut documents = Vec::new();
    for (name, resource) in &outcome.desired.resources {
        let document =
            decode(resource.body()).and_then(|body| adopt(body, name, xr, state.observed.get(name)));
        documents.push(document.with_context(|| format!("desired resource {name:?}"))?);
    }
    Ok(documents)
}

/// A warning for each observed resource that is no longer desired.
pub fn deletions(state: &ClusterState, outcome: &Outcome) -> impl Iterator<Item = String> {
    let caveat = if outcome.skipped.is_empty() { "" } else { ", unless a skipped step makes it" };
    let undesired = state.observed.iter().filter(|(name, _)| !outcome.desired.resources.contains_key(*name));
    undesired.map(move |(name, object)| {
        let place = object.place(&[]);
        format!(
            "{place}: Crossplane would delete {object}, since no desired resource is named {name:?}{caveat}"
        )
    })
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
    let written = document["status"]["conditions"].as_array();
    let mut conditions: Vec<_> = written.into_iter().flatten().map(with_known_fields).collect();
    let reported = outcome.conditions.iter().filter(|it| !SYSTEM_CONDITIONS.contains(&it.r#type.as_str()));
    for condition in [readiness(&outcome.desired)].iter().chain(reported).map(condition) {
        set_condition(&mut conditions, condition);
    }
    *slot(&mut document, &["status", "conditions"]) = conditions.into();
    Ok(document)
}

/// Replaces the condition of the same type, unless that one already says the same.
pub fn set_condition(conditions: &mut Vec<Json>, condition: Json) {
    let is_same =
        |earlier: &Json| ["status", "reason", "message"].iter().all(|it| earlier[it] == condition[it]);
    match conditions.iter_mut().find(|earlier| earlier["type"] == condition["type"]) {
        Some(earlier) if is_same(earlier) => {}
        Some(earlier) => *earlier = condition,
        None => conditions.push(condition),
    }
}

/// A condition that a program wrote into the XR's status, once it has been through Crossplane's own type.
pub fn with_known_fields(written: &Json) -> Json {
    let text = |field: &str| written[field].as_str().unwrap_or_default();
    let mut known = json!({
        "type": text("type"),
        "status": text("status"),
        "reason": text("reason"),
        "lastTransitionTime": written["lastTransitionTime"],
    });
    set(&mut known, &["message"], text("message"));
    if let Some(generation) = written["observedGeneration"].as_i64().filter(|&generation| generation != 0) {
        known["observedGeneration"] = generation.into();
    }
    known
}

pub fn readiness(desired: &State) -> Condition {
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

pub fn condition(condition: &Condition) -> Json {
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
fn adopt(mut document: Json, name: &str, xr: &Object, observed: Option<&Object>) -> Result<Json> {
    let label = |key| xr.text(&["metadata", "labels", key]);
    let root = Some(label(COMPOSITE_LABEL)).filter(|root| !root.is_empty()).unwrap_or(xr.metadata("name"));
    let metadata = slot(&mut document, &["metadata"]);
    if let Some(observed) = observed {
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
    if !CLAIM_LABELS.map(label).contains(&"") {
        CLAIM_LABELS.iter().for_each(|key| set(metadata, &["labels", key], label(key)));
    }
    metadata["ownerReferences"] = owners(&metadata["ownerReferences"], xr)?.into();
    Ok(document)
}

/// The XR becomes the controller, in place of any owner with its UID.
fn owners(written: &Json, xr: &Object) -> Result<Vec<Json>> {
    let is_xr = |owner: &Json| owner["uid"].as_str().unwrap_or_default() == xr.metadata("uid");
    let mut owners = written.as_array().cloned().unwrap_or_default();
    if let Some(other) = owners.iter().find(|owner| owner["controller"] == true && !is_xr(owner)) {
        bail!(
            "the XR must be its controller, but its ownerReferences name {} {}",
            other["kind"],
            other["name"]
        );
    }
    let controller = json!({
        "apiVersion": xr.api_version(),
        "kind": xr.kind(),
        "name": xr.metadata("name"),
        "uid": xr.metadata("uid"),
        "controller": true,
        "blockOwnerDeletion": true,
    });
    match owners.iter_mut().find(|owner| is_xr(owner)) {
        Some(earlier) => *earlier = controller,
        None => owners.push(controller),
    }
    Ok(owners)
}
