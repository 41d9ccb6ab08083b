//! So that heavy work finishes too, a few leases that have waited long rank before all weights.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Entry, LeaseId, Ledger, State};
use crate::Task;
use crate::budget::weight::Cost;

const PROTECT_AFTER: Duration = Duration::from_secs(2);

/// The protected leases by seniority. They hold at most a third of the slots and half of the memory, and
/// a tenant has one. The first is protected whatever it needs, so it always finishes.
#[derive(Default)]
pub(super) struct Protected {
    tasks: Vec<Arc<Task>>,
    memory: usize,
    slots: [usize; 3],
}

impl Protected {
    /// A task's other leases share the place of its protected one.
    pub fn position(&self, task: &Task) -> Option<usize> {
        self.tasks.iter().position(|other| other.id == task.id)
    }
}

impl Ledger {
    /// Protects overdue leases, highest response ratio first: the time waited, divided by the size.
    ///
    /// In order of waiting alone, a modest call would wait for every runaway that came before it.
    pub fn protect_overdue(&mut self, now: Instant) {
        let mut totals = HashMap::<&str, Cost>::new();
        let mut overdue = Vec::new();
        for (&id, entry) in &self.entries {
            let (tenant, cost) = (&*entry.task.owner.tenant, entry.cost(now));
            *totals.entry(tenant).or_default() += cost;
            let waited = entry.waited(now);
            if waited >= PROTECT_AFTER && entry.past.seniority.is_none() {
                overdue.push((id, tenant, cost, waited));
            }
        }
        overdue.sort_by_cached_key(|&(_, tenant, cost, waited)| {
            Reverse(waited.as_nanos() >> (cost.level() + totals[tenant].level()).min(u128::BITS - 1))
        });
        let overdue: Vec<_> = overdue.into_iter().map(|(id, ..)| id).collect();
        let mut protected = self.renew_protection();
        for id in overdue {
            if !self.has_place(&protected, id) {
                continue;
            }
            // Nobody passes one that lacks memory, or a large lease might never come first.
            if !self.admit(&mut protected, id) {
                break;
            }
            self.protections += 1;
            self.entry(id).past.seniority = Some(self.protections);
            self.leave_line(id);
        }
    }

    /// Returns those that stay protected. One that has outgrown its share loses its place.
    pub(super) fn renew_protection(&mut self) -> Protected {
        let entries = self.active_entries().filter(|(_, entry)| entry.state != State::Ended);
        let mut leases: Vec<_> =
            entries.filter_map(|(id, entry)| Some((entry.past.seniority?, id))).collect();
        leases.sort_unstable();
        let mut protected = Protected::default();
        for (_, id) in leases {
            if !self.admit(&mut protected, id) {
                self.entry(id).past.seniority = None;
            }
        }
        protected
    }

    fn has_place(&self, protected: &Protected, id: LeaseId) -> bool {
        let Entry { slot, task, .. } = &self.entries[&id];
        protected.tasks.is_empty()
            || protected.slots[*slot as usize] < self.capacity.slots(*slot).total / 3
                && protected.tasks.iter().all(|other| other.owner.tenant != task.owner.tenant)
    }

    /// Returns false if it needs too much memory.
    fn admit(&self, protected: &mut Protected, id: LeaseId) -> bool {
        let entry = &self.entries[&id];
        let (memory, slot) = (protected.memory + entry.granted.max(entry.wanted), entry.slot);
        let fits = protected.tasks.is_empty() || memory <= self.capacity.memory / 2;
        if fits {
            protected.memory = memory;
            protected.slots[slot as usize] += 1;
            protected.tasks.push(entry.task.clone());
        }
        fits
    }
}
