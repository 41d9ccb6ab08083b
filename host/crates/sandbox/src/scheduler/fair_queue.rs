//! Whose turn it is. This is the policy alone: it has no threads and reads no clock.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crate::work::SLICE;

pub(crate) type Tenant = Arc<str>;

/// Gives each turn to the tenant that has used the least CPU time.
///
/// A task needs a seat, the right to an instance, from its first turn to its end. A tenant may take
/// a seat only while it holds fewer than remain free, so a few busy tenants never take them all.
pub(super) struct FairQueue<T> {
    accounts: HashMap<Tenant, Account<T>>,
    /// The tenants that have a task in line.
    line: BTreeMap<Position, Tenant>,
    arrivals: u64,
    /// What the last tenant to get a turn had used, and so the least of all in line. Whoever joins
    /// the line starts here: ahead of the busy, but with no credit for having been idle.
    floor: Duration,
    free_seats: usize,
    seats_per_tenant: usize,
}

/// CPU time used, then the order of arrival.
type Position = (Duration, u64);

struct Account<T> {
    used: Duration,
    position: Option<Position>,
    seats: usize,
    /// Tasks without a seat.
    waiting: VecDeque<T>,
    /// Tasks with a seat that want another turn.
    ready: VecDeque<T>,
}

impl<T: PartialEq> FairQueue<T> {
    pub fn new(seats: usize, seats_per_tenant: usize) -> Self {
        Self {
            accounts: HashMap::new(),
            line: BTreeMap::new(),
            arrivals: 0,
            floor: Duration::ZERO,
            free_seats: seats,
            seats_per_tenant,
        }
    }

    /// Adds a task that has not run yet.
    pub fn submit(&mut self, tenant: &Tenant, task: T) {
        let account = self.accounts.entry(tenant.clone()).or_insert_with(|| Account {
            used: Duration::ZERO,
            position: None,
            seats: 0,
            waiting: VecDeque::new(),
            ready: VecDeque::new(),
        });
        account.waiting.push_back(task);
        self.settle(tenant);
    }

    /// Puts a task that has a seat back in line.
    pub fn resume(&mut self, tenant: &Tenant, task: T) {
        self.change(tenant, |account| account.ready.push_back(task));
    }

    /// Takes a task out of line. It keeps its seat if it has one.
    pub fn withdraw(&mut self, tenant: &Tenant, task: &T) {
        self.change(tenant, |account| {
            account.waiting.retain(|other| other != task);
            account.ready.retain(|other| other != task);
        });
    }

    pub fn has_turn(&self) -> bool {
        self.first().is_some()
    }

    /// The task whose turn it is. From now on it has a seat.
    pub fn next(&mut self) -> Option<T> {
        let tenant = self.first()?.clone();
        let seat = self.may_seat(&self.accounts[&tenant]);
        let account = self.accounts.get_mut(&tenant)?;
        let task = if seat {
            account.seats += 1;
            self.free_seats -= 1;
            account.waiting.pop_front()
        } else {
            account.ready.pop_front()
        };
        self.floor = self.floor.max(account.used);
        self.settle(&tenant);
        task
    }

    pub fn charge(&mut self, tenant: &Tenant, time: Duration) {
        self.change(tenant, |account| account.used += time);
    }

    /// Frees the seat of a task that has ended.
    pub fn release(&mut self, tenant: &Tenant) {
        self.free_seats += 1;
        self.change(tenant, |account| account.seats -= 1);
    }

    fn may_seat(&self, account: &Account<T>) -> bool {
        !account.waiting.is_empty() && account.seats < self.seats_per_tenant.min(self.free_seats)
    }

    fn first(&self) -> Option<&Tenant> {
        self.line.values().find(|tenant| {
            let account = &self.accounts[*tenant];
            !account.ready.is_empty() || self.may_seat(account)
        })
    }

    fn change(&mut self, tenant: &Tenant, change: impl FnOnce(&mut Account<T>)) {
        if let Some(account) = self.accounts.get_mut(tenant) {
            change(account);
            self.settle(tenant);
        }
    }

    /// Moves a tenant to its place in the line, and forgets one that has no task left.
    fn settle(&mut self, tenant: &Tenant) {
        let Some(account) = self.accounts.get_mut(tenant) else { return };
        match account.position.take() {
            Some(position) => _ = self.line.remove(&position),
            None if account.is_in_line() => account.used = account.used.max(self.floor),
            None => {}
        }
        if account.is_in_line() {
            self.arrivals += 1;
            self.line.insert(*account.position.insert((account.used, self.arrivals)), tenant.clone());
        } else if account.seats == 0 {
            // Its last slice is shared out. Otherwise a stream of newcomers would all start at the
            // same floor, and starve everyone above it.
            let unpaid = account.used.saturating_sub(self.floor).min(SLICE);
            self.floor += unpaid / u32::try_from(self.accounts.len()).unwrap_or(u32::MAX);
            self.accounts.remove(tenant);
        }
    }
}

impl<T> Account<T> {
    fn is_in_line(&self) -> bool {
        !self.waiting.is_empty() || !self.ready.is_empty()
    }
}

#[cfg(test)]
mod tests;
