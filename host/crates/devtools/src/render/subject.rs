//! Finds what is to be rendered among the files on the command line, in whatever order they came.

use std::path::PathBuf;

use anyhow::{Error, Result, bail};

use super::claim;
use crate::manifest::Object;
use crate::pipeline::{
    composition_for, is_composition, is_for, is_operation, is_revision, resolve_revisions,
};
use crate::terminal;

const MAX_SHOWN: usize = 5;

pub enum Subject {
    Composite { xr: Object, composition: Object },
    Operation(Object),
}

impl Subject {
    pub fn find(objects: Vec<Object>, xrds: &[Object], paths: &[PathBuf]) -> Result<Self> {
        let (compositions, others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|it| is_composition(it) || is_revision(it));
        if compositions.is_empty() {
            let operation = first(others.iter().filter(|object| is_operation(object)).cloned());
            return operation.map(Self::Operation).ok_or_else(|| no_pipeline(&others, paths));
        }
        for composition in &compositions {
            check(composition)?;
        }
        let is_xr = |object: &&Object| compositions.iter().any(|composition| is_for(composition, object));
        let from_claim = |object| compositions.iter().find_map(|it| claim::to_xr(object, it, xrds));
        let xr = first(others.iter().filter(is_xr).cloned());
        let Some(xr) = xr.or_else(|| first(others.iter().filter_map(from_claim))) else {
            let wanted = |field| compositions[0].text(&["spec", "compositeTypeRef", field]);
            let wanted = format!("kind {} of {}", wanted("kind"), wanted("apiVersion"));
            let place = compositions[0].place(&["spec", "compositeTypeRef"]);
            match others
                .iter()
                .find(|object| !object.api_version().contains(".crossplane.io/"))
                .or(others.first())
            {
                Some(other) => bail!(
                    "{}: found kind {} of {:?}, but the Composition at {place} is for {wanted}\n  note: if that is a claim, pass its XRD with --xrd",
                    other.place(&["kind"]),
                    other.kind(),
                    other.api_version(),
                ),
                None => bail!("found no XR in {}; the Composition at {place} is for {wanted}", list(paths)),
            }
        };
        xr.required_text(&["metadata", "name"])?;
        let composition = distinct(resolve_revisions(&xr, compositions));
        let composition = composition_for(&xr, &composition)?.clone();
        match composition.text(&["spec", "mode"]) {
            "" | "Pipeline" => Ok(Self::Composite { xr, composition }),
            mode => bail!(
                "{}: only mode Pipeline runs functions, not {mode}",
                composition.place(&["spec", "mode"])
            ),
        }
    }

    /// The XR, or the Operation.
    pub fn object(&self) -> &Object {
        let (Self::Composite { xr: object, .. } | Self::Operation(object)) = self;
        object
    }

    /// The object that holds the pipeline.
    pub fn pipeline_owner(&self) -> &Object {
        let (Self::Composite { composition: object, .. } | Self::Operation(object)) = self;
        object
    }
}

fn no_pipeline(objects: &[Object], paths: &[PathBuf]) -> Error {
    let mut message = format!("found no Composition or Operation in {}", list(paths));
    for object in objects.iter().take(MAX_SHOWN) {
        let (place, kind, version) = (object.place(&["kind"]), object.kind(), object.api_version());
        message += &format!("\n  note: {place}: found kind {kind} of {version:?}");
    }
    Error::msg(message)
}

fn check(composition: &Object) -> Result<()> {
    composition.required_text(&["spec", "compositeTypeRef", "apiVersion"])?;
    composition.required_text(&["spec", "compositeTypeRef", "kind"]).map(drop)
}

/// One file that holds everything may be named twice.
fn distinct(mut objects: Vec<Object>) -> Vec<Object> {
    objects.sort_by(|a, b| a.metadata("name").cmp(b.metadata("name")));
    objects.dedup_by(|a, b| a.fields == b.fields);
    objects
}

/// `crossplane render` also takes the first, but does not say so.
fn first(mut objects: impl Iterator<Item = Object>) -> Option<Object> {
    let first = objects.next()?;
    if let Some(second) = objects.find(|object| object.fields != first.fields) {
        terminal::warn(format_args!(
            "{}: {second} is left out; only the first, {first}, is rendered, unless --xr names another",
            second.place(&[])
        ));
    }
    Some(first)
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}
