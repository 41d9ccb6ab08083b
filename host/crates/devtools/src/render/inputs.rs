//! A rendering's input files, read and checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::functions::Functions;
use super::subject::Subject;
use super::{Files, defaults, operation};
use crate::manifest::{self, Object};
use crate::pipeline::{ClusterState, Pipeline, RESOURCE_NAME, Schemas};
use crate::terminal;

pub struct Inputs {
    pub(super) subject: Subject,
    pub pipeline: Pipeline,
    pub(super) state: ClusterState,
    pub(super) functions: Functions,
}

impl Inputs {
    pub fn read(files: &Files) -> Result<Self> {
        let (functions, others): (Vec<_>, _) =
            read_all(&files.manifests)?.into_iter().partition(|it| it.is("pkg.crossplane.io", "Function"));
        let mut subject = Subject::find(others, &files.manifests)?;
        let mut pipeline = Pipeline::of(subject.pipeline_owner())?;
        let mut state = ClusterState {
            required: read_all(&files.required_resources)?,
            secrets: read_all(&files.function_credentials)?,
            schemas: files.required_schemas.as_deref().map(Schemas::read).transpose()?.unwrap_or_default(),
            context: files.read_context()?,
            ..ClusterState::default()
        };
        match &mut subject {
            Subject::Composite { xr, .. } => {
                ensure!(
                    files.watched_resource.is_none(),
                    "--watched-resource is for an Operation, not an XR"
                );
                files.xrd.iter().try_for_each(|xrd| defaults::apply(xr, xrd))?;
                state.observed = by_resource_name(read_all(&files.observed_resources)?, xr)?;
                state.xr = Some(xr.clone());
            }
            Subject::Operation(operation) => {
                let is_for_an_xr = files.xrd.is_some() || files.observed_resources.is_some();
                ensure!(!is_for_an_xr, "an Operation has no XRD and no observed resources");
                if let Some(watched) = files.watched_resource.as_deref().map(read_one).transpose()? {
                    operation::watch(&watched, operation, &mut pipeline)?;
                    state.required.push(watched);
                }
            }
        }
        let functions = Functions::read(&functions, &files.function_annotations)?;
        Ok(Self { subject, pipeline, state, functions })
    }
}

fn read_all<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for path in paths {
        objects.extend(manifest::read(path)?);
    }
    Ok(objects)
}

/// The XR may be among them, so that one rendering's output can be the next one's observed state.
fn by_resource_name(objects: Vec<Object>, xr: &Object) -> Result<BTreeMap<String, Object>> {
    let mut named = BTreeMap::<_, Object>::new();
    for object in objects.into_iter().filter(|object| object.to_string() != xr.to_string()) {
        let path = ["metadata", "annotations", RESOURCE_NAME];
        let place = object.place(&path);
        if object.get(&path).is_none() {
            terminal::warn(format_args!(
                "{place}: {object} is left out, since it lacks the annotation {RESOURCE_NAME}"
            ));
            continue;
        }
        let name: String = object.parse(&path)?;
        if let Some(earlier) = named.get(&name) {
            bail!("{place}: the resource name {name:?} is already taken, at {}", earlier.place(&path));
        }
        named.insert(name, object);
    }
    Ok(named)
}

fn read_one(file: &Path) -> Result<Object> {
    match <[_; 1]>::try_from(manifest::read(file)?) {
        Ok([only]) => Ok(only),
        Err(all) => bail!("{}: expected one resource, but found {}", file.display(), all.len()),
    }
}
