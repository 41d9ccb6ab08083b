//! The slots and the memory that are in use, and what a waiter lacks.

use super::claims::Claim;
use crate::Capacity;

#[derive(Clone)]
pub(super) struct Held {
    capacity: Capacity,
    all: Amounts,
    /// The part of `all` that is not light work's.
    heavy: Amounts,
}

/// Slots are counted for each [`Slot`](crate::Slot).
#[derive(Clone)]
struct Amounts {
    memory: usize,
    slots: [usize; 3],
    tenant_slots: Vec<[usize; 3]>,
}

#[derive(Clone, Copy)]
pub(super) struct Lack {
    pub memory: bool,
    pub slot: bool,
    pub tenant_slot: bool,
}

impl Lack {
    pub fn is_any(self) -> bool {
        self.memory || self.slot || self.tenant_slot
    }
}

impl Held {
    pub fn new(capacity: Capacity, tenants: usize) -> Self {
        let none = Amounts { memory: 0, slots: [0; 3], tenant_slots: vec![[0; 3]; tenants] };
        Self { capacity, all: none.clone(), heavy: none }
    }

    pub fn add(&mut self, claim: &Claim) {
        self.change(claim, |sum, amount| *sum += amount);
    }

    pub fn remove(&mut self, claim: &Claim) {
        self.change(claim, |sum, amount| *sum -= amount);
    }

    /// Heavy work leaves a part of everything to light work, which then seldom has to wait for a preemption.
    pub fn lack(&self, waiter: &Claim) -> Lack {
        let (Self { capacity, all, heavy }, slot, tenant) = (self, waiter.slot as usize, waiter.tenant);
        let (slots, new_slot) = (capacity.slots(waiter.slot), usize::from(!waiter.has_slot));
        let lacks = |more: usize, all: usize, heavy: usize, limit: usize, spare: usize| {
            more > 0 && (all + more > limit || !waiter.is_light && heavy + more + spare > limit)
        };
        let (tenant_all, tenant_heavy) = (all.tenant_slots[tenant][slot], heavy.tenant_slots[tenant][slot]);
        let tenant_spare = usize::from(slots.per_tenant > 1);
        Lack {
            memory: lacks(waiter.more, all.memory, heavy.memory, capacity.memory, capacity.memory / 16),
            slot: lacks(new_slot, all.slots[slot], heavy.slots[slot], slots.total, slots.total / 8),
            tenant_slot: lacks(new_slot, tenant_all, tenant_heavy, slots.per_tenant, tenant_spare),
        }
    }

    fn change(&mut self, claim: &Claim, change: impl Fn(&mut usize, usize)) {
        let (slot, slots) = (claim.slot as usize, usize::from(claim.has_slot));
        for amounts in
            [Some(&mut self.all), (!claim.is_light).then_some(&mut self.heavy)].into_iter().flatten()
        {
            change(&mut amounts.memory, claim.memory);
            change(&mut amounts.slots[slot], slots);
            change(&mut amounts.tenant_slots[claim.tenant][slot], slots);
        }
    }
}
