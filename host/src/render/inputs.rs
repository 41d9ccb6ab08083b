//! The files and values that a rendering is given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value as Json};

use super::subject::Subject;
use super::{defaults, operation};
use crate::manifest::{self, Object};
use crate::pipeline::{Pipeline, RESOURCE_NAME, Schemas, Step, World};
use crate::terminal;

const RUNTIME: &str = "render.crossplane.io/runtime";
const DEVELOPMENT_TARGET: &str = "render.crossplane.io/runtime-development-target";
const DEFAULT_TARGET: &str = "localhost:9443";

#[derive(Default, clap::Args)]
#[group(skip)]
pub struct Files {
    /// The XR and its Composition, or an Operation; and Functions, if a step is not KCL. In any order
    #[arg(value_name = "FILE", required = true)]
    pub manifests: Vec<PathBuf>,

    /// The XRD, whose defaults the XR gets
    #[arg(long, value_name = "FILE")]
    pub xrd: Option<PathBuf>,

    /// A file or directory of the composed resources that already exist
    #[arg(short, long, value_name = "PATH")]
    pub observed_resources: Option<PathBuf>,

    /// A file or directory of the resources that steps may ask for; repeatable
    #[arg(short = 'e', long, visible_alias = "extra-resources", value_name = "PATH")]
    pub required_resources: Vec<PathBuf>,

    /// A directory of the OpenAPI v3 documents whose schemas steps may ask for
    #[arg(short = 's', long, value_name = "DIR")]
    pub required_schemas: Option<PathBuf>,

    /// A file or directory of the Secrets that steps name as credentials
    #[arg(long, value_name = "PATH")]
    pub function_credentials: Option<PathBuf>,

    /// The resource whose change starts a WatchOperation
    #[arg(short, long, value_name = "FILE")]
    pub watched_resource: Option<PathBuf>,

    /// A file with the whole context, as a map.
    #[arg(skip)]
    pub context: Option<PathBuf>,

    /// A key of the first step's context, with its value in a JSON or YAML file; repeatable
    #[arg(long, value_name = "KEY=FILE", value_parser = pairs::<';'>)]
    pub context_files: Vec<Pairs>,

    /// The same with the value itself, which wins; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = pairs::<';'>)]
    pub context_values: Vec<Pairs>,

    /// An annotation that every Function gets, such as render.crossplane.io/runtime=Development; repeatable
    #[arg(short = 'a', long, value_name = "KEY=VALUE", value_parser = pairs::<','>)]
    pub function_annotations: Vec<Pairs>,
}

type Pairs = BTreeMap<String, String>;

/// As `crossplane render` reads them: several may be joined by a separator, which a backslash escapes.
fn pairs<const SEPARATOR: char>(text: &str) -> Result<Pairs, String> {
    // No argument can hold a NUL.
    let escaped = text.replace(&format!("\\{SEPARATOR}"), "\0");
    let pair = |part: &str| match part.replace('\0', &SEPARATOR.to_string()).split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
        _ => Err(format!("expected KEY=VALUE; write \\{SEPARATOR} for a {SEPARATOR} in a value")),
    };
    escaped.split(SEPARATOR).map(pair).collect()
}

impl Files {
    /// Every file and directory that is read.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let Self {
            xrd, observed_resources, required_schemas, function_credentials, watched_resource, ..
        } = self;
        let single = [xrd, observed_resources, required_schemas, function_credentials, watched_resource];
        let named = self.manifests.iter().chain(&self.required_resources).chain(single.into_iter().flatten());
        let context = self.context_files.iter().flat_map(Pairs::values).map(PathBuf::from);
        let schemas = required_schemas.iter().flat_map(|path| Schemas::paths(path).unwrap_or_default());
        let listed = |path: &PathBuf| manifest::files_at(path).unwrap_or_default();
        named.clone().cloned().chain(named.flat_map(listed)).chain(context).chain(schemas)
    }

    fn read_context(&self) -> Result<Map<String, Json>> {
        let whole = self.context.as_deref().map(manifest::documents).transpose()?.unwrap_or_default();
        let mut context: Map<_, _> = whole.into_iter().flat_map(|document| document.fields).collect();
        for (key, file) in self.context_files.iter().flatten() {
            context.insert(key.clone(), manifest::read_value(file.as_ref())?);
        }
        for (key, text) in self.context_values.iter().flatten() {
            context.insert(key.clone(), manifest::parse_value(&format!("--context-values {key}"), text)?);
        }
        Ok(context)
    }
}

