//! function-environment-configs 0.7: merges the data of EnvironmentConfigs into the context.

use std::cmp::Ordering;
use std::iter::repeat_n;

use anyhow::{Context, Result, bail, ensure};
use fkw_crossplane::proto::resource_selector::Match;
use fkw_crossplane::proto::{
    MatchLabels, Requirements, ResourceSelector, RunFunctionRequest, RunFunctionResponse,
};
use fkw_crossplane::value::from_json;
use serde_json::{Value as Json, json};

use crate::edit::merge;
use crate::manifest::{Object, decode};

const CONTEXT_KEY: &str = "apiextensions.crossplane.io/environment";
const ENTRIES: [&str; 2] = ["spec", "environmentConfigs"];
const MAX_INDEX: usize = 1024;

pub(super) fn run(
    input: &Object,
    request: &RunFunctionRequest,
    response: &mut RunFunctionResponse,
) -> Result<()> {
    refuse_unknown_fields(input)?;
    if input.get(&ENTRIES).is_none() {
        return Ok(());
    }
    let entries: Vec<_> = input
        .list(&ENTRIES)?
        .into_iter()
        .enumerate()
        .map(|(index, entry)| (format!("environment-config-{index}"), entry))
        .collect();
    let xr = request.observed.as_ref().and_then(|state| state.composite.as_ref());
    let xr = decode(xr.map(|xr| xr.body()).unwrap_or_default())?;
    let mut requirements = Requirements::default();
    for (key, entry) in &entries {
        requirements.resources.extend(selector(entry, &xr)?.map(|selector| (key.clone(), selector)));
    }
    response.requirements = Some(requirements);
    if request.required_resources.is_empty() {
        return Ok(());
    }

    let mut context = decode(request.context.as_deref().unwrap_or_default())?;
    let mut environment = json!({});
    for layer in [input.get(&["spec", "defaultData"]), context.get(CONTEXT_KEY)] {
        merge(&mut environment, layer.filter(|layer| layer.is_object()).cloned().unwrap_or(json!({})));
    }
    let is_optional = input.text(&["spec", "policy", "resolution"]) == "Optional";
    for (key, entry) in &entries {
        let Some(found) = request.required_resources.get(key) else { continue };
        let found = found.items.iter().map(|item| decode(item.body())).collect::<Result<_>>()?;
        let chosen = choose(entry, found, is_optional).with_context(|| entry.place(&[]))?;
        let path = split_path(entry.text(&["toFieldPath"]));
        let is_far = |segment: &Segment<'_>| matches!(segment, Segment::Index(index) if *index > MAX_INDEX);
        ensure!(
            !matches!(path[..], [Segment::Index(_), ..]) && !path.iter().any(is_far),
            "{}: expected a path that starts with a field, and has no index above {MAX_INDEX}",
            entry.place(&["toFieldPath"])
        );
        for mut config in chosen {
            ensure!(
                !path.is_empty() || config["data"].is_object(),
                "{}: the EnvironmentConfig {} has no data",
                entry.place(&[]),
                config["metadata"]["name"]
            );
            let layer = path.iter().rev().fold(config["data"].take(), |inner, segment| match *segment {
                Segment::Field(key) => json!({key: inner}),
                Segment::Index(index) => repeat_n(Json::Null, index).chain([inner]).collect(),
            });
            merge(&mut environment, layer);
        }
    }
    if environment["apiVersion"].is_null() && environment["kind"].is_null() {
        merge(
            &mut environment,
            json!({"apiVersion": "internal.crossplane.io/v1alpha1", "kind": "Environment"}),
        );
    }
    context[CONTEXT_KEY] = environment;
    response.context = context.as_object().map(from_json);
    Ok(())
}

fn refuse_unknown_fields(input: &Object) -> Result<()> {
    let check = |parent: &Object, path: &[&str], known: &[&str]| {
        parent.part(path)?.map_or(Ok(()), |part| part.refuse_unknown(known))
    };
    input.refuse_unknown(&["apiVersion", "kind", "metadata", "spec"])?;
    check(input, &["spec"], &["defaultData", "environmentConfigs", "policy"])?;
    check(input, &["spec", "policy"], &["resolution"])?;
    for entry in input.list(&ENTRIES)? {
        entry.refuse_unknown(&["type", "ref", "selector", "toFieldPath"])?;
        check(&entry, &["ref"], &["name"])?;
        check(&entry, &["selector"], &["mode", "minMatch", "maxMatch", "sortByFieldPath", "matchLabels"])?;
        for label in entry.list(&["selector", "matchLabels"])? {
            label.refuse_unknown(&["type", "key", "value", "valueFromFieldPath", "fromFieldPathPolicy"])?;
        }
    }
    Ok(())
}

