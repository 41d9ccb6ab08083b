//! What the host keeps for one instance, and the bound on its memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fkw_scheduler::Reservation;
use wasmtime::ResourceLimiterAsync;

use crate::context::EvalContext;
use crate::limits::WARM_MEMORY;
use crate::runtime::MAX_TABLE_ELEMENTS;
use crate::{Failure, Inputs, Limit, Meter};

pub(crate) struct State {
    pub inputs: Inputs,
    /// None in `scan` and `compile`, whose answers are shared between tenants.
    pub context: Option<EvalContext>,
    pub meter: Arc<Meter>,
    pub max_memory: usize,
    /// 0 until the instance has its memory.
    pub initial_memory: usize,
    /// For what the linear memory has grown by.
    pub heap: Reservation,
    /// `heap` plus the warm pages.
    pub covered: Arc<AtomicUsize>,
}

/// A refusal is a trap that carries the limit. Were the guest told, it could only abort, and an
/// abort does not say why.
#[async_trait::async_trait]
impl ResourceLimiterAsync for State {
    async fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > self.max_memory {
            return Err(Failure::Limit(Limit::Memory(self.max_memory)).into());
        }
        if self.initial_memory == 0 {
            self.initial_memory = desired;
        }
        // The first growth is into the slot's warm pages, which the budget has set aside already.
        let unpaid = desired.saturating_sub(self.initial_memory + WARM_MEMORY);
        self.heap.resize(unpaid).await.map_err(Failure::from)?;
        self.covered.store(unpaid + WARM_MEMORY, Ordering::Relaxed);
        self.meter.record_memory(desired);
        Ok(true)
    }

    async fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }

    fn memories(&self) -> usize {
        1
    }
}
