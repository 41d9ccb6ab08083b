//! Who holds which slots and how much memory. It has no threads and reads no clock.

mod claims;
mod held;
mod line;
mod protection;
mod review;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use self::line::Line;
use super::weight::Cost;
use super::{BudgetUsage, Capacity, Slot, TooLarge};
use crate::Task;

pub(super) type LeaseId = u64;

/// A download gets heavier as it lasts, as if it ran for one part in this many.
const DOWNLOAD_AGE_DIVISOR: u32 = 256;

/// Finding the overdue leases takes a look at every one, so it is done seldom.
const PROTECTION_INTERVAL: Duration = Duration::from_millis(100);

/// Grants a slot or memory only if all that is held then fits the capacity.
pub(super) struct Ledger {
    capacity: Capacity,
    entries: BTreeMap<LeaseId, Entry>,
    line: Line,
    /// The entries that are not in line. The slots bound their number, and so the cost of a change.
    active: BTreeSet<LeaseId>,
    last_id: LeaseId,
    /// Of waiters that weigh the same, the oldest and the newest are served by turns.
    is_newest_first: bool,
    preemptions: u64,
    protections: u64,
    next_protection: Option<Instant>,
    wakeups: Wakeups,
}

struct Entry {
    /// For shared work, the lightest task that wants it.
    task: Arc<Task>,
    slot: Slot,
    state: State,
    /// The sum of its reservations.
    used: usize,
    /// What counts against the capacity. A restarted attempt has its last peak from the start.
    granted: usize,
    /// It waits while this is more than `granted`.
    wanted: usize,
    past: Past,
    /// While it is in line, the cost with which it was put there.
    cost_in_line: Option<Cost>,
    /// Its attempt's, then those of its reservations.
    waker: Option<Waker>,
    reservers: Vec<Waker>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Queued,
    Running {
        since: Instant,
    },
    /// It must end, but holds its slot and its memory until it has.
    Preempted,
    /// Only reservations are left.
    Ended,
}

/// What an attempt passes on to the next.
#[derive(Clone, Copy, Default)]
pub(super) struct Past {
    peak: usize,
    age: Duration,
    first_wait: Option<Instant>,
    /// Set while it is protected. It is then preempted only for work that has a lower number.
    seniority: Option<u64>,
}

/// Sent once the ledger is unlocked.
#[derive(Default)]
pub(super) struct Wakeups {
    preempted: Vec<Arc<Task>>,
    wakers: Vec<Waker>,
}

impl Ledger {
    pub fn new(capacity: Capacity) -> Self {
        Self {
            capacity,
            entries: BTreeMap::new(),
            line: Line::default(),
            active: BTreeSet::new(),
            last_id: 0,
            is_newest_first: false,
            preemptions: 0,
            protections: 0,
            next_protection: None,
            wakeups: Wakeups::default(),
        }
    }

    pub fn capacity(&self) -> Capacity {
        self.capacity
    }

    pub fn open(&mut self, slot: Slot, task: Arc<Task>, past: Past, now: Instant) -> LeaseId {
        self.last_id += 1;
        let (state, wanted, reservers) = (State::Queued, past.peak, Vec::new());
        let entry = Entry {
            task,
            slot,
            state,
            used: 0,
            granted: 0,
            wanted,
            past,
            cost_in_line: None,
            waker: None,
            reservers,
        };
        self.entries.insert(self.last_id, entry);
        self.active.insert(self.last_id);
        self.review(now);
        self.last_id
    }

    /// Catches up with the time that has passed.
    pub fn tick(&mut self, now: Instant) {
        if self.next_protection.is_none_or(|due| due <= now) {
            self.next_protection = Some(now + PROTECTION_INTERVAL);
            self.protect_overdue(now);
        }
        self.review(now);
    }

