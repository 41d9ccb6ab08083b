//! Who is served, who waits, and who is preempted.
//!
//! Waiters are served by rank, and may preempt holders of a worse rank.

use std::cmp::Reverse;
use std::time::Instant;

use super::claims::{Claim, Rank};
use super::held::Held;
use super::{LeaseId, Ledger, State};

impl Ledger {
    pub fn review(&mut self, now: Instant) {
        if !self.has_waiters() {
            return;
        }
        let (claims, tenants) = self.claims(now);
        // What is held now, and what will be once the preempted attempts have ended.
        let mut held = Held::new(self.capacity, tenants);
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
            if !held.lack(&waiter).is_any() {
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
            let lack = staying.lack(waiter);
            if !lack.is_any() {
                break;
            }
            let frees_slot = holder.slot == waiter.slot
                && (lack.slot && !lack.tenant_slot || lack.tenant_slot && holder.tenant == waiter.tenant);
            if (frees_slot || lack.memory && holder.memory > 0) && !self.encloses(holder.id, waiter.id) {
                staying.remove(holder);
                victims.push(holder);
            }
        }
        let is_enough = !staying.lack(waiter).is_any();
        // A later, larger victim may have made an earlier one needless.
        victims.retain(|victim| {
            staying.add(victim);
            let is_needed = is_enough && staying.lack(waiter).is_any();
            if is_needed {
                staying.remove(victim);
            }
            is_needed
        });
        is_enough.then(|| victims.iter().map(|victim| victim.id).collect())
    }
}
