//! The arguments and flags that name a rendering's input files.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value as Json};

use super::reconciler::Version;
use crate::manifest::{self, Object};
use crate::pipeline::{Pairs, Schemas};

#[derive(Default, clap::Args)]
#[group(skip)]
pub struct Files {
    /// The XR or claim and its Composition or revision, or an Operation; and Functions, if a step is not KCL. In any order
    #[arg(value_name = "FILE", required = true)]
    pub manifests: Vec<PathBuf>,

    /// Take the files as a cluster's dump, and render this XR with the resources that it composes
    #[arg(long, value_name = "[KIND/][NAMESPACE/]NAME")]
    pub xr: Option<String>,

    /// The XRD, which gives the XR its defaults, and validates it and its status
    #[arg(long, value_name = "FILE")]
    pub xrd: Option<PathBuf>,

    /// A file or directory of the CRDs and XRDs that validate composed resources; repeatable
    #[arg(long, value_name = "PATH")]
    pub crds: Vec<PathBuf>,

    /// Leave out the step with this name; repeatable
    #[arg(long, value_name = "NAME")]
    pub skip_step: Vec<String>,

    /// Print what this version's `crossplane render` prints; from 2.3 on it has final names and more conditions
    #[arg(long, value_name = "VERSION", value_parser = Version::parse)]
    pub crossplane_version: Option<Version>,

    #[arg(skip)]
    pub inline: Inline,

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

/// Inputs that a test has computed, which add to those in files.
#[derive(Clone, Default)]
pub struct Inline {
    pub manifests: Vec<Object>,
    pub xrd: Option<Object>,
    pub observed: Vec<Object>,
    pub required: Vec<Object>,
    pub context: Map<String, Json>,
}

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
        let named = self
            .manifests
            .iter()
            .chain(&self.required_resources)
            .chain(&self.crds)
            .chain(single.into_iter().flatten());
        let context = self.context_files.iter().flat_map(Pairs::values).map(PathBuf::from);
        let schemas = required_schemas.iter().flat_map(|path| Schemas::paths(path).unwrap_or_default());
        let listed = |path: &PathBuf| manifest::files_at(path).unwrap_or_default();
        named.clone().cloned().chain(named.flat_map(listed)).chain(context).chain(schemas)
    }

    pub(super) fn read_context(&self) -> Result<Map<String, Json>> {
        let whole = self.context.as_deref().map(manifest::documents).transpose()?.unwrap_or_default();
        let mut context: Map<_, _> = whole.into_iter().flat_map(|document| document.fields).collect();
        context.extend(self.inline.context.clone());
        for (key, file) in self.context_files.iter().flatten() {
            context.insert(key.clone(), manifest::read_value(file.as_ref())?);
        }
        for (key, text) in self.context_values.iter().flatten() {
            context.insert(key.clone(), manifest::parse_value(&format!("--context-values {key}"), text)?);
        }
        Ok(context)
    }
}
