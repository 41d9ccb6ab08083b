//! Crossplane's side of the protocol: runs the steps of a Composition or an Operation.
//!
//! It is given what a cluster would hold, as a [`ClusterState`], and a [`Runner`] that answers each call.

mod builtin;
mod cluster;
mod credentials;
mod functions;
mod locate;
mod remote;
mod requirements;
mod schemas;
mod selection;
mod step;

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use bytes::Bytes;
use fkw_crossplane::Request;
use fkw_crossplane::proto::{
    self, Capability, Condition, RequestMeta, Resource, RunFunctionRequest, RunFunctionResponse, State,
};
use fkw_function::{Function, Record};
use fkw_program::Problem;
use prost::Message;
use serde_json::{Map, Value as Json};

use crate::manifest::Object;
pub use builtin::Builtin;
pub use cluster::{Case, Cluster};
pub use functions::{Functions, Pairs, Route};
pub use locate::parse_fatal;
pub use remote::Remote;
pub use schemas::Schemas;
pub use selection::{composition_for, is_composition, is_for, is_operation, is_revision, resolve_revisions};
pub use step::Step;

/// The annotation that ties a composed resource to its name among the desired ones.
pub const RESOURCE_NAME: &str = "crossplane.io/composition-resource-name";
/// How often Crossplane calls one step before it gives up on the requirements settling.
const MAX_CALLS: usize = 6;
const CAPABILITIES: [Capability; 5] = [
    Capability::Capabilities,
    Capability::RequiredResources,
    Capability::Credentials,
    Capability::Conditions,
    Capability::RequiredSchemas,
];

pub struct Pipeline {
    pub steps: Vec<Step>,
}

/// What Crossplane would find in its cluster.
#[derive(Default)]
pub struct ClusterState {
    /// An Operation has none.
    pub xr: Option<Object>,
    /// The composed resources that exist, by their [`RESOURCE_NAME`].
    pub observed: BTreeMap<String, Object>,
    /// The connection details of those resources.
    pub connection_details: BTreeMap<String, BTreeMap<String, Bytes>>,
    /// What steps may ask for.
    pub required: Vec<Object>,
    pub secrets: Vec<Object>,
    pub schemas: Schemas,
    /// What the first step is given.
    pub context: Map<String, Json>,
}

pub(crate) trait Runner {
    /// Returns false for a step that is skipped.
    fn runs(&self, step: &Step) -> bool;

    async fn call(&mut self, step: &Step, request: &RunFunctionRequest) -> Result<Reply>;
}

/// A response, and the cause of its fatal result if the function ran in this process.
pub type Reply = (RunFunctionResponse, Option<Problem>);

#[derive(Default)]
pub struct Outcome {
    pub desired: State,
    pub context: Bytes,
    pub conditions: Vec<Condition>,
    /// Each of these comes with the name of its step.
    pub results: Vec<(String, proto::Result)>,
    pub outputs: Vec<(String, Bytes)>,
    /// The names of the steps that were not run.
    pub skipped: Vec<String>,
}

impl Pipeline {
    /// Reads the pipeline of a Composition, an Operation, or the template in a CronOperation or a WatchOperation.
    pub fn of(object: &Object) -> Result<Self> {
        let path = Self::path_in(object);
        let steps: Vec<_> = object.list(path)?.into_iter().map(Step::read).collect::<Result<_>>()?;
        ensure!(!steps.is_empty(), "{}: the {} has no {}", object.place(path), object.kind(), path.join("."));
        Ok(Self { steps })
    }

    pub fn path_in(object: &Object) -> &'static [&'static str] {
        match object.get(&["spec", "operationTemplate"]) {
            Some(_) => &["spec", "operationTemplate", "spec", "pipeline"],
            None => &["spec", "pipeline"],
        }
    }

    /// A fatal result is an error, which starts with its place.
    pub(crate) async fn run(&self, state: &ClusterState, runner: &mut impl Runner) -> Result<Outcome> {
        let composed = |(name, object): (&String, _)| {
            let connection_details = state.connection_details.get(name).cloned().unwrap_or_default();
            (name.clone(), Resource { connection_details, ..resource(object) })
        };
        let observed = state.xr.as_ref().map(|xr| State {
            composite: Some(resource(xr)),
            resources: state.observed.iter().map(composed).collect(),
        });
        let mut outcome =
            Outcome { context: fkw_crossplane::value::from_json(&state.context), ..Outcome::default() };
        for step in &self.steps {
            if !runner.runs(step) {
                outcome.skipped.push(step.name.clone());
                continue;
            }
            let request = RunFunctionRequest {
                meta: Some(RequestMeta {
                    tag: String::new(),
                    capabilities: CAPABILITIES.map(i32::from).into(),
                }),
                observed: observed.clone(),
                desired: Some(take(&mut outcome.desired)),
                context: Some(take(&mut outcome.context)),
                credentials: credentials::for_step(step, &state.secrets)?,
                input: step.input.as_ref().map(Object::encode),
                ..Default::default()
            };
            outcome.add(&step.name, call_until_stable(step, request, state, runner).await?);
        }
        Ok(outcome)
    }
}

impl ClusterState {
    /// Makes this the state for one XR of a cluster.
    pub fn observe(&mut self, case: &Case<'_>) {
        self.xr = Some(case.xr.clone());
        self.observed = case.observed.iter().map(|(&name, &object)| (name.into(), object.clone())).collect();
        self.connection_details =
            case.connection_details.iter().map(|(&name, data)| (name.into(), data.clone())).collect();
    }
}

impl Outcome {
    fn add(&mut self, step: &str, response: RunFunctionResponse) {
        self.desired = response.desired.unwrap_or_default();
        self.context = response.context.unwrap_or_default();
        self.conditions.extend(response.conditions);
        self.results.extend(response.results.into_iter().map(|result| (step.to_owned(), result)));
        self.outputs.extend(response.output.map(|output| (step.to_owned(), output)));
    }
}

/// Calls a step with what it last asked for, until it asks for the same again.
async fn call_until_stable(
    step: &Step,
    mut request: RunFunctionRequest,
    state: &ClusterState,
    runner: &mut impl Runner,
) -> Result<RunFunctionResponse> {
    let in_step = |error: anyhow::Error| anyhow!("{}: step {:?}: {error:#}", step.place(), step.name);
    let mut asked = proto::Requirements::default();
    for _ in 0..MAX_CALLS {
        requirements::supply(&mut request, [&step.requirements, &asked], state).map_err(in_step)?;
        let (response, failure) = runner.call(step, &request).await.map_err(in_step)?;
        if let Some(message) = response.fatal_message() {
            let failure = failure.unwrap_or_else(|| parse_fatal(message));
            bail!("{}\n  note: {}: in step {:?}", step.locate(failure), step.place(), step.name);
        }
        let requirements = response.requirements.clone().unwrap_or_default();
        if requirements == asked {
            return Ok(response);
        }
        (request.context, asked) = (response.context, requirements);
    }
    Err(in_step(anyhow!("its requirements still changed after {MAX_CALLS} calls")))
}

/// Answers a call in this process, from the same bytes that the server would be sent.
pub async fn call_local(
    function: &Function,
    request: &RunFunctionRequest,
) -> Result<(RunFunctionResponse, Record)> {
    let request = Arc::new(Request::decode(request.encode_to_vec().into())?);
    let (response, record) = function.run(&request, None).await;
    Ok((RunFunctionResponse::decode(response?.bytes)?, record))
}

fn resource(object: &Object) -> Resource {
    Resource { resource: Some(object.encode()), ..Default::default() }
}
