//! The way in: load the evaluator, start a scheduler for it, and run programs.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use fkw_program::{Program, Size};
use fkw_scheduler::{Budget, Config, Lease, Owner, Scheduler, Slot};

use crate::guest::{Guest, Precompiled};
use crate::link::Linker;
use crate::{Call, Failure, Limits, Meter, Report, Statistics};

/// The evaluator, its cache, and the budget of all running work.
///
/// Calls share compiled code and nothing else: each runs in a new instance, and no answer is kept.
pub struct Sandbox {
    pub(crate) guest: Arc<Guest>,
    pub(crate) linker: Linker,
    pub(crate) limits: Limits,
}

/// Why a sandbox could not start, in one line.
#[derive(Debug)]
pub struct StartError(String);

impl Sandbox {
    /// Opens all that it needs from the system, and starts no thread.
    ///
    /// Landlock confines a thread and those that it starts later. So confine the process between this
    /// and [`start_scheduler`](Self::start_scheduler).
    pub fn new(limits: Limits) -> Result<Arc<Self>, StartError> {
        Self::load(Precompiled::EVALUATOR, limits)
    }

    pub(crate) fn load(component: Precompiled, limits: Limits) -> Result<Arc<Self>, StartError> {
        if limits.memory_budget < Limits::MIN_MEMORY_BUDGET {
            let (budget, least) = (Size(limits.memory_budget), Size(Limits::MIN_MEMORY_BUDGET));
            return Err(StartError(format!("--memory-budget is {budget}, and must be at least {least}")));
        }
        let guest = Guest::load(component, &limits);
        let guest =
            Arc::new(guest.map_err(|error| StartError(format!("cannot load the evaluator: {error:#}")))?);
        Ok(Arc::new(Self { linker: Linker::new(guest.clone(), &limits), guest, limits }))
    }

    /// Guest code ends its slices only on this scheduler's workers, so run it nowhere else.
    pub fn start_scheduler(
        &self,
        on_cpu_time: impl Fn(&Owner, Duration) + Send + Sync + 'static,
    ) -> Result<Scheduler, StartError> {
        let Limits { workers, max_cpu_time, .. } = self.limits;
        let (tick, on_cpu_time) = (Box::new(self.guest.ticker()), Box::new(on_cpu_time));
        Scheduler::start(Config { workers, max_cpu_time, tick, on_cpu_time })
            .map_err(|error| StartError(format!("cannot start the worker threads: {error}")))
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn budget(&self) -> &Budget {
        &self.guest.budget
    }

    pub fn statistics(&self) -> Statistics {
        self.linker.statistics()
    }

    /// Runs a program as a task of its own. Dropping the future cancels it.
    pub async fn run(
        self: &Arc<Self>,
        scheduler: &Scheduler,
        owner: Owner,
        program: Arc<Program>,
        call: Call,
    ) -> Report {
        let (task, meter) = (scheduler.task(owner), Meter::new(self.limits.max_print_size));
        let (sandbox, shared) = (self.clone(), meter.clone());
        let work = async move {
            let (sandbox, program, call, meter) = (&sandbox, &program, &call, &shared);
            let attempt = |lease: Lease| async move { sandbox.evaluate(&lease, program, call, meter).await };
            sandbox.budget().run(Slot::Instance, attempt).await
        };
        let result = scheduler.run(&task, None, work).await.unwrap_or_else(|stopped| Err(stopped.into()));
        let (result, warnings) = match result {
            Ok(output) => (Ok(output.bytes), output.warnings),
            Err(failure) => (Err(failure), Vec::new()),
        };
        Report { result, printed: meter.take_printed(), warnings, usage: meter.usage(&task) }
    }

    /// The names that one of a program's files gives to lambdas at its top level. Nothing is run.
    pub async fn lambdas(
        self: &Arc<Self>,
        scheduler: &Scheduler,
        program: Arc<Program>,
        file: String,
        call: Call,
    ) -> Result<Vec<String>, Failure> {
        let sandbox = self.clone();
        let work = async move {
            let (linker, program, file) = (&sandbox.linker, &program, &file);
            let attempt =
                |lease: Lease| async move { linker.lambdas(&lease, program, file, call.compatibility).await };
            sandbox.budget().run(Slot::Instance, attempt).await
        };
        scheduler.run_aside(Owner::default(), work).await?
    }
}

impl fmt::Display for StartError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for StartError {}
