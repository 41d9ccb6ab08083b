//! One run of a program: what it is given, and what its output leads to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use fkw_program::Problem;

use crate::proto::{ResourceSelector, RunFunctionResponse};
use crate::secrets::scope;
use crate::{AddInput, Input, Notice, Request, Target, apply, documents, observed, options};

/// What the operator has decided, as programs may see it. None of it may be secret.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Serves an input that names no source.
    pub default_source: String,
    /// Comes before each input's own.
    pub dependencies: String,
    /// `option("env")`.
    pub variables: BTreeMap<String, String>,
    /// `--allow-secret-namespace`: namespaces whose Secrets any program may require. `*` is all of them.
    pub secret_namespaces: BTreeSet<String>,
}

#[derive(Debug)]
pub struct Call {
    request: Arc<Request>,
    input: Input,
    settings: Arc<Settings>,
}

#[derive(Debug)]
pub struct Answer {
    pub response: RunFunctionResponse,
    pub notices: Vec<Notice>,
}

impl Call {
    /// The error becomes a fatal result, and names the input's field that is wrong.
    pub fn new(request: Arc<Request>, settings: Arc<Settings>) -> Result<Self, Box<Problem>> {
        Ok(Self { input: Input::read(&request, &settings)?, request, settings })
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn shared_request(&self) -> &Arc<Request> {
        &self.request
    }

    pub(crate) fn from_parts(request: Arc<Request>, input: Input, settings: Arc<Settings>) -> Self {
        Self { request, input, settings }
    }

    pub(crate) fn into_parts(self) -> (Arc<Request>, Input, Arc<Settings>) {
        (self.request, self.input, self.settings)
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A built-in option as a `Value` of `wit/value.proto`, or `None` if there is none of that name.
    ///
    /// Large parts of the request are neither copied nor read, but given to `add_input` and referred to.
    /// `inline` says whether the source is the code itself, which changes the order of a few keys.
    pub fn option(&self, name: &str, inline: bool, add_input: AddInput<'_>) -> Option<Bytes> {
        options::encode(self, name, inline, add_input)
    }

    /// `output` is a `google.protobuf.ListValue` of the program's documents, and is not trusted.
    pub fn answer(&self, output: &[u8]) -> Answer {
        self.answer_with(output, &|_| false)
    }

    /// As `answer`, but the rule about other namespaces' Secrets skips each requirement that `is_exempt`.
    pub fn answer_with(&self, output: &[u8], is_exempt: &dyn Fn(&ResourceSelector) -> bool) -> Answer {
        let mut notices = Vec::new();
        let response = documents::read(output, self.input.target, &mut notices)
            .map_err(run_failure)
            .and_then(|documents| apply::respond(&self.request, &self.input, documents, &mut notices))
            .and_then(|response| {
                scope::check(&self.request, &self.settings, &response, is_exempt).map(|()| response)
            })
            .unwrap_or_else(|message| self.request.fail(message));
        Answer { response, notices }
    }

    /// Names the observed resources that the response leaves out, if this step may be why.
    pub fn undesired(&self, response: &RunFunctionResponse) -> Option<Notice> {
        let only_patches = matches!(self.input.target, Target::PatchDesired | Target::Xr);
        if only_patches || !observed::takes_effect(&self.request, response) {
            return None;
        }
        Notice::undesired(observed::undesired(&self.request, response))
    }
}

/// The text of the fatal result for a program that could not be fetched, compiled or run.
pub fn run_failure(cause: impl Display) -> String {
    format!("failed to run kcl function pipelines: {cause}")
}