/// Returns `None` for a selector that is left with no labels.
fn selector(entry: &Object, xr: &Json) -> Result<Option<ResourceSelector>> {
    let wanted = match choice(entry, &["type"], ["Reference", "Selector"])? {
        "Reference" => Match::MatchName(entry.required_text(&["ref", "name"])?.to_owned()),
        _ => {
            let mut labels = MatchLabels::default();
            for label in entry.list(&["selector", "matchLabels"])? {
                let key = label.required_text(&["key"])?.to_owned();
                labels.labels.extend(label_value(&label, xr)?.map(|value| (key, value)));
            }
            if labels.labels.is_empty() {
                return Ok(None);
            }
            Match::MatchLabels(labels)
        }
    };
    Ok(Some(ResourceSelector {
        api_version: "apiextensions.crossplane.io/v1beta1".into(),
        kind: "EnvironmentConfig".into(),
        r#match: Some(wanted),
        namespace: None,
    }))
}

fn label_value(label: &Object, xr: &Json) -> Result<Option<String>> {
    if choice(label, &["type"], ["FromCompositeFieldPath", "Value"])? == "Value" {
        return label.parse(&["value"]).map(Some);
    }
    let path = label.required_text(&["valueFromFieldPath"])?;
    let value = at(xr, path).as_str().map(str::to_owned);
    let is_optional = label.text(&["fromFieldPathPolicy"]) == "Optional";
    ensure!(
        value.is_some() || is_optional,
        "{}: the XR has no string at {path}",
        label.place(&["valueFromFieldPath"])
    );
    Ok(value)
}

/// Returns the matches that an entry uses, in the order in which they are merged.
fn choose(entry: &Object, mut found: Vec<Json>, is_optional: bool) -> Result<Vec<Json>> {
    let count = found.len();
    if entry.text(&["type"]) != "Selector" {
        let name = entry.text(&["ref", "name"]);
        ensure!(
            count > 0 || is_optional,
            "the EnvironmentConfig {name:?} of apiextensions.crossplane.io/v1beta1 is not among the required resources"
        );
    } else if choice(entry, &["selector", "mode"], ["Single", "Multiple"])? == "Single" {
        ensure!(
            count == 1,
            "expected one EnvironmentConfig with these labels among the required resources, but found {count}"
        );
    } else {
        let least: usize = entry.parse(&["selector", "minMatch"])?;
        ensure!(
            count >= least,
            "expected at least {least} EnvironmentConfigs with these labels, but found {count}"
        );
        let path: String = entry.parse(&["selector", "sortByFieldPath"])?;
        sort(&mut found, if path.is_empty() { "metadata.name" } else { &path })?;
        found.truncate(entry.parse::<Option<usize>>(&["selector", "maxMatch"])?.unwrap_or(count));
    }
    Ok(found)
}

/// A missing value counts as zero, or as the empty string.
fn sort(configs: &mut [Json], path: &str) -> Result<()> {
    let all = |is_type: fn(&Json) -> bool| {
        configs.iter().map(|it| at(it, path)).all(|it| it.is_null() || is_type(it))
    };
    ensure!(
        all(Json::is_string) || all(Json::is_number),
        "cannot sort by {path}, whose values must be all strings or all numbers"
    );
    configs.sort_by(|a, b| {
        let [a, b] =
            [a, b].map(|it| at(it, path)).map(|it| (it.as_f64().unwrap_or(0.0), it.as_str().unwrap_or("")));
        a.partial_cmp(&b).unwrap_or(Ordering::Equal)
    });
    Ok(())
}

/// Reads a field that has two possible values, of which the first is the default.
fn choice<'a>(object: &'a Object, path: &[&str], [first, second]: [&'a str; 2]) -> Result<&'a str> {
    match object.text(path) {
        "" => Ok(first),
        value if value == first || value == second => Ok(value),
        other => bail!("{}: expected {first} or {second}, but found {other:?}", object.place(path)),
    }
}

enum Segment<'a> {
    Field(&'a str),
    Index(usize),
}

fn at<'a>(json: &'a Json, path: &str) -> &'a Json {
    split_path(path).into_iter().fold(json, |parent, segment| match segment {
        Segment::Field(key) => &parent[key],
        Segment::Index(index) => &parent[index],
    })
}

/// Splits one of Crossplane's field paths, such as `metadata.labels[example.org/zone]` or `spec.zones[0]`.
fn split_path(path: &str) -> Vec<Segment<'_>> {
    let mut segments = Vec::new();
    for part in path.split(']') {
        let (dotted, bracketed) = part.split_once('[').unwrap_or((part, ""));
        segments.extend(dotted.split('.').filter(|key| !key.is_empty()).map(Segment::Field));
        if !bracketed.is_empty() {
            let field = Segment::Field(bracketed.trim_matches(['"', '\'']));
            segments.push(bracketed.parse().map_or(field, Segment::Index));
        }
    }
    segments
}
