//! `RequiredResources`, `ExtraResources` and `RequiredSchemas`: what Crossplane is asked to fetch.

use std::collections::BTreeMap;

use super::body;
use crate::Notice;
use crate::decode::{Fields, Mistake};
use crate::proto::resource_selector::Match;
use crate::proto::{MatchLabels, Requirements, ResourceSelector, SchemaSelector};
use crate::value::Map;

pub(super) fn add_resources(
    document: Map<'_>,
    requirements: &mut Requirements,
    notices: &mut Vec<Notice>,
) -> Result<(), String> {
    let read = |key: &str, fields| {
        let mut selector = Selector::read(fields)?;
        // function-kcl's own example has this pair, and so matches in every namespace. Narrowing it would
        // delete whatever a working composition makes from the other matches.
        if selector.name.is_none() && !selector.labels.is_empty() && selector.is_by_match_namespace {
            selector.namespace = None;
            notices.push(Notice::NamespaceIgnored { key: key.to_owned() });
        }
        Ok(selector.into_message(key, notices))
    };
    add(document, "required resource", read, &mut requirements.resources)
}

pub(super) fn add_extra_resources(
    document: Map<'_>,
    requirements: &mut Requirements,
    notices: &mut Vec<Notice>,
) -> Result<(), String> {
    let read = |key: &str, fields| Ok(Selector::read(fields)?.into_message(key, notices));
    add(document, "extra resource", read, &mut requirements.extra_resources)
}

pub(super) fn add_schemas(document: Map<'_>, requirements: &mut Requirements) -> Result<(), String> {
    add(document, "required schema", |_, fields| schema_selector(fields), &mut requirements.schemas)
}

fn add<'a, T>(
    document: Map<'a>,
    noun: &str,
    mut read: impl FnMut(&str, Fields<'a>) -> Result<T, Mistake>,
    selectors: &mut BTreeMap<String, T>,
) -> Result<(), String> {
    let what = format!("{noun}s requirements");
    for (key, fields) in body::<BTreeMap<String, Fields<'_>>>(document, "requirements", &what)? {
        let selector = read(&key, fields).map_err(|mistake| {
            format!("cannot get {what}: {}", mistake.under_key(&key).under_key("requirements"))
        })?;
        if selectors.contains_key(&key) {
            return Err(format!("duplicate {noun} key {key:?}"));
        }
        selectors.insert(key, selector);
    }
    Ok(())
}

/// An unknown field is an error, because a selector that lacks one of its fields matches too much.
struct Selector {
    api_version: String,
    kind: String,
    name: Option<String>,
    labels: BTreeMap<String, String>,
    namespace: Option<String>,
    /// It has a field for the name, if only an empty one.
    has_name_field: bool,
    /// Only `matchNamespace` sets the namespace.
    is_by_match_namespace: bool,
}

impl Selector {
    fn read(mut fields: Fields<'_>) -> Result<Self, Mistake> {
        const NAME: [&str; 2] = ["name", "matchName"];
        const NAMESPACE: [&str; 2] = ["namespace", "matchNamespace"];
        let has_name_field = fields.absent(&NAME).len() < NAME.len();
        let (api_version, kind) = (fields.take("apiVersion")?, fields.take("kind")?);
        let [name, match_name] = take_spellings(&mut fields, NAME)?;
        let labels = fields.take("matchLabels")?;
        let [namespace, match_namespace] = take_spellings(&mut fields, NAMESPACE)?;
        fields.refuse_others()?;
        Ok(Self {
            api_version,
            kind,
            name: name.or(match_name),
            labels,
            has_name_field,
            is_by_match_namespace: namespace.is_none() && match_namespace.is_some(),
            namespace: namespace.or(match_namespace),
        })
    }

    fn into_message(self, key: &str, notices: &mut Vec<Notice>) -> ResourceSelector {
        let Self { api_version, kind, name, labels, namespace, has_name_field, .. } = self;
        // Not fatal: the name may come from a resource that has yet to be observed.
        if has_name_field && name.is_none() && labels.is_empty() {
            notices.push(Notice::EmptySelectorName { key: key.to_owned() });
        }
        let by = name.map_or(Match::MatchLabels(MatchLabels { labels }), Match::MatchName);
        ResourceSelector { api_version, kind, namespace, r#match: Some(by) }
    }
}

/// Two spellings of one field, which must not disagree. An empty value is none.
fn take_spellings(fields: &mut Fields<'_>, names: [&'static str; 2]) -> Result<[Option<String>; 2], Mistake> {
    let mut take = |name| fields.take::<String>(name).map(|text| Some(text).filter(|text| !text.is_empty()));
    match [take(names[0])?, take(names[1])?] {
        [Some(one), Some(other)] if one != other => {
            Err(Mistake::new(format!("{} is {one:?} but {} is {other:?}; keep one", names[0], names[1])))
        }
        values => Ok(values),
    }
}

fn schema_selector(mut fields: Fields<'_>) -> Result<SchemaSelector, Mistake> {
    let selector =
        SchemaSelector { api_version: fields.require("apiVersion")?, kind: fields.require("kind")? };
    fields.refuse_others().map(|()| selector)
}
