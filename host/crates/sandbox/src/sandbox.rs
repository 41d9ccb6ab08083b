//! The boundary with the component: each export, called in an instance that serves nothing else.
//!
//! The guest is assumed hostile. Its answers are bounded in size here, and what they say is checked
//! by whoever reads them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use fkw_program::{Compatibility, Size};
use fkw_scheduler::{Budget, Lease, Owner, Scheduler, SchedulerOptions};
use wasmtime::component::{InstancePre, Lift, Lower};
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::limits::WARM_MEMORY;
use crate::state::State;
use crate::{
    DiagnosticKind, EvalContext, Failure, Input, Inputs, Limits, MIB, Meter, Precompiled, runtime, stacks,
    wit,
};

/// A tick cannot interrupt a host call, so none may move more than this.
pub(crate) const MAX_TRANSFER: usize = MIB;

/// What the host copies out of one answer, at most. Wasmtime counts it before it copies.
const MAX_DIAGNOSTICS: usize = MIB;
const MAX_SCAN: usize = 8 * MIB;
const MAX_ARTIFACT: usize = 64 * MIB;

/// A diagnostic is an answer. A failure is the lack of one.
pub type Answer<T> = Result<Result<T, wit::Diagnostic>, Failure>;

/// The component, linked once, and the budget of all running work. It keeps nothing of a call.
pub struct Sandbox {
    evaluator: InstancePre<State>,
    pub budget: Budget,
    pub limits: Limits,
    /// Read at the start, because a confined process may not ask.
    page_size: usize,
}

/// Why a sandbox could not start, in one line.
#[derive(Debug)]
pub struct StartError(String);

/// What an instance is given besides its export's argument.
pub struct InstanceInputs {
    pub inputs: Inputs,
    pub meter: Arc<Meter>,
    pub lease: Lease,
}

impl Sandbox {
    /// Opens all that it needs from the system, and starts no thread.
    ///
    /// Landlock confines a thread and those that it starts later. So confine the process between this
    /// and [`start_scheduler`](Self::start_scheduler).
    pub fn load(component: Precompiled, limits: Limits) -> Result<Self, StartError> {
        if limits.memory_budget < Limits::MIN_MEMORY_BUDGET {
            let (budget, least) = (Size(limits.memory_budget), Size(Limits::MIN_MEMORY_BUDGET));
            return Err(StartError(format!("--memory-budget is {budget}, and must be at least {least}")));
        }
        let evaluator = runtime::load(component, &limits)
            .map_err(|error| StartError(format!("cannot load the evaluator: {error:#}")))?;
        Ok(Self {
            evaluator,
            budget: Budget::new(limits.capacity()),
            limits,
            page_size: rustix::param::page_size(),
        })
    }

    /// Guest code ends its slices only on this scheduler's workers, so run it nowhere else.
    pub fn start_scheduler(
        &self,
        on_cpu_time: impl Fn(&Owner, Duration) + Send + Sync + 'static,
    ) -> Result<Scheduler, StartError> {
        let (Limits { workers, max_cpu_time, .. }, engine) = (&self.limits, self.evaluator.engine().clone());
        let (tick, on_cpu_time) = (Box::new(move || engine.increment_epoch()), Box::new(on_cpu_time));
        Scheduler::start(SchedulerOptions {
            workers: *workers,
            max_cpu_time: *max_cpu_time,
            tick,
            on_cpu_time,
        })
        .map_err(|error| StartError(format!("cannot start the worker threads: {error}")))
    }

    pub async fn scan(&self, source: &wit::Source, given: InstanceInputs) -> Answer<Vec<wit::ImportRequest>> {
        self.call("scan", source, given, None, MAX_SCAN).await
    }

    pub async fn lambdas(&self, source: &wit::Source, given: InstanceInputs) -> Answer<Vec<String>> {
        self.call("lambdas", source, given, None, MAX_SCAN).await
    }

