//! The way in: start a sandbox, take a ticket, evaluate.

use std::fmt;
use std::sync::Arc;

use fkw_sources::{Program, Size};

use crate::budget::queue::{Place, Queue};
use crate::evaluation::{Evaluator, Success};
use crate::guest::{Guest, Precompiled};
use crate::link::Linker;
use crate::meter::Meter;
use crate::scheduler::{Scheduler, Start};
use crate::{Call, Failure, Limits, Report, Statistics};

/// The evaluator, its cache and its workers. Cloning it copies a pointer.
///
/// Calls share compiled code and nothing else: each runs in a new instance, and no answer is kept.
#[derive(Clone)]
pub struct Sandbox(Arc<Parts>);

struct Parts {
    evaluator: Arc<Evaluator>,
    queue: Arc<Queue>,
    scheduler: Scheduler,
}

/// A sandbox that has opened all it needs, and has no threads yet.
///
/// Landlock confines a thread and those that it starts later. So confine the process between
/// [`Sandbox::prepare`] and [`Prepared::start`].
pub struct Prepared(Arc<Evaluator>);

/// A request's place in its tenant's queue, and its share of the memory budget.
pub struct Ticket {
    sandbox: Sandbox,
    place: Place,
}

/// Why a sandbox could not start, in one line.
#[derive(Debug)]
pub struct StartError(String);

impl Sandbox {
    pub fn new(limits: Limits) -> Result<Self, StartError> {
        Self::prepare(limits)?.start()
    }

    pub fn prepare(limits: Limits) -> Result<Prepared, StartError> {
        Prepared::new(Precompiled::EVALUATOR, limits)
    }

    pub fn limits(&self) -> &Limits {
        &self.0.evaluator.limits
    }

    /// Takes a place for a request that holds `request_size` bytes, or fails at once with
    /// [`Failure::QueueFull`]. The tenant decides whose turn it is, never what a program may see.
    pub fn enter(&self, tenant: &str, request_size: usize) -> Result<Ticket, Failure> {
        Ok(Ticket { place: self.0.queue.enter(tenant, request_size)?, sandbox: self.clone() })
    }

    pub fn statistics(&self) -> Statistics {
        let (running_calls, waiting_calls) = self.0.scheduler.census();
        Statistics {
            running_calls,
            waiting_calls,
            instance_memory: self.0.evaluator.guest.budget.instance_memory(),
            request_memory: self.0.queue.size(),
            ..self.0.evaluator.linker.statistics()
        }
    }
}

impl Prepared {
    pub(crate) fn new(component: Precompiled, limits: Limits) -> Result<Self, StartError> {
        if limits.memory_budget < Limits::MIN_MEMORY_BUDGET {
            let (budget, least) = (Size(limits.memory_budget), Size(Limits::MIN_MEMORY_BUDGET));
            return Err(StartError(format!("--memory-budget is {budget}, and must be at least {least}")));
        }
        let guest = Guest::load(component, &limits);
        let guest =
            Arc::new(guest.map_err(|error| StartError(format!("cannot load the evaluator: {error:#}")))?);
        Ok(Self(Arc::new(Evaluator { linker: Linker::new(guest.clone(), &limits), guest, limits })))
    }

    pub fn start(self) -> Result<Sandbox, StartError> {
        let Self(evaluator) = self;
        let scheduler = Scheduler::start(&evaluator.limits, evaluator.guest.ticker())
            .map_err(|error| StartError(format!("cannot start the sandbox's threads: {error}")))?;
        let queue = Queue::new(&evaluator.limits, evaluator.guest.budget.clone());
        Ok(Sandbox(Arc::new(Parts { evaluator, queue, scheduler })))
    }
}

impl Ticket {
    /// Compiles what is not cached, and runs the program, on the sandbox's own threads. Only when
    /// all is idle does a compiled program start on the caller's, which it holds a slice at a time.
    ///
    /// Dropping the future cancels the call. With a deadline, it needs Tokio's timer.
    pub async fn evaluate(&mut self, program: Arc<Program>, call: Call) -> Report {
        let Parts { evaluator, scheduler, .. } = &*self.sandbox.0;
        let meter = Arc::new(Meter::new(evaluator.limits.max_print_size));
        let deadline = call.deadline;
        // Taking in a compiled unit cannot be interrupted.
        let start = if evaluator.linker.has(&program) { Start::Anywhere } else { Start::OnWorker };
        let work = evaluator.clone().run(program, call, meter.clone());
        let running = scheduler.run(self.place.tenant.clone(), meter.clone(), start, deadline, work);
        let (result, warnings) = match running.await {
            Ok(Success { output, warnings }) => (Ok(output), warnings),
            Err(failure) => (Err(failure), Vec::new()),
        };
        let (printed, usage) = meter.finish();
        Report { result, printed, warnings, usage }
    }

    /// The names that one of a program's files gives to lambdas at its top level. Nothing is run.
    pub async fn lambdas(&mut self, program: Arc<Program>, file: &str) -> Result<Vec<String>, Failure> {
        let Parts { evaluator, scheduler, .. } = &*self.sandbox.0;
        let (evaluator, file, meter) = (evaluator.clone(), file.to_owned(), Arc::new(Meter::new(0)));
        let charged = meter.clone();
        let work = async move { evaluator.linker.lambdas(&program, &file, &meter).await };
        scheduler.run(self.place.tenant.clone(), charged, Start::OnWorker, None, work).await
    }

    /// Runs host code on a worker, in the tenant's turn and at its expense. Nothing interrupts it.
    /// It fails only if `work` panics.
    pub async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let meter = Arc::new(Meter::new(0));
        self.sandbox
            .0
            .scheduler
            .run(self.place.tenant.clone(), meter, Start::OnWorker, None, async { Ok(work()) })
            .await
    }
}

impl fmt::Display for StartError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for StartError {}
