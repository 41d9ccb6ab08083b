//! One step of a pipeline, as its file has it.

use std::path::Path;

use anyhow::Result;
use fkw_crossplane::proto::Requirements;
use fkw_program::{Place, Problem};
use serde_json::json;

use super::{locate, requirements};
use crate::edit::slot;
use crate::manifest::Object;
use crate::terminal;

const FIELDS: [&str; 5] = ["step", "functionRef", "input", "credentials", "requirements"];

pub struct Step {
    pub name: String,
    /// The name of its Function.
    pub function: String,
    pub input: Option<Object>,
    /// What it is given on its first call, without asking.
    pub requirements: Requirements,
    pub(super) written: Object,
}

impl Step {
    pub(super) fn read(written: Object) -> Result<Self> {
        for field in written.fields.keys().filter(|field| !FIELDS.contains(&field.as_str())) {
            let (place, known) = (written.place(&[field]), FIELDS.join(", "));
            terminal::warn(format_args!(
                "{place}: the field {field:?} is ignored, since a step has only {known}"
            ));
        }
        Ok(Self {
            name: written.required_text(&["step"])?.to_owned(),
            function: written.parse(&["functionRef", "name"])?,
            input: written.part(&["input"])?,
            requirements: requirements::declared(&written)?,
            written,
        })
    }

    /// Gives the step a function's directory as its source, unless its input names one.
    pub fn default_source(&mut self, directory: &str) {
        let written = self.input.as_ref().unwrap_or(&self.written);
        let mut input = self.input.as_ref().map_or_else(
            || json!({"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput"}),
            Object::to_json,
        );
        if written.text(&locate::SOURCE).is_empty() && written.get(&["spec", "sourceFrom"]).is_none() {
            *slot(&mut input, &locate::SOURCE) = directory.into();
            self.input = Some(written.with_fields(input));
        }
    }

    pub fn is_kcl(&self) -> bool {
        let is_ours = |input: &Object| input.kind() == "KCLInput" || input.is("krm.kcl.dev", input.kind());
        self.input.as_ref().is_some_and(is_ours)
    }

    /// `spec.source`, if it names a file or a directory on this machine.
    pub fn local_source(&self) -> Option<&Path> {
        let source = self.input.as_ref().filter(|_| self.is_kcl())?.text(&locate::SOURCE);
        fkw_sources::is_path(source).then(|| Path::new(source.trim_end()))
    }

    pub fn place(&self) -> Place {
        self.written.place(&["step"])
    }

    /// Formats an error or a warning of this step's function, starting with a place in the user's files.
    pub fn locate(&self, problem: Problem) -> String {
        match &self.input {
            Some(input) if self.is_kcl() => locate::in_files(input, problem),
            _ => format!("{}: {problem}", self.place()),
        }
    }
}