    /// Notes who advances the attempt. Fails if that has been preempted.
    pub fn begin_poll(
        &mut self,
        id: LeaseId,
        task: Option<Arc<Task>>,
        waker: &Waker,
        now: Instant,
    ) -> Result<(), Past> {
        let entry = self.entry(id);
        if entry.state == State::Preempted {
            return Err(entry.past);
        }
        entry.waker = Some(waker.clone());
        let is_lighter = |task: &Arc<Task>| entry.task.is_over() || task.cost() < entry.task.cost();
        if let Some(task) = task.filter(|task| task.id != entry.task.id).filter(is_lighter) {
            self.leave_line(id);
            self.entry(id).task = task;
            self.review(now);
        }
        Ok(())
    }

    pub fn poll_start(&mut self, id: LeaseId, waker: &Waker) -> Poll<()> {
        let entry = self.entry(id);
        if entry.state != State::Queued {
            return Poll::Ready(());
        }
        entry.waker = Some(waker.clone());
        Poll::Pending
    }

    pub fn reserve(
        &mut self,
        id: LeaseId,
        size: usize,
        waker: &Waker,
        now: Instant,
    ) -> Poll<Result<(), TooLarge>> {
        let (limit, total) = (self.capacity.max_reservation(), self.entry(id).used.saturating_add(size));
        if total > self.entry(id).granted.max(self.entry(id).wanted) {
            let enclosing = self.active_entries().filter(|(other, _)| self.encloses(*other, id));
            if total.saturating_add(enclosing.map(|(_, entry)| entry.granted).sum()) > limit {
                return Poll::Ready(Err(TooLarge { limit }));
            }
            let entry = self.entry(id);
            (entry.wanted, entry.past.peak) = (total, entry.past.peak.max(total));
            self.review(now);
        }
        let entry = self.entry(id);
        if total <= entry.granted {
            entry.used = total;
            return Poll::Ready(Ok(()));
        }
        if !entry.reservers.iter().any(|other| other.will_wake(waker)) {
            entry.reservers.push(waker.clone());
        }
        Poll::Pending
    }

    pub fn release(&mut self, id: LeaseId, size: usize, now: Instant) {
        let entry = self.entry(id);
        let has_spare = entry.granted > entry.used;
        entry.used -= size;
        if !has_spare || entry.state == State::Ended {
            entry.granted = entry.used;
        }
        // What they wait for has changed, so they ask again.
        entry.wanted = 0;
        let reservers = std::mem::take(&mut entry.reservers);
        self.wakeups.wakers.extend(reservers);
        self.review(now);
    }

    /// Frees the slot.
    pub fn end(&mut self, id: LeaseId, now: Instant) {
        self.leave_line(id);
        let entry = self.entry(id);
        (entry.state, entry.granted, entry.wanted) = (State::Ended, entry.used, 0);
        self.review(now);
    }

    /// Comes after [`end`](Self::end).
    pub fn close(&mut self, id: LeaseId, now: Instant) {
        self.active.remove(&id);
        if self.entries.remove(&id).is_some_and(|entry| entry.granted > 0) {
            self.review(now);
        }
    }

    pub fn has_waiters(&self) -> bool {
        !self.line.is_empty() || self.active_entries().any(|(_, entry)| entry.is_waiting())
    }

    pub fn take_wakeups(&mut self) -> Wakeups {
        std::mem::take(&mut self.wakeups)
    }

    pub fn usage(&self) -> BudgetUsage {
        let holders = |slot| self.entries.values().filter(|entry| entry.holds(slot)).count();
        BudgetUsage {
            memory: self.entries.values().map(|entry| entry.granted).sum(),
            instances: holders(Slot::Instance),
            downloads: holders(Slot::Download),
            waiting: self.entries.values().filter(|entry| entry.is_waiting()).count(),
            preemptions: self.preemptions,
        }
    }

    fn entry(&mut self, id: LeaseId) -> &mut Entry {
        self.entries.get_mut(&id).expect("an entry lasts as long as its lease")
    }

