//! Runs an XR's pipeline with both functions. Each call goes to both, and function-kcl's answer leads to the next.

use anyhow::{Result, ensure};
use fkw_crossplane::proto::RunFunctionRequest;
use fkw_function::Function;
use fkw_program::Compatibility;

use super::difference::{self, Difference};
use super::peer::Peer;
use super::remedy;
use crate::pipeline::{self, Case, ClusterState, Functions, Outcome, Remote, Reply, Route, Runner, Step};

pub struct Lockstep {
    pub baseline: Peer,
    pub candidate: Candidate,
    pub steps: Steps,
}

pub enum Candidate {
    Local(Box<Function>),
    Remote(Box<Peer>),
}

/// Which steps are compared.
pub struct Steps {
    pub function_name: Option<String>,
    pub functions: Functions,
    /// Whether `--context` stands for the steps that cannot be run.
    pub has_context: bool,
}

impl Steps {
    pub fn includes(&self, step: &Step) -> bool {
        !matches!(self.functions.route(step), Ok(Route::Skipped))
            && self.function_name.as_ref().map_or_else(|| step.is_kcl(), |name| step.function == *name)
    }

    fn runs(&self, step: &Step) -> bool {
        self.includes(step)
            || matches!(self.functions.route(step), Ok(Route::Builtin(_) | Route::Development(_)))
    }

    /// Fails if a compared step would lack the output of an earlier one that cannot be run.
    pub fn check(&self, steps: &[Step]) -> Result<()> {
        let last = steps.iter().rposition(|step| self.includes(step)).filter(|_| !self.has_context);
        for step in steps[..last.unwrap_or(0)].iter().filter(|step| !self.runs(step)) {
            ensure!(
                matches!(self.functions.route(step)?, Route::Skipped),
                "{}: step {1:?} is not among those compared, and later steps may need its output\n  \
                 note: to go on without it, pass --skip-step {1}",
                step.place(),
                step.name
            );
        }
        Ok(())
    }
}

/// The result for one XR.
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
    async fn call(&mut self, request: &RunFunctionRequest) -> Result<Reply> {
        match self {
            Self::Local(function) => pipeline::call_local(function, request)
                .await
                .map(|(response, record)| (response, record.failure)),
            Self::Remote(peer) => Ok((peer.call(request).await?, None)),
        }
    }
}

impl Lockstep {
    /// Whether either function can no longer be reached.
    pub fn is_unreachable(&self) -> bool {
        self.baseline.is_unreachable()
            || matches!(&self.candidate, Candidate::Remote(peer) if peer.is_unreachable())
    }

    pub async fn compare<'a>(&mut self, case: &'a Case<'a>, state: &mut ClusterState) -> Comparison<'a> {
        state.observe(case);
        let steps = &case.pipeline.steps;
        let skipped: Vec<_> = steps.iter().filter(|step| !self.steps.runs(step)).collect();
        let mut run = Run {
            functions: self,
            differences: steps
                .iter()
                .map(|step| StepDifferences {
                    step,
                    differences: Vec::new(),
                    remedies: remedy::SETTINGS.into(),
                })
                .collect(),
        };
        let outcome = case.pipeline.run(state, &mut run).await;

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
    differences: Vec<StepDifferences<'a>>,
}

impl Runner for Run<'_, '_> {
    fn runs(&self, step: &Step) -> bool {
        self.functions.steps.runs(step)
    }

    async fn call(&mut self, step: &Step, request: &RunFunctionRequest) -> Result<Reply> {
        let steps = &self.functions.steps;
        match steps.functions.route(step).ok().filter(|_| !steps.includes(step)) {
            Some(Route::Builtin(builtin)) => return Ok((builtin.run(step, request)?, None)),
            Some(Route::Development(target)) => {
                return Ok((Remote::connect(target).await?.call(request).await?, None));
            }
            _ => {}
        }
        let theirs = self.functions.baseline.call(request).await?;
        let (ours, failure) = self.functions.candidate.call(request).await?;
        let (differences, mut remedies) =
            (difference::between(&theirs, &ours, failure.as_ref())?, Vec::new());
        for setting in remedy::SETTINGS {
            if differences.is_empty() || {
                let declared = self.functions.candidate.call(&remedy::declaring(setting, request)?).await?;
                difference::between(&theirs, &declared.0, None)?.is_empty()
            } {
                remedies.push(setting);
            }
        }
        self.note(step, differences, &remedies);
        Ok(if theirs.fatal_message().is_some() { (ours, failure) } else { (theirs, None) })
    }
}

impl Run<'_, '_> {
    /// A step is called until its requirements settle. Of all but the last answer, Crossplane uses only a part.
    fn note(&mut self, step: &Step, latest: Vec<Difference>, remedies: &[Compatibility]) {
        if let Some(noted) = self.differences.iter_mut().find(|it| std::ptr::eq(it.step, step)) {
            noted.differences.retain(|earlier| earlier.affects_next_call() && !latest.contains(earlier));
            noted.differences.extend(latest);
            noted.remedies.retain(|setting| remedies.contains(setting));
        }
    }
}
