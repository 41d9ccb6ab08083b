//! The steps of one call, as a worker runs them: read the input, resolve the source, evaluate, apply, mask.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use bytes::Bytes;
use fkw_crossplane::proto::RunFunctionResponse;
use fkw_crossplane::{Answer, Call, InvalidRequest, Masker, Notice, Request, Settings, run_failure};
use fkw_linker::Evaluator;
use fkw_program::{Compatibility, Place, Problem, Program};
use fkw_sandbox::{DiagnosticKind, Failure, Limit, Meter};
use fkw_scheduler::{Lease, Slot};
use fkw_sources::Resolver;

use crate::offload::Offload;
use crate::options::Evaluation;
use crate::prepare::Halt;
use crate::response::{Bounds, Response};
use crate::ruling::Ruling;
use crate::{Record, search};

/// Of the warnings about a program's output. No call may fill the log.
const MAX_NOTICES: usize = 16;

/// The most memory that applying an output takes for each of its bytes, and what its response then keeps.
const APPLYING_FACTOR: usize = 24;
const RESPONSE_FACTOR: usize = 2;

/// A byte of a request costs about this much less time than a byte of output. A masked byte costs more.
pub(crate) const REQUEST_DIVISOR: usize = 8;
const MASKING_FACTOR: usize = 8;

pub(crate) struct Steps {
    pub evaluator: Arc<Evaluator>,
    pub resolver: Resolver,
    pub settings: Arc<Settings>,
    pub variables: Arc<[(String, String)]>,
    /// `--compatibility`.
    pub compatibility: Option<Compatibility>,
    pub bounds: Bounds,
    pub offload: Offload,
    /// A command sees the whole pipeline, so it can tell for certain what is deleted. A server warns.
    pub warns_of_undesired: bool,
}

/// A response before it is masked and encoded.
pub(crate) struct Draft {
    response: RunFunctionResponse,
    warnings: Vec<Problem>,
    failure: Option<Problem>,
    limit: Option<Limit>,
}

impl Steps {
    pub async fn respond(
        self: Arc<Self>,
        mut request: Arc<Request>,
        ruling: Arc<Ruling>,
        deadline: Option<Instant>,
        meter: Arc<Meter>,
    ) -> Result<(Response, Record), InvalidRequest> {
        let (time, shared, settings) = (SystemTime::now(), request.clone(), self.settings.clone());
        let read = move || shared.check().map(|()| Call::new(shared, settings));
        let prepared = match self.offload.run(request.size() / REQUEST_DIVISOR, read).await? {
            Ok(call) => self.prepare(call, &mut request, &ruling, time, deadline).await,
            Err(problem) => Err(Halt::Input(problem)),
        };
        let draft = match prepared {
            Ok(evaluation) => {
                let attempt = |lease| self.attempt(lease, &request, &evaluation, &meter);
                return Ok(self.evaluator.sandbox.budget.run(Slot::Instance, attempt).await);
            }
            Err(Halt::Ask(response)) => Draft::plain(*response),
            Err(Halt::Input(problem)) => Draft::fatal(&request, problem.to_string(), *problem),
            Err(Halt::Fatal(message)) => Draft::plain(request.fail(message)),
            Err(Halt::Source(cause)) => Draft::fatal(&request, run_failure(&cause), cause.into()),
        };
        Ok(self.finish(&request, draft, String::new()).await)
    }

    /// All that needs an instance or much memory. It starts again if it is preempted.
    async fn attempt(
        &self,
        lease: Lease,
        request: &Arc<Request>,
        evaluation: &Evaluation,
        meter: &Arc<Meter>,
    ) -> (Response, Record) {
        let mut memory = lease.reservation();
        let draft = async {
            let Evaluation { call, program, .. } = evaluation;
            let declared = call.input().compatibility.or(self.compatibility);
            let output = self
                .evaluator
                .evaluate(&lease, program, &evaluation.under(declared.unwrap_or_default()), meter)
                .await?;
            let Answer { mut response, mut notices } =
                self.apply(&lease, evaluation, output.bytes.clone()).await?;
            memory.resize(output.bytes.len() * RESPONSE_FACTOR).await?;
            if declared.is_none() && !output.differences.is_empty() {
                response = self.guard(&lease, evaluation, response, &output.differences).await?;
            }
            let response = self.conclude(evaluation, response, output.bytes.len()).await;
            notices.truncate(MAX_NOTICES);
            notices.extend(self.warns_of_undesired.then(|| call.undesired(&response)).flatten());
            let warnings = output.warnings.into_iter().map(|warning| *warning.problem);
            let warnings = warnings
                .chain(notices.iter().map(|notice| placed(notice, program, !self.warns_of_undesired)))
                .collect();
            Ok(Draft { response, warnings, failure: None, limit: None })
        };
        let draft = draft.await.unwrap_or_else(|failure| self.failed(request, &evaluation.ruling, failure));
        self.finish(request, draft, meter.take_printed()).await
    }

