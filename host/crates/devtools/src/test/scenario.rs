//! `reconciles.yaml`: several reconciles in a row, between which resources are created and become ready.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fkw_function::Function;
use serde_json::{Value as Json, json};

use super::partial;
use crate::edit::{merge, set, slot};
use crate::manifest::{self, Object};
use crate::pipeline::{ClusterState, Outcome};
use crate::render::{self, Include, Inputs, Kcl, Note};

/// Runs one reconcile for each document of the file, and returns the last one's outcome.
pub async fn run(
    file: &Path,
    inputs: &mut Inputs,
    function: &Function,
    timeout: Duration,
    notes: &mut Vec<Note>,
) -> Result<Outcome> {
    ensure!(inputs.state.xr.is_some(), "{}: an Operation runs only once", file.display());
    let mut last: Option<Outcome> = None;
    for (reconcile, number) in manifest::documents(file)?.iter().zip(1..) {
        reconcile.refuse_unknown(&["ready", "status", "resources", "expect"])?;
        if let Some(outcome) = &last {
            let documents = render::documents(inputs, outcome, Include::default())?;
            apply(&mut inputs.state, outcome, documents)?;
        }
        update_statuses(&mut inputs.state, reconcile)?;
        let outcome = render::execute(inputs, Kcl::Local(function), timeout, notes).await;
        let outcome = outcome.with_context(|| format!("reconcile {number}"))?;
        if let Some(expected) = reconcile.parse::<Option<BTreeSet<String>>>(&["resources"])? {
            let found: BTreeSet<_> = outcome.desired.resources.keys().cloned().collect();
            ensure!(
                found == expected,
                "{}: expected the resources {expected:?}, but found {found:?}",
                reconcile.place(&["resources"])
            );
        }
        partial::check_any(
            &reconcile.list(&["expect"])?,
            &render::documents(inputs, &outcome, Include::ALL)?,
        )?;
        last = Some(outcome);
    }
    last.with_context(|| format!("{}: the file has no reconcile", file.display()))
}

/// Makes the desired state the observed one. Resources keep their status, and get a name if they have none.
fn apply(state: &mut ClusterState, outcome: &Outcome, mut documents: Vec<Json>) -> Result<()> {
    if let Some(xr) = &mut state.xr {
        merge(xr.fields.entry("status").or_insert(Json::Null), documents[0]["status"].take());
    }
    let mut observed = BTreeMap::new();
    for (name, mut document) in outcome.desired.resources.keys().zip(documents.into_iter().skip(1)) {
        if document["metadata"]["name"].is_null() {
            let prefix = document["metadata"]["generateName"].as_str().unwrap_or_default();
            let generated = format!(
                "{prefix}{}",
                name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "-")
            );
            set(&mut document, &["metadata", "name"], generated.trim_end_matches('-'));
        }
        if let Some(status) = state.observed.get(name).and_then(|earlier| earlier.get(&["status"])) {
            document["status"] = status.clone();
        }
        observed.insert(name.clone(), manifest::from_json("the previous reconcile".into(), &document)?);
    }
    state.observed = observed;
    Ok(())
}

fn update_statuses(state: &mut ClusterState, reconcile: &Object) -> Result<()> {
    let mut update = |field, name: &str, change: &dyn Fn(&mut Json)| -> Result<()> {
        let names: Vec<_> = state.observed.keys().cloned().collect();
        let missing = || {
            format!("{}: {name:?} does not exist yet; the resources are {names:?}", reconcile.place(&[field]))
        };
        change(
            state.observed.get_mut(name).with_context(missing)?.fields.entry("status").or_insert(Json::Null),
        );
        Ok(())
    };
    for (name, patch) in reconcile.parse::<BTreeMap<String, Json>>(&["status"])? {
        update("status", &name, &|status| merge(status, patch.clone()))?;
    }
    for name in reconcile.parse::<Vec<String>>(&["ready"])? {
        update("ready", &name, &|status| {
            let conditions = slot(status, &["conditions"]);
            let others = conditions.as_array().into_iter().flatten().filter(|it| it["type"] != "Ready");
            let ready = json!({"type": "Ready", "status": "True", "reason": "Available", "lastTransitionTime": "2024-01-01T00:00:00Z"});
            *conditions = others.cloned().chain([ready]).collect();
        })?;
    }
    Ok(())
}
