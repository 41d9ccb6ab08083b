//! What `crossplane render` prints from v2.3 on, when it began to run a cluster's whole reconciler.
//!
//! Resources have their final names, and the XR has its references and all its conditions.

use anyhow::{Context, Result};
use fkw_crossplane::proto::{self, Ready, Severity, Target};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::composite::{self, COMPOSITE_LABEL, TRANSITION_TIME};
use super::{API_VERSION, operation};
use crate::edit::{merge, set, slot};
use crate::manifest::{Object, decode};
use crate::pipeline::{ClusterState, Outcome};

const FIRST_VERSION: (u32, u32) = (2, 3);
const RESOURCE_VERSION: &str = "999";
const SYSTEM_CONDITIONS: [&str; 5] = ["Ready", "Synced", "Healthy", "UpToDate", "Responsive"];
const MAX_NAME_LENGTH: usize = 63;
const SUFFIX_BYTES: usize = 6;

/// Crossplane's major and minor version.
#[derive(Clone, Copy)]
pub struct Version(u32, u32);

impl Version {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let mut numbers = text.strip_prefix('v').unwrap_or(text).split('.').map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Self(major, minor)),
            _ => Err("expected a version such as 2.3 or v2.3.4"),
        }
    }

    pub fn runs_reconciler(self) -> bool {
        (self.0, self.1) >= FIRST_VERSION
    }
}

pub struct Reconciler {
    /// Whether the XR keeps Crossplane's own fields in `spec`. Only its XRD can say so.
    pub is_legacy: bool,
}

impl Reconciler {
    /// Returns the XR as the pipeline observes it.
    pub fn prepare(&self, xr: &Object, composition: &Object, state: &ClusterState) -> Object {
        let mut json = xr.to_json();
        let uid = Some(xr.metadata("uid").to_owned()).filter(|it| !it.is_empty());
        let uid = uid.unwrap_or_else(|| derived_uid(xr));
        set(&mut json, &["metadata", "uid"], &uid);
        set(&mut json, &["metadata", "resourceVersion"], RESOURCE_VERSION);
        if xr.text(&["metadata", "labels", COMPOSITE_LABEL]).is_empty() {
            set(&mut json, &["metadata", "labels", COMPOSITE_LABEL], xr.metadata("name"));
        }
        *slot(&mut json, &self.path("compositionRef")) = json!({"name": composition.metadata("name")});
        if !state.observed.is_empty() {
            let observed: Vec<_> = state.observed.values().map(Object::to_json).collect();
            *slot(&mut json, &self.path("resourceRefs")) = references(xr, &observed);
        }
        let secret = ["spec", "writeConnectionSecretToRef"];
        if let Some(namespace) = composition.get(&["spec", "writeConnectionSecretsToNamespace"])
            && self.is_legacy
            && xr.get(&secret).is_none()
        {
            *slot(&mut json, &secret) = json!({"name": uid, "namespace": namespace});
        }
        let mut responsive = met("Responsive", "WatchCircuitClosed");
        if let Some(generation) = xr.get(&["metadata", "generation"]) {
            responsive["observedGeneration"] = generation.clone();
        }
        set_conditions(&mut json, [responsive]);
        xr.with_fields(json)
    }