    pub async fn apply(
        &self,
        lease: &Lease,
        evaluation: &Evaluation,
        output: Bytes,
    ) -> Result<Answer, Failure> {
        let most = self.evaluator.sandbox.budget.capacity().max_reservation() / 3 * 2;
        let memory = lease.reserve(most.min(output.len() * APPLYING_FACTOR)).await?;
        let (call, ruling) = (evaluation.call.clone(), evaluation.ruling.clone());
        let size = output.len() + call.request().size() / REQUEST_DIVISOR;
        let answer = move || call.answer_with(&output, &|selector| ruling.decides(call.request(), selector));
        Ok(self.offload.run(size, move || (answer(), memory)).await.0)
    }

    pub fn failed(&self, request: &Request, ruling: &Ruling, failure: Failure) -> Draft {
        if let Failure::Limit(limit) = failure
            && let Some(message) = ruling.claim(limit)
        {
            return Draft { limit: Some(limit), ..Draft::plain(request.fail(message)) };
        }
        let (problem, limit): (Problem, _) = match failure {
            Failure::Diagnostic(diagnostic) => (*diagnostic.problem, None),
            Failure::Limit(limit @ Limit::OutputSize(_)) => (self.bounds.output_excess().into(), Some(limit)),
            Failure::Limit(limit) => (limit.to_string().into(), Some(limit)),
            failure => (failure.to_string().into(), None),
        };
        Draft { limit, ..Draft::fatal(request, run_failure(&problem), problem) }
    }

    /// Every text that leaves a call passes through here, and is masked.
    pub async fn finish(
        &self,
        request: &Arc<Request>,
        draft: Draft,
        mut printed: String,
    ) -> (Response, Record) {
        let Draft { response, mut warnings, mut failure, limit } = draft;
        let results = response.results.iter().map(|result| result.message.len());
        let conditions = response.conditions.iter().flat_map(|it| &it.message).map(String::len);
        let text = results
            .chain(conditions)
            .chain(warnings.iter().chain(&failure).map(|it| it.to_string().len()))
            .sum::<usize>()
            + printed.len();
        let size = if text == 0 { 0 } else { text * MASKING_FACTOR + request.size() / REQUEST_DIVISOR };
        let (request, bounds) = (request.clone(), self.bounds);
        let finish = move || {
            let masker = Masker::new(request.clone());
            masker.mask(&mut printed);
            warnings.iter_mut().chain(&mut failure).for_each(|it| bounds.mask_problem(&masker, it));
            let response = bounds.encode(&request, &masker, response);
            let limit = if response.was_too_large {
                Some(Limit::OutputSize(bounds.max_response_size))
            } else {
                limit
            };
            (
                response,
                Record { printed, warnings, failure, limit: limit.map(Limit::name), ..Record::default() },
            )
        };
        self.offload.run(size, finish).await
    }
}

impl Draft {
    fn fatal(request: &Request, message: String, cause: Problem) -> Self {
        Self { failure: Some(cause), ..Self::plain(request.fail(message)) }
    }

    fn plain(response: RunFunctionResponse) -> Self {
        Self { response, warnings: Vec::new(), failure: None, limit: None }
    }
}

/// In the form of the sandbox's own warnings. The output does not say which line made a value,
/// so a command searches the entry files. A server does not spend time on that.
fn placed(notice: &Notice, program: &Program, may_search: bool) -> Problem {
    let last_file = program.layout().entries.last().map(|path| program.display_path(path));
    let place = notice.input_field().or(last_file).unwrap_or("spec.source");
    let found =
        notice.source_text().filter(|_| may_search).and_then(|text| search::first_place(program, text));
    Problem {
        place: found.or_else(|| Some(Place { file: place.escape_debug().to_string(), line: 0, column: 0 })),
        field: notice.input_field().iter().flat_map(|field| field.split('.')).map(str::to_owned).collect(),
        label: Some(DiagnosticKind::Warning.label()),
        ..notice.to_string().into()
    }
}