    pub async fn compile(&self, compilation: &wit::Compilation, given: InstanceInputs) -> Answer<Vec<u8>> {
        self.call("compile", compilation, given, None, MAX_ARTIFACT).await
    }

    pub async fn evaluate(
        &self,
        evaluation: &wit::Evaluation,
        given: InstanceInputs,
        context: EvalContext,
    ) -> Answer<wit::Outcome> {
        let max_answer = evaluation.max_output_bytes as usize + MAX_DIAGNOSTICS;
        self.call("evaluate", evaluation, given, Some(context), max_answer).await
    }

    /// Looks up the one export itself: the generated wrapper would check the types of them all.
    async fn call<A: Lower + Sync, T: Lift + 'static>(
        &self,
        export: &str,
        argument: &A,
        InstanceInputs { inputs, meter, lease }: InstanceInputs,
        context: Option<EvalContext>,
        max_answer: usize,
    ) -> Answer<T> {
        let max_memory = context.as_ref().and_then(|it| it.max_memory).unwrap_or(self.limits.max_memory);
        let max_memory = max_memory.min(4096 * MIB);
        let (heap, covered) = (lease.reservation(), Arc::new(AtomicUsize::new(WARM_MEMORY)));
        let state =
            State { inputs, context, meter, max_memory, initial_memory: 0, heap, covered: covered.clone() };
        let mut store = Store::new(self.evaluator.engine(), state);
        store.limiter_async(|state| state);
        store.set_hostcall_fuel(max_answer);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::Yield(1)));
        let instance = self.evaluator.instantiate_async(&mut store).await.map_err(explain)?;
        let function = instance.get_typed_func::<_, (Result<T, wit::Diagnostic>,)>(&mut store, export);
        let function = function.map_err(explain)?;
        let call = function.call_async(&mut store, (argument,));
        let (answer,) =
            stacks::reserving(lease.reservation(), &covered, self.page_size, call).await?.map_err(explain)?;
        Ok(answer)
    }

    /// The names of all functions that the component can call.
    #[cfg(feature = "stand-in")]
    pub fn imports(&self) -> Vec<String> {
        use wasmtime::component::types::ComponentItem;

        let engine = self.evaluator.engine();
        let mut functions = Vec::new();
        for (name, import) in self.evaluator.component().component_type().imports(engine) {
            match import.ty {
                ComponentItem::ComponentInstance(interface) => functions.extend(
                    interface
                        .exports(engine)
                        .filter(|(_, export)| !matches!(export.ty, ComponentItem::Type(_)))
                        .map(|(function, _)| format!("{name}#{function}")),
                ),
                ComponentItem::Type(_) => {}
                _ => functions.push(name.to_owned()),
            }
        }
        functions
    }
}

/// These texts are Wasmtime's and the imports' own, and quote nothing of the guest's.
fn explain(error: wasmtime::Error) -> Failure {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.clone();
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => Failure::unplaced(
            DiagnosticKind::Limit,
            "the program passed the depth limit of the evaluator's stack",
        ),
        _ => Failure::Trap(error.root_cause().to_string()),
    }
}

impl From<Compatibility> for wit::Compatibility {
    fn from(compatibility: Compatibility) -> Self {
        match compatibility {
            Compatibility::None => Self::None,
            Compatibility::UpToV0122 => Self::UpToV0122,
            Compatibility::V0123 => Self::V0123,
        }
    }
}

impl From<wit::Compatibility> for Compatibility {
    fn from(compatibility: wit::Compatibility) -> Self {
        match compatibility {
            wit::Compatibility::None => Self::None,
            wit::Compatibility::UpToV0122 => Self::UpToV0122,
            wit::Compatibility::V0123 => Self::V0123,
        }
    }
}

impl From<Input> for wit::Input {
    fn from(Input { index, length }: Input) -> Self {
        Self { index, length }
    }
}

impl fmt::Display for StartError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for StartError {}
