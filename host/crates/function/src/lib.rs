//! `RunFunction` itself: each call is one task on the scheduler, within one CPU limit.
//!
//! The server and `render` both call this. It knows nothing of gRPC, logs or metrics.

mod alone;
mod audit;
mod conclude;
mod guard;
mod limit_flags;
mod offload;
mod options;
mod prepare;
mod repeats;
mod response;
mod ruling;
mod search;
mod setup;
mod source_flags;
mod steps;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use fkw_crossplane::{InvalidRequest, Request};
use fkw_policy::{Mode, PolicyFile};
use fkw_program::Problem;
use fkw_sandbox::{Failure, Meter, Sandbox, Usage};
use fkw_scheduler::{Owner, Scheduler, Stopped};
use fkw_sources::Resolver;

pub use audit::{Audit, Listing, Named};
pub use limit_flags::positive_time;
use repeats::Repeats;
pub use response::Response;
use ruling::Ruling;
pub use setup::{Flags, ProgramFlags, Setup};
use steps::Steps;

/// Longer than any name that Kubernetes allows.
const MAX_NAME_BYTES: usize = 256;

pub struct Function {
    scheduler: Scheduler,
    steps: Arc<Steps>,
    /// Only a server has any.
    repeats: Option<Repeats>,
    policy: Option<Arc<PolicyFile>>,
    lists_resources: bool,
}

/// Why a request gets no response at all, not even a fatal result. Crossplane will try again.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The server has no room for it. The function itself never says so.
    QueueFull,
    Deadline,
    Invalid(InvalidRequest),
}

/// What a call leaves behind besides its response. Secret values are masked in it.
#[derive(Debug, Default)]
pub struct Record {
    pub printed: String,
    pub warnings: Vec<Problem>,
    /// The cause of the fatal result, if the input or the program failed.
    pub failure: Option<Problem>,
    pub usage: Usage,
    /// The limit that ended the call, as metrics name it.
    pub limit: Option<&'static str>,
    pub audit: Audit,
}

impl Function {
    pub fn sandbox(&self) -> &Sandbox {
        &self.steps.evaluator.sandbox
    }

    /// Of the cache of compiled programs.
    pub fn statistics(&self) -> fkw_linker::Statistics {
        self.steps.evaluator.statistics()
    }

    pub fn resolver(&self) -> &Resolver {
        &self.steps.resolver
    }

    pub fn policy(&self) -> Option<&Arc<PolicyFile>> {
        self.policy.as_ref()
    }

    /// Dropping the future stops the call.
    pub async fn run(
        &self,
        request: &Arc<Request>,
        deadline: Option<Instant>,
    ) -> (Result<Response, Refusal>, Record) {
        let owner = Owner::new(request.tenant(), &xr_name(request));
        let policy = self.policy.as_ref().map(|file| file.current());
        let ruling = Ruling::new(policy.as_deref(), request, self.lists_resources);
        let (task, meter) =
            (self.scheduler.task(owner.clone()), Meter::new(self.sandbox().limits.max_print_size));
        let work = self.steps.clone().respond(request.clone(), ruling.clone(), deadline, meter.clone());
        let (result, mut record) = match self.scheduler.run(&task, deadline, work).await {
            Ok(Ok((response, record))) => (Ok(response), record),
            Ok(Err(invalid)) => (Err(Refusal::Invalid(invalid)), Record::default()),
            Err(stopped) => self.report_stop(owner, request, &ruling, stopped, &meter).await,
        };
        if result.is_ok() && record.limit.is_none() {
            self.scheduler.set_precedent(&task);
        }
        record.usage = meter.usage(&task);
        record.audit = ruling.close(record.usage);
        // A server logs these itself.
        let allowed =
            record.audit.violations.iter().filter(|(_, mode)| self.repeats.is_none() && *mode == Mode::Audit);
        record.warnings.extend(allowed.map(|(violation, _)| format!("this would be {violation}").into()));
        record.warnings.retain(|warning| self.is_new(request, &warning.to_string()));
        (result, record)
    }

    /// False if the same was said of this XR lately. Crossplane calls for each XR about once a minute.
    pub fn is_new(&self, request: &Request, text: &str) -> bool {
        self.repeats.as_ref().is_none_or(|repeats| repeats.is_new((request.xr(), text)))
    }

    /// What a stopped call printed has to be masked too, and that is its tenant's work.
    async fn report_stop(
        &self,
        owner: Owner,
        request: &Arc<Request>,
        ruling: &Arc<Ruling>,
        stopped: Stopped,
        meter: &Meter,
    ) -> (Result<Response, Refusal>, Record) {
        let printed = meter.take_printed();
        if stopped == Stopped::Deadline && printed.is_empty() {
            return (Err(Refusal::Deadline), Record::default());
        }
        let (steps, request, ruling) = (self.steps.clone(), request.clone(), ruling.clone());
        let work = async move {
            let draft = steps.failed(&request, &ruling, stopped.into());
            steps.finish(&request, draft, printed).await
        };
        match self.scheduler.run_aside(owner, work).await {
            Ok((_, record)) if stopped == Stopped::Deadline => (Err(Refusal::Deadline), record),
            Ok((response, record)) => (Ok(response), record),
            Err(_) => (Err(Refusal::Deadline), Record::default()),
        }
    }
}

/// How a call ended, as metrics and the audit log name it.
pub fn outcome(result: &Result<Response, Refusal>) -> &'static str {
    match result {
        Ok(response) if response.fatal.is_none() => "ok",
        Ok(_) => "fatal",
        Err(Refusal::QueueFull) => "queue_full",
        Err(Refusal::Invalid(_)) => "invalid",
        Err(Refusal::Deadline) => "deadline",
    }
}

/// `KIND/NAMESPACE/NAME`, without the parts that are empty.
pub fn xr_name(request: &Request) -> String {
    let xr = request.xr();
    let parts = [xr.kind, xr.namespace, xr.name].into_iter().filter(|part| !part.is_empty());
    parts.map(|part| &part[..part.floor_char_boundary(MAX_NAME_BYTES)]).collect::<Vec<_>>().join("/")
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::QueueFull => formatter
                .write_str("too many calls are waiting (--max-queued-calls, --memory-budget); try again"),
            Self::Deadline => Failure::Deadline.fmt(formatter),
            Self::Invalid(invalid) => invalid.fmt(formatter),
        }
    }
}

impl std::error::Error for Refusal {}
