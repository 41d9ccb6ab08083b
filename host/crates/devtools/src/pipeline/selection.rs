//! Which Composition an XR gets.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::cluster::reference;
use crate::manifest::Object;

pub fn is_composition(object: &Object) -> bool {
    object.is("apiextensions.crossplane.io", "Composition")
}

pub fn is_revision(object: &Object) -> bool {
    object.is("apiextensions.crossplane.io", "CompositionRevision")
}

/// Returns the revision that the XR names. Failing that it returns the Compositions, with the latest
/// revision in place of each that is missing.
pub fn resolve_revisions(xr: &Object, objects: Vec<Object>) -> Vec<Object> {
    let (mut revisions, mut compositions): (Vec<_>, Vec<_>) = objects.into_iter().partition(is_revision);
    let named = reference(xr, "compositionRevisionRef");
    if let Some(named) = revisions.iter().find(|it| !named.is_empty() && it.metadata("name") == named) {
        return vec![named.clone()];
    }
    revisions.sort_by_key(|revision| revision.get(&["spec", "revision"]).and_then(|number| number.as_i64()));
    for mut revision in revisions.into_iter().rev() {
        let name = revision.text(&["metadata", "labels", "crossplane.io/composition-name"]).to_owned();
        if !compositions.iter().any(|composition| composition.metadata("name") == name) {
            *crate::edit::slot(
                revision.fields.entry("metadata").or_insert(serde_json::Value::Null),
                &["name"],
            ) = name.into();
            compositions.push(revision);
        }
    }
    compositions
}

pub fn is_operation(object: &Object) -> bool {
    ["Operation", "CronOperation", "WatchOperation"].iter().any(|kind| object.is("ops.crossplane.io", kind))
}

/// Whether a Composition is for this XR's type.
pub fn is_for(composition: &Object, xr: &Object) -> bool {
    let wanted = |field| composition.text(&["spec", "compositeTypeRef", field]);
    wanted("apiVersion") == xr.api_version() && wanted("kind") == xr.kind()
}

/// Among several for its type, the one that the XR names, or else the one that its labels select.
pub fn composition_for<'a>(xr: &Object, compositions: &'a [Object]) -> Result<&'a Object> {
    let mut found: Vec<_> = compositions.iter().filter(|composition| is_for(composition, xr)).collect();
    if found.is_empty() {
        bail!("{}: no Composition is for kind {} of {}", xr.place(&[]), xr.kind(), xr.api_version());
    }
    // Crossplane v2 keeps its own fields under `spec.crossplane`.
    let ours: &[_] =
        if xr.get(&["spec", "crossplane"]).is_some() { &["spec", "crossplane"] } else { &["spec"] };
    let name = xr.text(&[ours, &["compositionRef", "name"]].concat());
    if let Some(named) =
        found.iter().find(|composition| !name.is_empty() && composition.metadata("name") == name)
    {
        return Ok(named);
    }

    let selector = [ours, &["compositionSelector", "matchLabels"]].concat();
    for (key, value) in xr.parse::<BTreeMap<String, String>>(&selector)? {
        found.retain(|composition| composition.text(&["metadata", "labels", &key]) == value);
        if found.is_empty() {
            let place = xr.place(&[&selector[..], &[&key]].concat());
            bail!("{place}: {xr} selects the label {key}={value}, which no Composition for it has");
        }
    }
    match found[..] {
        [only] => Ok(only),
        _ => {
            let choices = found.iter().map(|it| format!("{} ({})", it.metadata("name"), it.place(&[])));
            bail!(
                "{}: several Compositions fit {xr}; set {}.compositionRef.name to one of {}",
                xr.place(&[]),
                ours.join("."),
                choices.collect::<Vec<_>>().join(", ")
            )
        }
    }
}
