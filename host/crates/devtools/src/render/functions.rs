//! Which steps can be run, and where their Functions are listening.

use std::collections::BTreeMap;

use anyhow::Result;

use super::files::Pairs;
use crate::manifest::Object;
use crate::pipeline::Step;

const RUNTIME: &str = "render.crossplane.io/runtime";
const DEVELOPMENT_TARGET: &str = "render.crossplane.io/runtime-development-target";
const DEFAULT_TARGET: &str = "localhost:9443";

pub struct Functions {
    /// The annotations of each, by its name.
    written: BTreeMap<String, Pairs>,
    /// Annotations from the command line, which override those of every Function.
    overrides: Pairs,
}

impl Functions {
    pub fn read(objects: &[Object], overrides: &[Pairs]) -> Result<Self> {
        let annotated = |function: &Object| {
            let name = function.required_text(&["metadata", "name"])?;
            Ok((name.to_owned(), function.parse(&["metadata", "annotations"])?))
        };
        Ok(Self {
            written: objects.iter().map(annotated).collect::<Result<_>>()?,
            overrides: overrides.iter().flat_map(Pairs::clone).collect(),
        })
    }

    /// Where a step's Function is listening, if its runtime is `Development`.
    pub fn development_target(&self, step: &Step) -> Option<&str> {
        let annotation = |key| self.overrides.get(key).or_else(|| self.written.get(&step.function)?.get(key));
        let target = annotation(DEVELOPMENT_TARGET).filter(|target| !target.is_empty());
        (annotation(RUNTIME)? == "Development").then_some(target.map_or(DEFAULT_TARGET, String::as_str))
    }

    /// A warning, if the step cannot be run.
    pub fn why_skipped(&self, step: &Step) -> Option<String> {
        if step.is_kcl() || self.development_target(step).is_some() {
            return None;
        }
        let Step { name, function, .. } = step;
        let remedy = if self.written.contains_key(function) { "give" } else { "add a file that gives" };
        Some(format!(
            "{}: step {name:?} is skipped, since its input is not a KCLInput; to run it, start its function and \
             {remedy} Function {function:?} the annotation {RUNTIME}: Development",
            step.place()
        ))
    }
}
