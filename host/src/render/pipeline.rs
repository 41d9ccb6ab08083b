//! Runs a Composition's steps as Crossplane does.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use fkw_crossplane::proto::{self, Condition, Resource, RunFunctionRequest, RunFunctionResponse, State};

use super::files::{Inputs, Object, Step};
use super::requirements::{Selector, fetch};
use super::runner::Runner;
use super::tell;

/// How often Crossplane calls one step before it gives up on the requirements settling.
const MAX_CALLS: usize = 6;

#[derive(Default)]
pub struct Outcome {
    pub desired: State,
    pub context: Bytes,
    pub conditions: Vec<Condition>,
    /// Each with the name of its step.
    pub results: Vec<(String, proto::Result)>,
}

pub async fn run(runner: &mut Runner, inputs: &Inputs) -> Result<Outcome> {
    let resource = |object: &Object| Resource { resource: Some(object.encode()), ..Default::default() };
    let observed = State {
        composite: Some(resource(&inputs.xr)),
        resources: inputs.observed.iter().map(|(name, object)| (name.clone(), resource(object))).collect(),
    };
    let mut outcome = Outcome::default();
    for step in &inputs.steps {
        let Some(input) = step.input.as_ref().filter(|input| is_kcl(input)) else {
            tell(&format!("warning: step {:?} is skipped, because its input is not a KCLInput", step.name));
            continue;
        };
        let request = RunFunctionRequest {
            observed: Some(observed.clone()),
            desired: Some(outcome.desired),
            context: Some(outcome.context),
            input: Some(input.encode()),
            ..Default::default()
        };
        let response = run_step(runner, step, request, &inputs.required).await;
        let response = response.with_context(|| format!("pipeline step {:?}", step.name))?;
        outcome.desired = response.desired.unwrap_or_default();
        outcome.context = response.context.unwrap_or_default();
        outcome.conditions.extend(response.conditions);
        outcome.results.extend(response.results.into_iter().map(|result| (step.name.clone(), result)));
    }
    Ok(outcome)
}

fn is_kcl(input: &Object) -> bool {
    input.kind() == "KCLInput" || input.text(&["apiVersion"]).starts_with("krm.kcl.dev/")
}

/// Calls a step with what it last asked for, until it asks for the same again.
async fn run_step(
    runner: &mut Runner,
    step: &Step,
    mut request: RunFunctionRequest,
    available: &[Object],
) -> Result<RunFunctionResponse> {
    let declared = step.requirements.iter().flat_map(|requirements| &requirements.required_resources);
    let declared = fetch(&declared.cloned().map(Selector::into_entry).collect(), available);
    request.required_resources = declared.clone();
    let mut asked = proto::Requirements::default();
    for _ in 0..MAX_CALLS {
        let response = runner.call(&request).await?;
        if let Some(message) = response.fatal_message() {
            bail!("{message}");
        }
        let requirements = response.requirements.clone().unwrap_or_default();
        if requirements == asked {
            return Ok(response);
        }
        request.extra_resources = fetch(&requirements.extra_resources, available);
        request.required_resources = declared.clone();
        request.required_resources.extend(fetch(&requirements.resources, available));
        request.context = response.context;
        asked = requirements;
    }
    bail!("its requirements still changed after {MAX_CALLS} calls")
}
