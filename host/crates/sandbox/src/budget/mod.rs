//! One budget for the memory of instances, requests and compiled programs.

mod ledger;
pub(crate) mod queue;

use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use self::ledger::{InstanceId, Ledger, Verdict};
use crate::lock::lock;
use crate::{Failure, Limit, Limits};

pub(crate) struct Budget {
    ledger: Mutex<Ledger>,
    /// Memory was freed, or an instance evicted.
    changed: Notify,
    limit: Limit,
}

/// Host memory that counts against the budget until this is dropped.
pub(crate) struct Charge {
    budget: Arc<Budget>,
    size: usize,
}

/// An instance's memory, which counts against the budget until this is dropped.
pub(crate) struct Lease {
    budget: Arc<Budget>,
    id: InstanceId,
}

impl Budget {
    /// `set_aside` is the part that others spend without telling it.
    pub fn new(limits: &Limits, set_aside: usize) -> Arc<Self> {
        Arc::new(Self {
            ledger: Mutex::new(Ledger::new(limits.memory_budget.saturating_sub(set_aside))),
            changed: Notify::new(),
            limit: Limit::MemoryBudget(limits.memory_budget),
        })
    }

    /// Never waits. If there is no room, the largest instances are evicted to make it.
    pub fn charge(self: &Arc<Self>, size: usize) -> Charge {
        let mut charge = Charge { budget: self.clone(), size: 0 };
        charge.add(size);
        charge
    }

    /// `pinned` is how much of the cache the instance's call keeps alive.
    pub fn lease(self: &Arc<Self>, pinned: usize) -> Lease {
        Lease { budget: self.clone(), id: lock(&self.ledger).open(pinned) }
    }

    pub fn instance_memory(&self) -> usize {
        lock(&self.ledger).instance_memory()
    }

    pub fn exhausted(&self) -> Failure {
        Failure::Limit(self.limit)
    }

    /// An evicted instance may be one that waits to grow, and must wake to learn of it.
    fn change<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = lock(&self.ledger);
        let evictions = ledger.evictions();
        let result = change(&mut ledger);
        let evicted = ledger.evictions() != evictions;
        drop(ledger);
        if evicted {
            self.changed.notify_waiters();
        }
        result
    }
}

impl Charge {
    pub fn add(&mut self, size: usize) {
        self.budget.change(|ledger| ledger.hold(size));
        self.size += size;
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        lock(&self.budget.ledger).release(self.size);
        self.budget.changed.notify_waiters();
    }
}

impl Lease {
    /// Where the budget is short, a larger instance is evicted, and this waits until it has gone.
    /// If there is none, this one is.
    pub async fn grow(&self, desired: usize) -> Result<(), Failure> {
        loop {
            let changed = self.budget.changed.notified();
            match self.budget.change(|ledger| ledger.grow(self.id, desired)) {
                Verdict::Granted => return Ok(()),
                Verdict::Evicted => return Err(self.budget.exhausted()),
                Verdict::Wait => changed.await,
            }
        }
    }

    pub fn check(&self) -> Result<(), Failure> {
        if lock(&self.budget.ledger).is_evicted(self.id) { Err(self.budget.exhausted()) } else { Ok(()) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.budget.ledger).close(self.id);
        self.budget.changed.notify_waiters();
    }
}
