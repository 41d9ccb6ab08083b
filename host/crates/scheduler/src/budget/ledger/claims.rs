//! Ranks the leases that a review looks at.
//!
//! The rank is a lease's own level plus its tenant's, so light work never waits for heavy work.
//! Protected leases rank first.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{LeaseId, Ledger};
use crate::budget::Slot;
use crate::budget::weight::Cost;

/// How many idle tenants a review looks at. More than one, since the first may be short of memory.
const FRONT: usize = 4;

/// Better ranks come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Protected(usize),
    Weight(u32),
}

/// A lease, as one review sees it.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub id: LeaseId,
    pub rank: Rank,
    pub is_light: bool,
    pub is_waiting: bool,
    /// The tenants of one review are numbered from 0.
    pub tenant: usize,
    pub slot: Slot,
    pub has_slot: bool,
    pub memory: usize,
    /// What it waits for, beyond `memory`.
    pub more: usize,
}

impl Ledger {
    /// Returns the active leases and the front of the line, and how many tenants they have.
    pub(super) fn claims(&mut self, now: Instant) -> (Vec<Claim>, usize) {
        let protected = self.renew_protection();
        let mut tenants = HashMap::<&str, usize>::with_capacity(self.active.len());
        let mut totals = Vec::<Cost>::new();
        let mut claims = Vec::new();
        let mut add = |tenants: &mut HashMap<_, _>, id| {
            let entry = &self.entries[&id];
            let (name, cost) = (&*entry.task.owner.tenant, entry.cost(now));
            let tenant = *tenants.entry(name).or_insert_with(|| {
                totals.push(self.line.total(name));
                totals.len() - 1
            });
            // The lease with the slot counts the task's time. Twice would make it heavier than when it waited.
            totals[tenant] +=
                if entry.slot == Slot::None { Cost { cpu_time: Duration::ZERO, ..cost } } else { cost };
            totals[tenant] -= entry.cost_in_line.unwrap_or_default();
            let level = cost.level();
            claims.push(Claim {
                id,
                rank: protected.position(&entry.task).map_or(Rank::Weight(level), Rank::Protected),
                is_light: level == 0,
                is_waiting: entry.is_waiting(),
                tenant,
                slot: entry.slot,
                has_slot: entry.holds(entry.slot),
                memory: entry.granted,
                more: entry.wanted.saturating_sub(entry.granted),
            });
        };
        self.active.iter().for_each(|&id| add(&mut tenants, id));
        // The line's order is right only for idle tenants, so each of the others has its heads looked at.
        let is_idle = |id| !tenants.contains_key(&*self.entries[&id].task.owner.tenant);
        let mut heads = self.line.front(FRONT, is_idle);
        heads.extend(tenants.keys().flat_map(|tenant| self.line.heads_of(tenant)));
        heads.into_iter().for_each(|id| add(&mut tenants, id));
        for claim in &mut claims {
            if let Rank::Weight(weight) = &mut claim.rank {
                *weight += totals[claim.tenant].level();
            }
        }
        (claims, totals.len())
    }
}
