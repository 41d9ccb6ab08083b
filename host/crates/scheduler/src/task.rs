//! One piece of scheduled work: who it is for, and what it has cost.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::Wake;
use std::time::Duration;

use crate::history::Forecast;
use crate::lock;
use crate::scheduler::Shared;

pub(crate) type TaskId = u64;

/// Who pays for a task. It decides whose turn it is, never what a program may see.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner {
    pub tenant: Arc<str>,
    /// The composite resource. Those of one tenant take turns.
    pub xr: Arc<str>,
}

/// What one task may use, where that is not what every task may.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    pub max_cpu_time: Option<Duration>,
    /// Its CPU time is divided by this when turns are given out.
    pub weight: Option<NonZeroU32>,
}

/// The accounts of one run on the scheduler. It is also that run's waker.
pub struct Task {
    pub(crate) id: TaskId,
    pub(crate) owner: Owner,
    pub(crate) scheduler: Weak<Shared>,
    pub(crate) allowance: OnceLock<Allowance>,
    pub(crate) forecast: Forecast,
    times: Mutex<Times>,
}

#[derive(Default)]
struct Times {
    used: Duration,
    /// `used`, less the attempts that were preempted. The CPU limit applies to this.
    counted: Duration,
    /// The most that `counted` has been. The task needs at least this.
    furthest: Duration,
    /// Used on another thread, and not yet charged.
    pending: Duration,
    queued: Duration,
    is_over: bool,
}

impl Owner {
    pub fn new(tenant: &str, xr: &str) -> Self {
        Self { tenant: tenant.into(), xr: xr.into() }
    }
}

impl Task {
    pub(crate) fn new(owner: Owner, scheduler: Weak<Shared>, forecast: Forecast) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { id, owner, scheduler, allowance: OnceLock::new(), forecast, times: Mutex::default() })
    }

    /// All the CPU time that it has used, preempted attempts included.
    pub fn cpu_time(&self) -> Duration {
        lock(&self.times).used
    }

    /// How long it waited for its first turn and for slots.
    pub fn queue_time(&self) -> Duration {
        lock(&self.times).queued
    }

    /// The CPU time of its longest attempt.
    pub(crate) fn furthest_time(&self) -> Duration {
        lock(&self.times).furthest
    }

    /// The least CPU time that it will need: what it has needed so far, or what its XR usually does.
    pub(crate) fn cost(&self) -> Duration {
        self.furthest_time().max(self.forecast.least)
    }

    pub(crate) fn counted_time(&self) -> Duration {
        lock(&self.times).counted
    }

    /// Takes a preempted attempt off the CPU limit. `counted` is the time at which that attempt began.
    pub(crate) fn refund_to(&self, counted: Duration) {
        let mut times = lock(&self.times);
        times.counted = times.counted.min(counted);
    }

    /// Adds a slice. Returns its time plus what other threads used since the last one.
    pub(crate) fn charge(&self, time: Duration) -> Duration {
        let mut times = lock(&self.times);
        let time = time + std::mem::take(&mut times.pending);
        times.used += time;
        times.counted += time;
        times.furthest = times.furthest.max(times.counted);
        time
    }

    pub(crate) fn charge_later(&self, time: Duration) {
        lock(&self.times).pending += time;
    }

    pub(crate) fn add_queue_time(&self, time: Duration) {
        lock(&self.times).queued += time;
    }

    pub(crate) fn end(&self) {
        lock(&self.times).is_over = true;
    }

    pub(crate) fn is_over(&self) -> bool {
        lock(&self.times).is_over
    }

    /// Gives it the next turn, because it must free something that a lighter task waits for.
    pub(crate) fn wake_first(&self) {
        if let Some(scheduler) = self.scheduler.upgrade() {
            scheduler.change(|tasks| tasks.wake_first(self.id));
        }
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        if let Some(scheduler) = self.scheduler.upgrade() {
            scheduler.change(|tasks| tasks.wake(self.id));
        }
    }
}