    /// Returns the XR, and then the composed resources. `given` is the XR before [`Self::prepare`].
    pub fn documents(
        &self,
        given: &Object,
        state: &ClusterState,
        outcome: &Outcome,
        with_spec: bool,
    ) -> Result<Vec<Json>> {
        let xr = state.xr.as_ref().unwrap_or(given);
        let mut resources = composite::resources(xr, state, outcome)?;
        for (name, resource) in outcome.desired.resources.keys().zip(&mut resources) {
            let text = |field: &str| resource["metadata"][field].as_str().unwrap_or_default();
            if text("name").is_empty() {
                resource["metadata"]["name"] =
                    generated_name(text("generateName"), xr.metadata("uid"), name).into();
            }
            normalize_conditions(resource);
        }

        let desired = outcome.desired.composite.as_ref().map(|composite| composite.body());
        let status = decode(desired.unwrap_or_default()).context("the desired XR")?["status"].take();
        let mut document = json!({"apiVersion": xr.api_version(), "kind": xr.kind(), "status": status});
        for field in ["name", "namespace"] {
            set(&mut document, &["metadata", field], xr.metadata(field));
        }
        *slot(&mut document, &self.path("resourceRefs")) = references(xr, &resources);
        let earlier = xr.get(&["status", "conditions"]).and_then(Json::as_array);
        set_conditions(&mut document, earlier.into_iter().flatten().cloned());
        for reported in outcome.conditions.iter().filter(|it| !SYSTEM_CONDITIONS.contains(&&*it.r#type)) {
            set_conditions(&mut document, [composite::condition(reported)]);
            if self.is_legacy && reported.target() == Target::CompositeAndClaim {
                let types = slot(&mut document, &["status", "claimConditionTypes"]);
                let mut all = types.as_array().cloned().unwrap_or_default();
                if !all.iter().any(|it| *it == reported.r#type) {
                    all.push(reported.r#type.as_str().into());
                }
                *types = all.into();
            }
        }
        let ready = composite::condition(&composite::readiness(&outcome.desired));
        set_conditions(&mut document, [met("Synced", "ReconcileSuccess"), ready]);
        normalize_conditions(&mut document);
        if with_spec {
            let changes = std::mem::replace(&mut document, given.to_json());
            merge(&mut document, changes);
        }
        Ok([document].into_iter().chain(resources).collect())
    }

    /// Returns the XR's events, which include the reconciler's own.
    pub fn events(&self, given: &Object, composition: &Object, outcome: &Outcome) -> Result<Vec<Json>> {
        let (mut events, selected) = (Vec::new(), composition.metadata("name"));
        if given.get(&self.path("compositionRef")).is_none_or(|earlier| earlier["name"] != selected) {
            let message = format!("Successfully selected composition: {selected}");
            events.push(event("Normal", "SelectComposition", message));
        }
        for (step, result) in &outcome.results {
            let reason = Some(result.reason()).filter(|it| !it.is_empty()).unwrap_or("ComposeResources");
            events.push(step_event(step, result, reason));
        }
        let (resources, own) = (&outcome.desired.resources, given.metadata("namespace"));
        for (name, resource) in resources.iter().filter(|_| !own.is_empty()) {
            let body = decode(resource.body())?;
            if let Some(other) = body["metadata"]["namespace"].as_str().filter(|it| !["", own].contains(it)) {
                let message = format!(
                    "cannot create composed resource {name:?} in namespace {other:?}, using XR namespace {own:?} instead"
                );
                events.push(event("Warning", "NamespaceOverridden", message));
            }
        }
        for (name, _) in resources.iter().filter(|(_, resource)| resource.ready() != Ready::True) {
            events.push(event(
                "Normal",
                "ComposeResources",
                format!("Composed resource {name:?} is not yet ready"),
            ));
        }
        Ok(events)
    }

    /// Returns the path of one of Crossplane's own fields.
    fn path<'a>(&self, field: &'a str) -> Vec<&'a str> {
        if self.is_legacy { vec!["spec", field] } else { vec!["spec", "crossplane", field] }
    }
}

/// Returns the Operation, always with its spec, and then what it would apply.
pub fn operation_documents(given: &Object, outcome: &Outcome) -> Result<Vec<Json>> {
    let mut documents = operation::documents(given, outcome, true)?;
    documents[1..].iter_mut().for_each(normalize_conditions);
    let document = &mut documents[0];
    set(document, &["metadata", "resourceVersion"], RESOURCE_VERSION);
    if let Json::Array(applied) = &mut document["status"]["appliedResourceRefs"] {
        applied.sort_by_cached_key(|it| joined(it, ["apiVersion", "kind", "namespace", "name"]));
        applied.dedup();
    }
    if let Json::Object(status) = &mut document["status"] {
        status.retain(|_, list| *list != json!([]));
    }
    let conditions = [
        ("Succeeded", "PipelineSuccess"),
        ("ValidPipeline", "ValidPipeline"),
        ("Synced", "ReconcileSuccess"),
    ];
    set_conditions(document, conditions.map(|(name, reason)| met(name, reason)));
    Ok(documents)
}

