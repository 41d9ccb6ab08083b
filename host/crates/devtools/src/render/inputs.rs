//! A rendering's input files, read and checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::reconciler::{Reconciler, Version};
use super::subject::Subject;
use super::{Files, defaults, operation};
use crate::definition::{Definition, is_legacy, is_xrd};
use crate::manifest::{self, Object};
use crate::pipeline::{Cluster, ClusterState, Functions, Pipeline, RESOURCE_NAME, Schemas};
use crate::project::Project;
use crate::terminal;

pub struct Inputs {
    pub(super) subject: Subject,
    pub pipeline: Pipeline,
    pub state: ClusterState,
    pub(super) functions: Functions,
    /// The schemas that validate the XR and the composed resources.
    pub definitions: Vec<Definition>,
    /// The project that holds the pipeline, if one does.
    pub project: Option<Project>,
    /// Set if the output is to be that of Crossplane v2.3 or later.
    pub(super) reconciler: Option<Reconciler>,
}

impl Inputs {
    pub fn read(files: &Files) -> Result<Self> {
        let mut objects = [read_all(&files.manifests)?, files.inline.manifests.clone()].concat();
        let functions = Functions::read(&objects, &files.function_annotations, &files.skip_step)?;
        let mut xrds = read_all(&files.xrd)?;
        xrds.extend(files.inline.xrd.clone());
        xrds.retain(is_xrd);

        let mut state = ClusterState::default();
        let mut subject = match &files.xr {
            Some(name) => {
                let cluster = Cluster::new(objects.into_iter());
                let case = cluster.case_named(name)?;
                state = cluster.state();
                state.observe(&case);
                Subject::Composite { xr: case.xr.clone(), composition: case.composition.clone() }
            }
            None => {
                objects.retain(|object| !object.is("pkg.crossplane.io", "Function"));
                let all_xrds: Vec<_> =
                    xrds.iter().chain(objects.iter().filter(|it| is_xrd(it))).cloned().collect();
                Subject::find(objects, &all_xrds, &files.manifests)?
            }
        };
        let mut pipeline = Pipeline::of(subject.pipeline_owner())?;
        state.required.extend([read_all(&files.required_resources)?, files.inline.required.clone()].concat());
        state.secrets.extend(read_all(&files.function_credentials)?);
        state.schemas = files.required_schemas.as_deref().map(Schemas::read).transpose()?.unwrap_or_default();
        state.context = files.read_context()?;
        let reconciler = files.crossplane_version.is_some_and(Version::runs_reconciler).then(|| {
            let defines_it = |xrd: &&Object| xrd.text(&["spec", "names", "kind"]) == subject.object().kind();
            Reconciler { is_legacy: xrds.iter().find(defines_it).is_some_and(is_legacy) }
        });
        match &mut subject {
            Subject::Composite { xr, composition } => {
                ensure!(
                    files.watched_resource.is_none(),
                    "--watched-resource is for an Operation, not an XR"
                );
                let inline = files.inline.xrd.as_ref().map(|xrd| xrd.place(&[]).file);
                if let Some(origin) = inline.or(files.xrd.as_ref().map(|file| file.display().to_string())) {
                    defaults::apply(xr, &xrds, &origin)?;
                }
                let observed = [read_all(&files.observed_resources)?, files.inline.observed.clone()].concat();
                state.observed.extend(by_resource_name(observed, xr)?);
                let prepared = reconciler.as_ref().map(|it| it.prepare(xr, composition, &state));
                state.xr = prepared.or_else(|| Some(xr.clone()));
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
        let project = Project::around(Path::new(&subject.pipeline_owner().place(&[]).file))?;
        if let Some(project) = &project {
            let mut steps = pipeline.steps.iter_mut();
            steps.try_for_each(|step| match functions.development_target(step) {
                None if !files.skip_step.contains(&step.name) => project.embed(step),
                _ => Ok(()),
            })?;
        }
        let definitions = read_definitions(xrds, &files.crds)?;
        Ok(Self { subject, pipeline, state, functions, definitions, project, reconciler })
    }
}

fn read_definitions(xrds: Vec<Object>, crds: &[PathBuf]) -> Result<Vec<Definition>> {
    let all_in = |objects: Vec<Object>| objects.iter().map(Definition::all_in).collect::<Result<Vec<_>>>();
    let mut definitions = all_in(xrds)?;
    for path in crds {
        let found = all_in(manifest::read(path)?)?;
        ensure!(found.iter().any(|it| !it.is_empty()), "{}: found no CRD or XRD", path.display());
        definitions.extend(found);
    }
    Ok(definitions.into_iter().flatten().collect())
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
