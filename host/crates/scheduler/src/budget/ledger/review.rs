//! Who is served, who waits, and who is preempted.
//!
//! Waiters are served by rank, and may preempt holders of a worse rank. The rank is a lease's own level
//! plus its tenant's, so light work never waits for heavy work. Protected leases rank first.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Instant;

use super::{LeaseId, Ledger, State};
use crate::budget::Slot;
use crate::budget::weight::Cost;

/// How many idle tenants a review looks at. More than one, since the first may be short of memory.
const FRONT: usize = 4;

/// Better ranks come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Protected(usize),
    Weight(u32),
}

/// A lease, as one review sees it.
#[derive(Clone, Copy)]
struct Claim {
    id: LeaseId,
    rank: Rank,
    is_light: bool,
    is_waiting: bool,
    /// An index into [`Held::tenant_slots`].
    tenant: usize,
    slot: Slot,
    has_slot: bool,
    memory: usize,
    /// What it waits for, beyond `memory`.
    more: usize,
}

/// Amounts that are in use. Slots are counted for each [`Slot`].
#[derive(Clone)]
struct Held {
    memory: usize,
    slots: [usize; 3],
    tenant_slots: Vec<[usize; 3]>,
}

/// What a waiter lacks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Lack {
    memory: bool,
    slot: bool,
    tenant_slot: bool,
}

impl Ledger {
    pub fn review(&mut self, now: Instant) {
        if !self.has_waiters() {
            return;
        }
        let (claims, tenants) = self.claims(now);
        // What is held now, and what will be once the preempted attempts have ended.
        let mut held = Held { memory: 0, slots: [0; 3], tenant_slots: vec![[0; 3]; tenants] };
        let mut staying = held.clone();
        let (mut waiters, mut holders) = (Vec::new(), Vec::new());
        for claim in claims {
            let state = self.entries[&claim.id].state;
            held.add(&claim);
            if state != State::Preempted {
                staying.add(&claim);
            }
            waiters.extend(claim.is_waiting.then_some(claim));
            holders.extend(matches!(state, State::Running { .. }).then_some(claim));
        }
        let is_newest_first = self.is_newest_first;
        let arrival = |id: LeaseId| if is_newest_first { LeaseId::MAX - id } else { id };
        waiters.sort_unstable_by_key(|claim| (claim.rank, Reverse(claim.memory), arrival(claim.id)));
        holders.sort_unstable_by_key(|claim| Reverse((claim.rank, claim.id)));

        for &waiter in &waiters {
            if self.entries[&waiter.id].state == State::Preempted {
                continue;
            }
            if self.lack(&held, &waiter) == Lack::default() {
                self.is_newest_first ^= !waiter.has_slot;
                self.grant(waiter.id, now);
                holders.retain(|holder| holder.id != waiter.id);
            } else {
                self.entry(waiter.id).past.first_wait.get_or_insert(now);
                let Some(victims) = self.choose_victims(&waiter, &holders, &mut staying) else { continue };
                holders.retain(|holder| !victims.contains(&holder.id));
                victims.into_iter().for_each(|victim| self.preempt(victim, now));
            }
            // Granted or promised, it is not there for those behind.
            let gain = Claim { has_slot: !waiter.has_slot, memory: waiter.more, ..waiter };
            held.add(&gain);
            staying.add(&gain);
        }
        waiters.iter().for_each(|waiter| self.join_line(waiter.id, now));
    }

    /// Returns the active leases and the front of the line, and how many tenants they have.
    fn claims(&mut self, now: Instant) -> (Vec<Claim>, usize) {
        let protected = self.renew_protection();
        let mut tenants = HashMap::<&str, usize>::new();
        let mut totals = Vec::<Cost>::new();
        let mut claims = Vec::new();
        let mut add = |tenants: &mut HashMap<_, _>, id| {
            let entry = &self.entries[&id];
            let (name, cost) = (&*entry.task.owner.tenant, entry.cost(now));
            let tenant = *tenants.entry(name).or_insert_with(|| {
                totals.push(self.line.total(name));
                totals.len() - 1
            });
            if entry.cost_in_line.is_none() {
                totals[tenant] += cost;
            }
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

    /// Returns the holders whose end makes room for `waiter`, and takes them out of `staying`.
    fn choose_victims(&self, waiter: &Claim, holders: &[Claim], staying: &mut Held) -> Option<Vec<LeaseId>> {
        // Of holders that wait for each other, the largest goes on.
        let loses_tie = |holder: &Claim| {
            let is_sibling = matches!(waiter.rank, Rank::Protected(_));
            let is_smaller = (holder.memory, waiter.id) < (waiter.memory, holder.id);
            holder.id != waiter.id && (is_sibling || holder.is_waiting && waiter.has_slot && is_smaller)
        };
        let mut victims = Vec::new();
        for holder in holders.iter().take_while(|holder| holder.rank >= waiter.rank) {
            if holder.rank == waiter.rank && !loses_tie(holder) {
                continue;
            }
            let lack = self.lack(staying, waiter);
            if lack == Lack::default() {
                break;
            }
            let frees_slot = holder.slot == waiter.slot
                && (lack.slot && !lack.tenant_slot || lack.tenant_slot && holder.tenant == waiter.tenant);
            if (frees_slot || lack.memory && holder.memory > 0) && !self.encloses(holder.id, waiter.id) {
                staying.remove(holder);
                victims.push(holder);
            }
        }
        let is_enough = self.lack(staying, waiter) == Lack::default();
        // A later, larger victim may have made an earlier one needless.
        victims.retain(|victim| {
            staying.add(victim);
            let is_needed = is_enough && self.lack(staying, waiter) != Lack::default();
            if is_needed {
                staying.remove(victim);
            }
            is_needed
        });
        is_enough.then(|| victims.iter().map(|victim| victim.id).collect())
    }

    /// Work that is not light leaves some room, so that light work seldom has to wait for a preemption.
    fn lack(&self, held: &Held, waiter: &Claim) -> Lack {
        let spare = |amount: usize| if waiter.is_light { 0 } else { amount };
        let (slots, slot, memory) =
            (self.capacity.slots(waiter.slot), waiter.slot as usize, self.capacity.memory);
        let tenant_spare = spare(usize::from(slots.per_tenant > 1));
        Lack {
            memory: waiter.more > 0 && held.memory + waiter.more + spare(memory / 16) > memory,
            slot: !waiter.has_slot && held.slots[slot] + spare(slots.total / 8) >= slots.total,
            tenant_slot: !waiter.has_slot
                && held.tenant_slots[waiter.tenant][slot] + tenant_spare >= slots.per_tenant,
        }
    }
}

impl Held {
    fn add(&mut self, claim: &Claim) {
        self.memory += claim.memory;
        self.slots[claim.slot as usize] += usize::from(claim.has_slot);
        self.tenant_slots[claim.tenant][claim.slot as usize] += usize::from(claim.has_slot);
    }

    fn remove(&mut self, claim: &Claim) {
        self.memory -= claim.memory;
        self.slots[claim.slot as usize] -= usize::from(claim.has_slot);
        self.tenant_slots[claim.tenant][claim.slot as usize] -= usize::from(claim.has_slot);
    }
}
