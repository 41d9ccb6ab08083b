//! `RequiredResources`, `ExtraResources` and `RequiredSchemas`: what Crossplane is asked to fetch.

use std::collections::BTreeMap;

use super::body;
use crate::decode::{Fields, Mistake};
use crate::proto::resource_selector::Match;
use crate::proto::{MatchLabels, Requirements, ResourceSelector, SchemaSelector};
use crate::value::Map;

pub(super) fn add_resources(document: Map<'_>, requirements: &mut Requirements) -> Result<(), String> {
    let selector = |fields| resource_selector(fields, "name", "namespace");
    add(document, "required resource", selector, &mut requirements.resources)
}

pub(super) fn add_extra_resources(document: Map<'_>, requirements: &mut Requirements) -> Result<(), String> {
    let selector = |fields| resource_selector(fields, "matchName", "matchNamespace");
    add(document, "extra resource", selector, &mut requirements.extra_resources)
}

pub(super) fn add_schemas(document: Map<'_>, requirements: &mut Requirements) -> Result<(), String> {
    add(document, "required schema", schema_selector, &mut requirements.schemas)
}

fn add<'a, Selector>(
    document: Map<'a>,
    noun: &str,
    read: impl Fn(Fields<'a>) -> Result<Selector, Mistake>,
    selectors: &mut BTreeMap<String, Selector>,
) -> Result<(), String> {
    let what = format!("{noun}s requirements");
    for (key, fields) in body::<BTreeMap<String, Fields<'_>>>(document, "requirements", &what)? {
        let selector = read(fields).map_err(|mistake| {
            format!("cannot get {what}: {}", mistake.under_key(&key).under_key("requirements"))
        })?;
        if selectors.contains_key(&key) {
            return Err(format!("duplicate {noun} key {key:?}"));
        }
        selectors.insert(key, selector);
    }
    Ok(())
}

fn resource_selector(
    mut fields: Fields<'_>,
    name_field: &'static str,
    namespace_field: &'static str,
) -> Result<ResourceSelector, Mistake> {
    let name: String = fields.take(name_field)?;
    let namespace: String = fields.take(namespace_field)?;
    let labels = MatchLabels { labels: fields.take("matchLabels")? };
    Ok(ResourceSelector {
        api_version: fields.take("apiVersion")?,
        kind: fields.take("kind")?,
        namespace: Some(namespace).filter(|namespace| !namespace.is_empty()),
        r#match: Some(if name.is_empty() { Match::MatchLabels(labels) } else { Match::MatchName(name) }),
    })
}

fn schema_selector(mut fields: Fields<'_>) -> Result<SchemaSelector, Mistake> {
    Ok(SchemaSelector { api_version: fields.require("apiVersion")?, kind: fields.require("kind")? })
}
