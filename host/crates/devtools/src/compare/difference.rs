//! How two answers to one request differ.

use std::collections::BTreeMap;

use anyhow::Result;
use bytes::Bytes;
use fkw_crossplane::proto::resource_selector::Match;
use fkw_crossplane::proto::{Resource, ResourceSelector, RunFunctionResponse};
use fkw_program::Problem;
use serde_json::{Value as Json, json};

use super::fields::{self, Change};
use crate::manifest::decode;
use crate::pipeline::parse_fatal;

const CONTEXT: &str = "the context";
const REQUIREMENTS: &str = "the requirements";

/// Each is what would happen if this function took the place of function-kcl.
#[derive(Debug, PartialEq, Eq)]
pub enum Difference {
    /// With the cause of this function's fatal result.
    Fails(Problem),
    /// With the message of function-kcl's.
    NoLongerFails(String),
    /// With a label for the resource.
    Deleted(String),
    Created(String),
    Changed {
        what: String,
        changes: Vec<Change>,
    },
}

impl Difference {
    pub fn affects_next_call(&self) -> bool {
        match self {
            Self::Fails(_) | Self::NoLongerFails(_) => true,
            Self::Deleted(_) | Self::Created(_) => false,
            Self::Changed { what, .. } => what == CONTEXT || what == REQUIREMENTS,
        }
    }
}

/// The most severe come first. The messages of two fatal results are not compared, as they are known to differ.
pub fn between(
    theirs: &RunFunctionResponse,
    ours: &RunFunctionResponse,
    cause: Option<&Problem>,
) -> Result<Vec<Difference>> {
    match (theirs.fatal_message(), ours.fatal_message()) {
        (Some(_), Some(_)) => return Ok(Vec::new()),
        (None, Some(message)) => {
            return Ok(vec![Difference::Fails(cause.cloned().unwrap_or_else(|| parse_fatal(message)))]);
        }
        (Some(message), None) => return Ok(vec![Difference::NoLongerFails(message.to_owned())]),
        (None, None) => {}
    }
    let (before, after) = (resources(theirs)?, resources(ours)?);
    let only_in = |one: &BTreeMap<&str, Part>, other: &BTreeMap<&str, Part>| -> Vec<_> {
        one.iter()
            .filter(|(name, _)| !other.contains_key(*name))
            .map(|(_, part)| part.label.clone())
            .collect()
    };
    let deleted = only_in(&before, &after).into_iter().map(Difference::Deleted);
    let created = only_in(&after, &before).into_iter().map(Difference::Created);

    let (other_before, other_after) = (other_parts(theirs)?, other_parts(ours)?);
    let kept = before.iter().filter_map(|(name, part)| Some((part, after.get(name)?)));
    let changed = kept.chain(other_before.iter().zip(&other_after)).filter_map(|(before, after)| {
        let changes = fields::changes(&before.json, &after.json);
        (!changes.is_empty()).then(|| Difference::Changed { what: before.label.clone(), changes })
    });
    Ok(deleted.chain(created).chain(changed).collect())
}

/// A part of a response.
struct Part {
    label: String,
    json: Json,
}

fn resources(response: &RunFunctionResponse) -> Result<BTreeMap<&str, Part>> {
    let resources = response.desired.iter().flat_map(|state| &state.resources);
    resources.map(|(name, it)| Ok((name.as_str(), resource(it, |body| label(name, body))?))).collect()
}

fn label(name: &str, body: &Json) -> String {
    let kind_and_name = [&body["kind"], &body["metadata"]["name"]].into_iter().filter_map(Json::as_str);
    format!("{name:?} ({})", kind_and_name.collect::<Vec<_>>().join("/"))
}

/// What the protocol holds beside the object gets a name that no field of the object has.
fn resource(resource: &Resource, label: impl FnOnce(&Json) -> String) -> Result<Part> {
    let mut json = decode(resource.body())?;
    let details =
        resource.connection_details.iter().map(|(key, bytes)| (key, bytes.escape_ascii().to_string()));
    json[fields::CONNECTION_DETAILS] = details.collect();
    json["(readiness)"] = resource.ready().as_str_name().into();
    Ok(Part { label: label(&json), json })
}

/// Always the same ones, in the same order.
fn other_parts(response: &RunFunctionResponse) -> Result<[Part; 5]> {
    let part = |label: &str, json| Part { label: label.to_owned(), json };
    let object = |bytes: &Option<Bytes>| decode(bytes.as_deref().unwrap_or_default());
    let xr = response.desired.as_ref().and_then(|state| state.composite.clone()).unwrap_or_default();
    let ttl = response.meta.as_ref().and_then(|meta| meta.ttl).map(|ttl| ttl.to_string());
    Ok([
        resource(&xr, |_| "the XR".to_owned())?,
        part(CONTEXT, object(&response.context)?),
        part(REQUIREMENTS, requirements(response)),
        part("the reports", reports(response)),
        part("the response", json!({"ttl": ttl, "output": object(&response.output)?})),
    ])
}

fn requirements(response: &RunFunctionResponse) -> Json {
    let selector = |(key, it): (String, ResourceSelector)| {
        let selects = match it.r#match {
            Some(Match::MatchName(name)) => json!({"name": name}),
            Some(Match::MatchLabels(wanted)) => json!({"labels": wanted.labels}),
            None => Json::Null,
        };
        (
            key,
            json!({"apiVersion": it.api_version, "kind": it.kind, "namespace": it.namespace, "match": selects}),
        )
    };
    let wanted = response.requirements.clone().unwrap_or_default();
    let schemas = wanted.schemas.into_iter();
    json!({
        "resources": wanted.resources.into_iter().map(selector).collect::<Json>(),
        "extraResources": wanted.extra_resources.into_iter().map(selector).collect::<Json>(),
        "schemas": schemas.map(|(key, it)| (key, json!({"apiVersion": it.api_version, "kind": it.kind}))).collect::<Json>(),
    })
}

fn reports(response: &RunFunctionResponse) -> Json {
    let conditions = response.conditions.iter().map(|it| {
        let (status, target) = (it.status().as_str_name(), it.target().as_str_name());
        json!({"type": it.r#type, "status": status, "reason": it.reason, "message": it.message(), "target": target})
    });
    let events = response.results.iter().map(|it| {
        let (severity, target) = (it.severity().as_str_name(), it.target().as_str_name());
        json!({"severity": severity, "reason": it.reason(), "message": it.message, "target": target})
    });
    json!({"conditions": conditions.collect::<Json>(), "events": events.collect::<Json>()})
}