pub struct Inputs {
    pub(super) subject: Subject,
    pub pipeline: Pipeline,
    pub(super) world: World,
    /// The annotations of each Function, by its name.
    functions: BTreeMap<String, Pairs>,
    /// Those that every Function gets.
    annotations: Pairs,
}

impl Inputs {
    pub fn read(files: &Files) -> Result<Self> {
        let (functions, others): (Vec<_>, _) =
            read_all(&files.manifests)?.into_iter().partition(|it| it.is("pkg.crossplane.io", "Function"));
        let mut subject = Subject::find(others, &files.manifests)?;
        let mut pipeline = Pipeline::of(subject.recipe())?;
        let mut world = World {
            required: read_all(&files.required_resources)?,
            secrets: read_all(&files.function_credentials)?,
            schemas: files.required_schemas.as_deref().map(Schemas::read).transpose()?.unwrap_or_default(),
            context: files.read_context()?,
            ..World::default()
        };
        match &mut subject {
            Subject::Composite { xr, .. } => {
                ensure!(
                    files.watched_resource.is_none(),
                    "--watched-resource is for an Operation, not an XR"
                );
                files.xrd.iter().try_for_each(|xrd| defaults::apply(xr, xrd))?;
                world.observed = by_resource_name(read_all(&files.observed_resources)?, xr)?;
                world.xr = Some(xr.clone());
            }
            Subject::Operation(operation) => {
                let is_for_an_xr = files.xrd.is_some() || files.observed_resources.is_some();
                ensure!(!is_for_an_xr, "an Operation has no XRD and no observed resources");
                if let Some(watched) = files.watched_resource.as_deref().map(read_one).transpose()? {
                    operation::watch(&watched, operation, &mut pipeline)?;
                    world.required.push(watched);
                }
            }
        }
        let annotated = |function: &Object| {
            let name = function.required_text(&["metadata", "name"])?;
            Ok((name.to_owned(), function.parse(&["metadata", "annotations"])?))
        };
        let functions = functions.iter().map(annotated).collect::<Result<_>>()?;
        let annotations = files.function_annotations.iter().flat_map(Pairs::clone).collect();
        Ok(Self { subject, pipeline, world, functions, annotations })
    }

    /// Where a step's Function is listening, if its runtime is `Development`.
    pub(super) fn development_target(&self, step: &Step) -> Option<&str> {
        let annotation =
            |key| self.annotations.get(key).or_else(|| self.functions.get(&step.function)?.get(key));
        let target = annotation(DEVELOPMENT_TARGET).filter(|target| !target.is_empty());
        (annotation(RUNTIME)? == "Development").then_some(target.map_or(DEFAULT_TARGET, String::as_str))
    }

    pub(super) fn can_run(&self, step: &Step) -> bool {
        step.is_kcl() || self.development_target(step).is_some()
    }

    /// A warning for each step that cannot be run.
    pub(super) fn skipped_steps(&self) -> impl Iterator<Item = String> {
        self.pipeline.steps.iter().filter(|step| !self.can_run(step)).map(|step| {
            let Step { name, function, .. } = step;
            let lack = if self.functions.contains_key(function) { "has no" } else { "is not given with the" };
            format!(
                "{}: step {name:?} is skipped: its input is not a KCLInput, and Function {function:?} {lack} \
                 annotation {RUNTIME}: Development",
                step.place()
            )
        })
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
