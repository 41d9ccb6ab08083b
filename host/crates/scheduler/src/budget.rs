//! One budget for the memory and the slots of all running work.
//!
//! Work has no side effects, so room is taken back by preempting it: its attempt is dropped, and starts
//! again when there is room. [`ledger`] decides who waits and who is preempted.

mod lease;
mod ledger;
mod weight;

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use self::lease::Attempts;
pub use self::lease::{Lease, Reservation};
use self::ledger::Ledger;
use crate::lock;

/// Weights change as tasks run and wait, so the ledger is reviewed this often while anyone waits.
const REVIEW_INTERVAL: Duration = Duration::from_millis(10);

/// Cloning it copies a pointer.
#[derive(Clone)]
pub struct Budget(Arc<Mutex<State>>);

struct State {
    ledger: Ledger,
    has_reviewer: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// In bytes.
    pub memory: usize,
    pub instances: Slots,
    pub downloads: Slots,
}

#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub total: usize,
    pub per_tenant: usize,
}

/// What a lease needs besides memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// For work that is short, or that runs within an attempt that has a slot.
    None,
    /// The right to one WebAssembly instance at a time.
    Instance,
    /// The right to one connection and one decoder at a time.
    Download,
}

/// The work needs more memory than any one task may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge {
    /// In bytes.
    pub limit: usize,
}

/// The state of a [`Budget`] at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BudgetUsage {
    pub memory: usize,
    pub instances: usize,
    pub downloads: usize,
    /// Leases that wait for a slot or for memory.
    pub waiting: usize,
    /// Attempts dropped since the start.
    pub preemptions: u64,
}

impl Capacity {
    /// The most memory that one task may reserve. The rest is always there for light ones.
    pub fn max_reservation(&self) -> usize {
        self.memory - self.memory / 8
    }

    fn slots(&self, slot: Slot) -> Slots {
        match slot {
            Slot::None => Slots { total: usize::MAX, per_tenant: usize::MAX },
            Slot::Instance => self.instances,
            Slot::Download => self.downloads,
        }
    }
}

impl Budget {
    pub fn new(capacity: Capacity) -> Self {
        Self(Arc::new(Mutex::new(State { ledger: Ledger::new(capacity), has_reviewer: false })))
    }

    /// Waits for a slot and runs `attempt`, again from the start each time that it is preempted.
    ///
    /// Preempted CPU time is charged to the tenant, but not to the task's limit.
    pub async fn run<F: Future>(&self, slot: Slot, mut attempt: impl FnMut(Lease) -> F) -> F::Output {
        let mut attempts = Attempts::new(self, slot);
        loop {
            if let Some(value) = attempts.run(&mut attempt).await {
                return value;
            }
        }
    }

    pub fn capacity(&self) -> Capacity {
        lock(&self.0).ledger.capacity()
    }

    pub fn usage(&self) -> BudgetUsage {
        lock(&self.0).ledger.usage()
    }

    /// Changes the ledger, and wakes those whom that affects.
    fn change<T>(&self, change: impl FnOnce(&mut Ledger, Instant) -> T) -> T {
        let mut state = lock(&self.0);
        let result = change(&mut state.ledger, Instant::now());
        let wakeups = state.ledger.take_wakeups();
        if state.ledger.has_waiters()
            && !state.has_reviewer
            && let Ok(runtime) = Handle::try_current()
        {
            state.has_reviewer = true;
            runtime.spawn(review_while_needed(Arc::downgrade(&self.0)));
        }
        drop(state);
        wakeups.send();
        result
    }
}

async fn review_while_needed(state: Weak<Mutex<State>>) {
    loop {
        tokio::time::sleep(REVIEW_INTERVAL).await;
        let Some(budget) = state.upgrade().map(Budget) else { return };
        budget.change(Ledger::tick);
        let mut state = lock(&budget.0);
        state.has_reviewer = state.ledger.has_waiters();
        if !state.has_reviewer {
            return;
        }
    }
}
