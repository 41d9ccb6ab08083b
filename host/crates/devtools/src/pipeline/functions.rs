//! Decides what runs each step: this process, or a function that is already listening.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::{Builtin, Step};
use crate::manifest::Object;

const RUNTIME: &str = "render.crossplane.io/runtime";
const DEVELOPMENT_TARGET: &str = "render.crossplane.io/runtime-development-target";
const DEFAULT_TARGET: &str = "localhost:9443";

pub type Pairs = BTreeMap<String, String>;

pub struct Functions {
    by_name: BTreeMap<String, Function>,
    /// Annotations from the command line, which override those of every Function.
    overrides: Pairs,
    skipped_steps: Vec<String>,
}

struct Function {
    annotations: Pairs,
    package: String,
}

pub enum Route<'a> {
    Skipped,
    Kcl,
    /// The address at which its function listens.
    Development(&'a str),
    Builtin(Builtin),
}

impl Functions {
    /// Objects that are not Functions are ignored.
    pub fn read(objects: &[Object], overrides: &[Pairs], skipped_steps: &[String]) -> Result<Self> {
        let read = |object: &Object| {
            let annotations = object.parse(&["metadata", "annotations"])?;
            let function = Function { annotations, package: object.parse(&["spec", "package"])? };
            Ok((object.required_text(&["metadata", "name"])?.to_owned(), function))
        };
        Ok(Self {
            by_name: objects
                .iter()
                .filter(|it| it.is("pkg.crossplane.io", "Function"))
                .map(read)
                .collect::<Result<_>>()?,
            overrides: overrides.iter().flat_map(Pairs::clone).collect(),
            skipped_steps: skipped_steps.to_vec(),
        })
    }

    /// Returns the address of a step's Function, if its runtime is `Development`.
    pub fn development_target(&self, step: &Step) -> Option<&str> {
        let annotation =
            |key| self.overrides.get(key).or_else(|| self.by_name.get(&step.function)?.annotations.get(key));
        let target = annotation(DEVELOPMENT_TARGET).filter(|target| !target.is_empty());
        (annotation(RUNTIME)? == "Development").then_some(target.map_or(DEFAULT_TARGET, String::as_str))
    }

    /// Fails if nothing can run the step.
    pub fn route(&self, step: &Step) -> Result<Route<'_>> {
        let Step { name, function, .. } = step;
        let known = self.by_name.get(function);
        Ok(if self.skipped_steps.contains(name) {
            Route::Skipped
        } else if step.is_kcl() {
            Route::Kcl
        } else if let Some(target) = self.development_target(step) {
            Route::Development(target)
        } else if let Some(builtin) = Builtin::of(step, known.map_or("", |it| &it.package)) {
            Route::Builtin(builtin)
        } else {
            let remedy = if known.is_some() { "give" } else { "add a file that gives" };
            bail!(
                "{}: step {name:?} cannot be run, since Function {function:?} is not built in and its input is not a KCLInput\n  \
                 note: to run it, start the function and {remedy} it the annotation {RUNTIME}: Development\n  \
                 note: to go on without it, pass --skip-step {name}",
                step.place()
            )
        })
    }
}
