//! The way in: a sandbox, and the compiled programs that it can run.

use std::sync::Arc;

use fkw_program::Program;
use fkw_sandbox::{EvalOptions, Failure, Meter, Sandbox};
use fkw_scheduler::{Lease, Owner, Scheduler, Slot};

use crate::link::Linker;
use crate::{Report, Statistics};

/// Calls share compiled code and nothing else: each runs in a new instance, and no answer is kept.
pub struct Evaluator {
    pub sandbox: Arc<Sandbox>,
    pub(crate) linker: Linker,
}

impl Evaluator {
    pub fn new(sandbox: Sandbox) -> Arc<Self> {
        let sandbox = Arc::new(sandbox);
        Arc::new(Self { linker: Linker::new(sandbox.clone()), sandbox })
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
        call: EvalOptions,
    ) -> Report {
        let (task, meter) = (scheduler.task(owner), Meter::new(self.sandbox.limits.max_print_size));
        let (evaluator, shared) = (self.clone(), meter.clone());
        let work = async move {
            let (evaluator, program, call, meter) = (&evaluator, &program, &call, &shared);
            let attempt =
                |lease: Lease| async move { evaluator.evaluate(&lease, program, call, meter).await };
            evaluator.sandbox.budget.run(Slot::Instance, attempt).await
        };
        let result = scheduler.run(&task, None, work).await.unwrap_or_else(|stopped| Err(stopped.into()));
        let (result, warnings) = match result {
            Ok(output) => (Ok(output.bytes), output.warnings),
            Err(failure) => (Err(failure), Vec::new()),
        };
        Report { result, printed: meter.take_printed(), warnings, usage: meter.usage(&task) }
    }

    /// The names of the top-level lambdas in one of a program's files. Nothing is run.
    pub async fn lambdas(
        self: &Arc<Self>,
        scheduler: &Scheduler,
        program: Arc<Program>,
        file: String,
        call: EvalOptions,
    ) -> Result<Vec<String>, Failure> {
        let evaluator = self.clone();
        let work = async move {
            let (linker, program, file) = (&evaluator.linker, &program, &file);
            let attempt =
                |lease: Lease| async move { linker.lambdas(&lease, program, file, call.compatibility).await };
            evaluator.sandbox.budget.run(Slot::Instance, attempt).await
        };
        scheduler.run_aside(Owner::default(), work).await?
    }
}
