//! Runs an XR's pipeline with both functions. Each call goes to both, and function-kcl's answer leads to the next.

use std::fmt;

use anyhow::Result;
use fkw_crossplane::proto::{RunFunctionRequest, RunFunctionResponse};
use fkw_function::Function;
use fkw_program::Compatibility;

use super::cluster::Case;
use super::difference::{self, Difference};
use super::peer::Peer;
use super::remedy;
use crate::pipeline::{self, Outcome, Runner, Step, World};

pub struct Lockstep {
    pub incumbent: Peer,
    pub candidate: Candidate,
    pub steps: Steps,
}

pub enum Candidate {
    Local(Box<Function>),
    Remote(Peer),
}

/// Which steps are compared.
pub struct Steps {
    pub function_name: Option<String>,
}

impl Steps {
    pub fn includes(&self, step: &Step) -> bool {
        self.function_name.as_ref().map_or_else(|| step.is_kcl(), |name| step.function == *name)
    }
}

impl fmt::Display for Steps {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function_name {
            Some(name) => write!(formatter, "a step that calls the Function {name:?}"),
            None => formatter.write_str("a step whose input is a KCLInput"),
        }
    }
}

/// What came of one XR.
pub struct Comparison<'a> {
    /// For each step that was called.
    pub differences: Vec<StepDifferences<'a>>,
    /// The steps of other functions.
    pub skipped: Vec<&'a Step>,
    /// The observed resources that even function-kcl no longer asks for.
    pub undesired: Vec<&'a str>,
    /// Why the pipeline did not reach its end.
    pub error: Option<anyhow::Error>,
}

pub struct StepDifferences<'a> {
    pub step: &'a Step,
    pub differences: Vec<Difference>,
    /// The settings under which no call of the step differs.
    pub remedies: Vec<Compatibility>,
}

impl Candidate {
    async fn call(&mut self, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
        match self {
            Self::Local(function) => Ok(pipeline::call_local(function, request).await?.0),
            Self::Remote(peer) => peer.call(request).await,
        }
    }
}

impl Lockstep {
    /// Whether there is no use in going on.
    pub fn is_lost(&self) -> bool {
        self.incumbent.is_lost() || matches!(&self.candidate, Candidate::Remote(peer) if peer.is_lost())
    }

    pub async fn compare<'a>(&mut self, case: &'a Case<'a>, world: &mut World) -> Comparison<'a> {
        world.xr = Some(case.xr.clone());
        world.observed = case.observed.iter().map(|(&name, &object)| (name.into(), object.clone())).collect();
        let steps = &case.pipeline.steps;
        let skipped: Vec<_> = steps.iter().filter(|step| !self.steps.includes(step)).collect();
        let mut run = Run {
            functions: self,
            case,
            differences: steps
                .iter()
                .map(|step| StepDifferences {
                    step,
                    differences: Vec::new(),
                    remedies: remedy::SETTINGS.into(),
                })
                .collect(),
        };
        let outcome = case.pipeline.run(world, &mut run).await;

        // A step with no input is nearly always one that only sets readiness.
        let is_whole = skipped.iter().all(|step| step.input.is_none());
        let undesired = |outcome: &Outcome| {
            case.observed
                .keys()
                .copied()
                .filter(|&name| !outcome.desired.resources.contains_key(name))
                .collect()
        };
        let undesired = outcome.as_ref().ok().filter(|_| is_whole).map(undesired).unwrap_or_default();
        let mut differences = run.differences;
        differences.retain(|step| !step.differences.is_empty());
        Comparison { differences, skipped, undesired, error: outcome.err() }
    }
}

struct Run<'f, 'a> {
    functions: &'f mut Lockstep,
    case: &'a Case<'a>,
    differences: Vec<StepDifferences<'a>>,
}

impl Runner for Run<'_, '_> {
    fn runs(&self, step: &Step) -> bool {
        self.functions.steps.includes(step)
    }

    async fn call(&mut self, step: &Step, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
        let request = self.with_connection_details(request);
        let theirs = self.functions.incumbent.call(&request).await?;
        let ours = self.functions.candidate.call(&request).await?;
        let (differences, mut remedies) = (difference::between(&theirs, &ours)?, Vec::new());
        for setting in remedy::SETTINGS {
            if differences.is_empty() || {
                let declared = self.functions.candidate.call(&remedy::declaring(setting, &request)?).await?;
                difference::between(&theirs, &declared)?.is_empty()
            } {
                remedies.push(setting);
            }
        }
        self.note(step, differences, &remedies);
        Ok(if theirs.fatal_message().is_some() { ours } else { theirs })
    }
}

impl Run<'_, '_> {
    fn with_connection_details(&self, request: &RunFunctionRequest) -> RunFunctionRequest {
        let mut request = request.clone();
        for (name, resource) in request.observed.iter_mut().flat_map(|state| &mut state.resources) {
            resource.connection_details =
                self.case.connection_details.get(&**name).cloned().unwrap_or_default();
        }
        request
    }

    /// A step is called until its requirements settle. Of all but the last answer, Crossplane uses only a part.
    fn note(&mut self, step: &Step, latest: Vec<Difference>, remedies: &[Compatibility]) {
        if let Some(noted) = self.differences.iter_mut().find(|it| std::ptr::eq(it.step, step)) {
            noted.differences.retain(|earlier| earlier.affects_next_call() && !latest.contains(earlier));
            noted.differences.extend(latest);
            noted.remedies.retain(|setting| remedies.contains(setting));
        }
    }
}
