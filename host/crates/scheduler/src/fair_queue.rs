//! Whose turn it is. This is the policy alone: it has no threads and reads no clock.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crate::task::TaskId;

/// How far ahead of the busy a newcomer starts. A call that needs less never waits for their slices.
const IDLE_CREDIT: Duration = Duration::from_millis(5);

/// Tenants take turns, then the XRs of one tenant, then the tasks of one XR.
pub(crate) type RunQueue = FairQueue<FairQueue<VecDeque<TaskId>>>;

/// Tasks that want a turn. `path` names a task's account at each level of nesting.
pub(crate) trait Queue: Default {
    fn push(&mut self, path: &[&Arc<str>], task: TaskId);
    fn remove(&mut self, path: &[&Arc<str>], task: TaskId);
    fn pop(&mut self) -> Option<TaskId>;
    fn charge(&mut self, path: &[&Arc<str>], time: Duration);
    fn is_empty(&self) -> bool;
}

/// Gives each turn to the account that has used the least CPU time.
#[derive(Default)]
pub(crate) struct FairQueue<Q> {
    accounts: HashMap<Arc<str>, Account<Q>>,
    /// The accounts that have a task waiting.
    line: BTreeMap<Position, Arc<str>>,
    arrivals: u64,
    /// The least that an account in line can have used, so that idleness earns no more than the credit.
    floor: Duration,
    /// How many accounts the last pruning left.
    kept: usize,
}

/// CPU time used, then the order of arrival.
type Position = (Duration, u64);

#[derive(Default)]
struct Account<Q> {
    used: Duration,
    position: Option<Position>,
    tasks: Q,
}

impl<Q: Queue> FairQueue<Q> {
    /// Changes an account, and moves it to its place in line.
    fn change<T>(&mut self, name: &Arc<str>, change: impl FnOnce(&mut Account<Q>) -> T) -> T {
        let account = self.accounts.entry(name.clone()).or_default();
        let position = account.position.take();
        match position {
            Some(position) => _ = self.line.remove(&position),
            None => account.used = account.used.max(self.floor),
        }
        let result = change(account);
        if !account.tasks.is_empty() {
            self.arrivals += 1;
            let unchanged = position.filter(|(used, _)| *used == account.used);
            let position = unchanged.unwrap_or((account.used, self.arrivals));
            self.line.insert(*account.position.insert(position), name.clone());
        }
        result
    }

    /// Forgets the idle accounts that a new one would equal.
    fn prune(&mut self) {
        if self.accounts.len() > 2 * self.kept + 16 {
            self.accounts.retain(|_, account| account.position.is_some() || account.used > self.floor);
            self.kept = self.accounts.len();
            self.accounts.shrink_to(2 * self.kept + 16);
        }
    }
}

impl<Q: Queue> Queue for FairQueue<Q> {
    fn push(&mut self, path: &[&Arc<str>], task: TaskId) {
        self.prune();
        self.change(path[0], |account| account.tasks.push(&path[1..], task));
    }

    fn remove(&mut self, path: &[&Arc<str>], task: TaskId) {
        self.change(path[0], |account| account.tasks.remove(&path[1..], task));
    }

    fn pop(&mut self) -> Option<TaskId> {
        let (&(used, _), name) = self.line.first_key_value()?;
        self.floor = self.floor.max(used.saturating_sub(IDLE_CREDIT));
        self.change(&name.clone(), |account| account.tasks.pop())
    }

    fn charge(&mut self, path: &[&Arc<str>], time: Duration) {
        let before = self.change(path[0], |account| {
            account.tasks.charge(&path[1..], time);
            let before = account.used;
            account.used += time;
            before
        });
        // Spent credit raises the floor. Otherwise a stream of newcomers would starve everyone above it.
        // It rises at half the pace of the line, so that those who stay busy leave it behind.
        let credit = (self.floor + IDLE_CREDIT).saturating_sub(before).min(time);
        self.floor += credit / u32::try_from(2 * (self.line.len() + 1)).unwrap_or(u32::MAX);
    }

    fn is_empty(&self) -> bool {
        self.line.is_empty()
    }
}

impl Queue for VecDeque<TaskId> {
    fn push(&mut self, _: &[&Arc<str>], task: TaskId) {
        self.push_back(task);
    }

    fn remove(&mut self, _: &[&Arc<str>], task: TaskId) {
        self.retain(|other| *other != task);
    }

    fn pop(&mut self) -> Option<TaskId> {
        self.pop_front()
    }

    fn charge(&mut self, _: &[&Arc<str>], _: Duration) {}

    fn is_empty(&self) -> bool {
        self.front().is_none()
    }
}

#[cfg(test)]
mod tests;