    fn active_entries(&self) -> impl Iterator<Item = (LeaseId, &Entry)> {
        self.active.iter().map(|id| (*id, &self.entries[id]))
    }

    /// Puts a lease that has not started in line, or moves it if its cost has changed.
    ///
    /// A protected lease stays active. So does one that needs no slot, since a slot's holder may wait for it.
    fn join_line(&mut self, id: LeaseId, now: Instant) {
        let entry = &self.entries[&id];
        let (slot, cost) = (entry.slot, entry.cost(now));
        let belongs = entry.state == State::Queued && slot != Slot::None && entry.past.seniority.is_none();
        if belongs && entry.cost_in_line != Some(cost) {
            self.leave_line(id);
            self.active.remove(&id);
            self.entry(id).cost_in_line = Some(cost);
            self.line.insert(&self.entries[&id].task.owner.tenant, slot, id, cost);
        }
    }

    fn leave_line(&mut self, id: LeaseId) {
        if let Some(entry) = self.entries.get_mut(&id)
            && let Some(cost) = entry.cost_in_line.take()
        {
            self.line.remove(&entry.task.owner.tenant, entry.slot, id, cost);
            self.active.insert(id);
        }
    }

    /// Whether `inner` runs within `outer`'s attempt. A task's downloads run side by side.
    fn encloses(&self, outer: LeaseId, inner: LeaseId) -> bool {
        outer < inner && {
            let (outer, inner) = (&self.entries[&outer], &self.entries[&inner]);
            outer.task.id == inner.task.id
                && matches!(outer.state, State::Running { .. })
                && (outer.slot, inner.slot) != (Slot::Download, Slot::Download)
        }
    }

    fn grant(&mut self, id: LeaseId, now: Instant) {
        self.leave_line(id);
        let entry = self.entry(id);
        entry.granted = entry.granted.max(entry.wanted);
        let mut wakers = std::mem::take(&mut entry.reservers);
        if entry.state == State::Queued {
            entry.state = State::Running { since: now };
            wakers.extend(entry.waker.clone());
        }
        self.wakeups.wakers.extend(wakers);
    }

    fn preempt(&mut self, id: LeaseId, now: Instant) {
        let entry = self.entry(id);
        (entry.past.age, entry.state) = (entry.age(now), State::Preempted);
        let (task, waker) = (entry.task.clone(), entry.waker.take());
        self.wakeups.preempted.push(task);
        self.wakeups.wakers.extend(waker);
        self.preemptions += 1;
    }
}

impl Entry {
    fn is_waiting(&self) -> bool {
        self.state == State::Queued || self.state != State::Preempted && self.wanted > self.granted
    }

    fn holds(&self, slot: Slot) -> bool {
        self.slot == slot && matches!(self.state, State::Running { .. } | State::Preempted)
    }

    /// The time from its first wait to its latest.
    fn waited(&self, now: Instant) -> Duration {
        let until = match self.state {
            State::Running { since } if !self.is_waiting() => since,
            State::Running { .. } | State::Queued => now,
            State::Preempted | State::Ended => return Duration::ZERO,
        };
        self.past.first_wait.map_or(Duration::ZERO, |first| until.saturating_duration_since(first))
    }

    fn age(&self, now: Instant) -> Duration {
        match self.state {
            State::Running { since } => self.past.age + now.saturating_duration_since(since),
            _ => self.past.age,
        }
    }

    fn cost(&self, now: Instant) -> Cost {
        let age = if self.slot == Slot::Download { self.age(now) } else { Duration::ZERO };
        let cpu_time = self.task.cost() + age / DOWNLOAD_AGE_DIVISOR;
        Cost { cpu_time, memory: self.granted.max(self.wanted) }.estimate(self.task.forecast.precedent)
    }
}

impl Wakeups {
    pub fn send(self) {
        self.preempted.iter().for_each(|task| task.wake_first());
        self.wakers.into_iter().for_each(Waker::wake);
    }
}

#[cfg(test)]
mod tests;
