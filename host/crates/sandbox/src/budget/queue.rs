//! How many requests may be inside at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Budget, Charge};
use crate::limits::KIB;
use crate::lock::lock;
use crate::scheduler::Tenant;
use crate::{Failure, Limits};

/// What a request costs besides its bytes: its stream, its futures and its decoded fields.
const REQUEST_OVERHEAD: usize = 16 * KIB;

/// A tenant may hold no more than it leaves free, so its flood is refused before anyone else is.
pub(crate) struct Queue {
    holdings: Mutex<Holdings>,
    budget: Arc<Budget>,
    capacity: usize,
    max_calls: usize,
}

#[derive(Default)]
struct Holdings {
    tenants: HashMap<Tenant, Holding>,
    size: usize,
}

#[derive(Clone, Copy, Default)]
struct Holding {
    calls: usize,
    size: usize,
}

/// One request's place, until this is dropped.
pub(crate) struct Place {
    queue: Arc<Queue>,
    pub tenant: Tenant,
    charge: Charge,
}

impl Queue {
    pub fn new(limits: &Limits, budget: Arc<Budget>) -> Arc<Self> {
        let (capacity, max_calls) = (limits.queue_size(), limits.max_queued_calls);
        Arc::new(Self { holdings: Mutex::default(), budget, capacity, max_calls })
    }

    pub fn enter(self: &Arc<Self>, tenant: &str, request_size: usize) -> Result<Place, Failure> {
        let size = request_size.saturating_add(REQUEST_OVERHEAD);
        let mut holdings = lock(&self.holdings);
        let held = holdings.tenants.get(tenant).copied().unwrap_or_default();
        if held.calls >= self.max_calls || held.size.saturating_add(size) > self.capacity - holdings.size {
            return Err(Failure::QueueFull);
        }
        let tenant = Tenant::from(tenant);
        holdings.tenants.insert(tenant.clone(), Holding { calls: held.calls + 1, size: held.size + size });
        holdings.size += size;
        drop(holdings);
        Ok(Place { queue: self.clone(), tenant, charge: self.budget.charge(size) })
    }

    pub fn size(&self) -> usize {
        lock(&self.holdings).size
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut holdings = lock(&self.queue.holdings);
        holdings.size -= self.charge.size();
        if let Some(held) = holdings.tenants.get_mut(&self.tenant).filter(|held| held.calls > 1) {
            *held = Holding { calls: held.calls - 1, size: held.size - self.charge.size() };
        } else {
            holdings.tenants.remove(&self.tenant);
        }
    }
}
