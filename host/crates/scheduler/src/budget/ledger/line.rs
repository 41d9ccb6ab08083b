//! The leases that wait to start. A burst has thousands, so no operation here looks at them all.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::LeaseId;
use crate::budget::Slot;
use crate::budget::weight::Cost;

/// Each tenant has a queue for each kind of slot, lightest lease first. Only a queue's head can start.
#[derive(Default)]
pub(super) struct Line {
    tenants: HashMap<Arc<str>, Queues>,
    /// By the weight that they have if nothing of their tenant's runs.
    heads: BTreeSet<Key>,
}

/// A slot, a level or a weight, and a lease. Leases are numbered as they arrive.
type Key = (Slot, u32, LeaseId);

#[derive(Default)]
struct Queues {
    leases: BTreeSet<Key>,
    total: Cost,
}

const SLOTS: [Slot; 2] = [Slot::Instance, Slot::Download];

impl Line {
    pub fn insert(&mut self, tenant: &Arc<str>, slot: Slot, id: LeaseId, cost: Cost) {
        self.change(tenant, |queues| {
            queues.leases.insert((slot, cost.level(), id));
            queues.total += cost;
        });
    }

    /// Takes the same arguments as the [`insert`](Self::insert) that it undoes.
    pub fn remove(&mut self, tenant: &Arc<str>, slot: Slot, id: LeaseId, cost: Cost) {
        self.change(tenant, |queues| {
            queues.leases.remove(&(slot, cost.level(), id));
            queues.total -= cost;
        });
    }

    pub fn is_empty(&self) -> bool {
        self.tenants.is_empty()
    }

    /// The cost of all that `tenant` has in line.
    pub fn total(&self, tenant: &str) -> Cost {
        self.tenants.get(tenant).map(|queues| queues.total).unwrap_or_default()
    }

    pub fn heads_of(&self, tenant: &str) -> impl Iterator<Item = LeaseId> {
        self.tenants.get(tenant).into_iter().flat_map(Queues::heads).map(|(_, _, id)| id)
    }

    /// For each slot, the `count` lightest heads that are wanted, and the newest that weighs no more.
    pub fn front(&self, count: usize, is_wanted: impl Fn(LeaseId) -> bool) -> Vec<LeaseId> {
        let mut front = Vec::new();
        for slot in SLOTS {
            let heads = self.heads.range((slot, 0, 0)..=(slot, u32::MAX, LeaseId::MAX));
            let mut last = None;
            for &(_, weight, id) in heads.filter(|(_, _, id)| is_wanted(*id)).take(count) {
                front.push(id);
                last = Some((weight, id));
            }
            if let Some((weight, id)) = last {
                let equals = self.heads.range((slot, weight, id + 1)..=(slot, weight, LeaseId::MAX));
                front.extend(equals.rev().map(|(_, _, id)| *id).find(|id| is_wanted(*id)));
            }
        }
        front
    }

    fn change(&mut self, tenant: &Arc<str>, change: impl FnOnce(&mut Queues)) {
        let queues = self.tenants.entry(tenant.clone()).or_default();
        queues.heads().for_each(|head| _ = self.heads.remove(&head));
        change(queues);
        self.heads.extend(queues.heads());
        if queues.leases.is_empty() {
            self.tenants.remove(tenant);
        }
    }
}

impl Queues {
    fn heads(&self) -> impl Iterator<Item = Key> {
        let head = |slot| self.leases.range((slot, 0, 0)..).next().filter(|head| head.0 == slot);
        SLOTS.into_iter().filter_map(head).map(|&(slot, level, id)| (slot, level + self.total.level(), id))
    }
}
