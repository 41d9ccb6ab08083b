//! The boundary with the component: each export, called in an instance that serves nothing else.
//!
//! The guest is assumed hostile. Its answers are bounded in size here, and what they say is checked
//! by whoever reads them.

mod bindings;
mod imports;
mod pages;
mod precompiled;
mod runtime;
mod stacks;
mod state;
mod surroundings;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use fkw_scheduler::{Budget, Lease};
use wasmtime::component::{InstancePre, Lift, Lower};
use wasmtime::{Store, Trap, UpdateDeadline};

pub(crate) use self::bindings::types as wit;
use self::pages::{Noting, Pages};
pub(crate) use self::precompiled::Precompiled;
use self::state::State;
pub(crate) use self::surroundings::{MAX_PATH, Surroundings};
use crate::limits::MIB;
use crate::{Compatibility, DiagnosticKind, Failure, Input, Inputs, Limits, Meter};

/// A tick cannot interrupt a host call, so none may move more than this.
const MAX_TRANSFER: usize = MIB;

/// What the host copies out of one answer, at most. Wasmtime counts it before it copies.
const MAX_DIAGNOSTICS: usize = MIB;
const MAX_SCAN: usize = 8 * MIB;
const MAX_ARTIFACT: usize = 64 * MIB;

/// A diagnostic is an answer. A failure is the lack of one.
pub(crate) type Answer<T> = Result<Result<T, wit::Diagnostic>, Failure>;

pub(crate) struct Guest {
    evaluator: InstancePre<State>,
    pub budget: Budget,
    max_memory: usize,
    warm_memory: usize,
    /// Read at the start, because a confined process may not ask.
    page_size: usize,
}

/// What an instance is given besides its export's argument.
pub(crate) struct Provisions {
    pub inputs: Inputs,
    pub meter: Arc<Meter>,
    pub lease: Lease,
}

impl Guest {
    pub fn load(precompiled: Precompiled, limits: &Limits) -> wasmtime::Result<Self> {
        Ok(Self {
            evaluator: runtime::load(precompiled, limits)?,
            budget: Budget::new(limits.capacity()),
            max_memory: limits.max_memory.min(4096 * MIB),
            warm_memory: limits.warm_memory(),
            page_size: rustix::param::page_size(),
        })
    }

    /// A function that makes every running instance end its slice.
    pub fn ticker(&self) -> impl Fn() + use<> {
        let engine = self.evaluator.engine().clone();
        move || engine.increment_epoch()
    }

    pub async fn scan(
        &self,
        source: &wit::Source,
        provisions: Provisions,
    ) -> Answer<Vec<wit::ImportRequest>> {
        self.call("scan", source, provisions, None, MAX_SCAN).await
    }

    pub async fn lambdas(&self, source: &wit::Source, provisions: Provisions) -> Answer<Vec<String>> {
        self.call("lambdas", source, provisions, None, MAX_SCAN).await
    }

    pub async fn compile(&self, compilation: &wit::Compilation, provisions: Provisions) -> Answer<Vec<u8>> {
        self.call("compile", compilation, provisions, None, MAX_ARTIFACT).await
    }

    pub async fn evaluate(
        &self,
        evaluation: &wit::Evaluation,
        provisions: Provisions,
        surroundings: Surroundings,
    ) -> Answer<wit::Outcome> {
        let max_answer = evaluation.max_output_bytes as usize + MAX_DIAGNOSTICS;
        self.call("evaluate", evaluation, provisions, Some(surroundings), max_answer).await
    }

    /// Looks up the one export itself: the generated wrapper would check the types of them all.
    async fn call<A: Lower + Sync, T: Lift + 'static>(
        &self,
        export: &str,
        argument: &A,
        Provisions { inputs, meter, lease }: Provisions,
        surroundings: Option<Surroundings>,
        max_answer: usize,
    ) -> Answer<T> {
        let Self { max_memory, warm_memory, .. } = *self;
        let (heap, covered) = (lease.reservation(), Arc::new(AtomicUsize::new(warm_memory)));
        let state = State {
            inputs,
            surroundings,
            meter,
            max_memory,
            warm_memory,
            initial_memory: 0,
            heap,
            covered: covered.clone(),
        };
        let mut store = Store::new(self.evaluator.engine(), state);
        store.limiter_async(|state| state);
        store.set_hostcall_fuel(max_answer);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| Ok(UpdateDeadline::Yield(1)));
        let instance = self.evaluator.instantiate_async(&mut store).await.map_err(explain)?;
        let function = instance.get_typed_func::<_, (Result<T, wit::Diagnostic>,)>(&mut store, export);
        #[expect(unsafe_code)]
        // SAFETY: it is declared after the store and outlives the call, and `load` bounds the length.
        let pages = unsafe { Pages::new(max_memory) };
        let function = function.map_err(explain)?;
        let call = function.call_async(&mut store, (Noting(argument, &pages),));
        let (answer,) =
            stacks::reserving(lease.reservation(), &covered, self.page_size, call).await?.map_err(explain)?;
        if !matches!(answer, Err(wit::Diagnostic { kind: wit::DiagnosticKind::Limit, .. })) {
            pages.keep();
        }
        Ok(answer)
    }

    #[cfg(test)]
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