pub fn operation_events(outcome: &Outcome) -> Vec<Json> {
    outcome.results.iter().map(|(step, result)| step_event(step, result, "RunPipelineStep")).collect()
}

/// A version 5 UUID of the XR's type and name, so that the output is repeatable.
fn derived_uid(xr: &Object) -> String {
    let (namespace, name) = (xr.metadata("namespace"), xr.metadata("name"));
    let text = format!("{}, Kind={}\0{namespace}\0{name}", xr.api_version(), xr.kind());
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[Uuid::nil().as_bytes(), text.as_bytes()].concat());
    uuid::Builder::from_sha1_bytes(std::array::from_fn(|index| hash.as_ref()[index])).into_uuid().to_string()
}

/// The prefix, cut to fit, and then a hash of the XR's UID and the resource's name.
fn generated_name(prefix: &str, uid: &str, resource: &str) -> String {
    let hash = digest(&SHA256, [uid, resource].concat().as_bytes());
    let suffix: String = hash.as_ref()[..SUFFIX_BYTES].iter().map(|byte| format!("{byte:02x}")).collect();
    let stem = prefix.strip_suffix('-').unwrap_or(prefix).chars().take(MAX_NAME_LENGTH - suffix.len() - 1);
    format!("{}-{suffix}", stem.collect::<String>())
}

/// A namespaced XR leaves out its resources' namespace.
fn references(xr: &Object, resources: &[Json]) -> Json {
    let mut references: Vec<_> = resources.iter().map(operation::reference).collect();
    if !xr.metadata("namespace").is_empty() {
        references.iter_mut().for_each(|reference| set(reference, &["namespace"], ""));
    }
    references.sort_by_cached_key(|it| joined(it, ["apiVersion", "kind", "name", "namespace"]));
    references.into()
}

fn joined(reference: &Json, fields: [&str; 4]) -> String {
    fields.map(|field| reference[field].as_str().unwrap_or_default()).concat()
}

fn met(name: &str, reason: &str) -> Json {
    json!({"type": name, "status": "True", "reason": reason, "lastTransitionTime": TRANSITION_TIME})
}

fn set_conditions(object: &mut Json, updates: impl IntoIterator<Item = Json>) {
    let conditions = slot(object, &["status", "conditions"]);
    let mut all = conditions.as_array().cloned().unwrap_or_default();
    updates.into_iter().for_each(|update| composite::set_condition(&mut all, update));
    *conditions = all.into();
}

/// Gives every condition the same time. A status with no conditions gets a null.
fn normalize_conditions(object: &mut Json) {
    let Some(status) = object.get_mut("status").filter(|status| status.is_object()) else { return };
    for condition in status["conditions"].as_array_mut().into_iter().flatten() {
        *condition = composite::with_known_fields(condition);
        condition["lastTransitionTime"] = TRANSITION_TIME.into();
    }
}

fn step_event(step: &str, result: &proto::Result, reason: &str) -> Json {
    let (severity, remark) = match result.severity() {
        Severity::Normal => ("Normal", ""),
        Severity::Unspecified => ("Warning", " returned a result of unknown severity (assuming warning)"),
        _ => ("Warning", ""),
    };
    event(severity, reason, format!("Pipeline step {step:?}{remark}: {}", result.message))
}

fn event(severity: &str, reason: &str, message: String) -> Json {
    json!({"apiVersion": API_VERSION, "kind": "Result", "severity": severity, "reason": reason, "message": message})
}
