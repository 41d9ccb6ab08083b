//! What an attempt holds, and how it is dropped and started again.

use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::ledger::{LeaseId, Past};
use super::{Budget, Slot, TooLarge};
use crate::history::Forecast;
use crate::{Owner, Task, current};

/// One attempt's slot, and its right to reserve memory. Cloning it copies a pointer.
///
/// The slot is free again when the attempt has ended and the last clone is gone.
#[derive(Clone)]
pub struct Lease(Arc<SlotGuard>);

struct SlotGuard(Arc<Entry>);

/// A lease's entry in the ledger.
struct Entry {
    budget: Budget,
    id: LeaseId,
}

/// Memory that counts against the budget until this is dropped.
///
/// It may outlive its attempt, but cannot be taken back then: keep it no longer than a handover takes.
pub struct Reservation {
    entry: Arc<Entry>,
    size: usize,
}

impl Lease {
    /// Waits until there is room for `size` more bytes. Call it before the memory is used.
    pub async fn reserve(&self, size: usize) -> Result<Reservation, TooLarge> {
        let mut reservation = self.reservation();
        reservation.resize(size).await?;
        Ok(reservation)
    }

    /// A reservation of no bytes yet.
    pub fn reservation(&self) -> Reservation {
        Reservation { entry: self.0.0.clone(), size: 0 }
    }
}

impl Reservation {
    pub fn size(&self) -> usize {
        self.size
    }

    /// Waits if it has to grow and there is no room.
    pub async fn resize(&mut self, size: usize) -> Result<(), TooLarge> {
        std::future::poll_fn(|context| self.poll_resize(context, size)).await
    }

    pub fn poll_resize(&mut self, context: &mut Context<'_>, size: usize) -> Poll<Result<(), TooLarge>> {
        if size <= self.size {
            self.shrink_to(size);
            return Poll::Ready(Ok(()));
        }
        let (Entry { budget, id }, more) = (&*self.entry, size - self.size);
        budget
            .change(|ledger, now| ledger.reserve(*id, more, context.waker(), now))
            .map_ok(|()| self.size = size)
    }

    pub fn shrink_to(&mut self, size: usize) {
        let less = self.size.saturating_sub(size);
        if less > 0 {
            self.size -= less;
            self.entry.budget.change(|ledger, now| ledger.release(self.entry.id, less, now));
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

impl Drop for SlotGuard {
    fn drop(&mut self) {
        self.0.budget.change(|ledger, now| ledger.end(self.0.id, now));
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.budget.change(|ledger, now| ledger.close(self.id, now));
    }
}

/// The attempts at one piece of work.
pub(super) struct Attempts<'a> {
    budget: &'a Budget,
    slot: Slot,
    past: Past,
}

impl<'a> Attempts<'a> {
    pub fn new(budget: &'a Budget, slot: Slot) -> Self {
        Self { budget, slot, past: Past::default() }
    }

    /// Returns `None` if the attempt was preempted.
    pub async fn run<F: Future>(&mut self, attempt: impl FnOnce(Lease) -> F) -> Option<F::Output> {
        let budget = self.budget;
        let id = budget.change(|ledger, now| ledger.open(self.slot, current_task(), self.past, now));
        let lease = Lease(Arc::new(SlotGuard(Arc::new(Entry { budget: budget.clone(), id }))));
        let _entry = lease.0.0.clone();
        let mut work = pin!(async move {
            let since = Instant::now();
            std::future::poll_fn(|context| budget.change(|ledger, _| ledger.poll_start(id, context.waker())))
                .await;
            current::task().inspect(|task| task.add_queue_time(since.elapsed()));
            let _slot = lease.clone();
            attempt(lease).await
        });
        // Shared work is advanced by several tasks. Each is refunded what it spent.
        let mut pollers = Vec::<(Arc<Task>, Duration)>::new();
        std::future::poll_fn(|context| {
            let task = current::task();
            if let Some(task) = &task
                && !pollers.iter().any(|(poller, _)| poller.id == task.id)
            {
                pollers.retain(|(poller, _)| !poller.is_over());
                pollers.push((task.clone(), task.counted_time()));
            }
            match budget.change(|ledger, now| ledger.begin_poll(id, task, context.waker(), now)) {
                Ok(()) => work.as_mut().poll(context).map(Some),
                Err(past) => {
                    pollers.iter().for_each(|(task, counted)| task.refund_to(*counted));
                    self.past = past;
                    Poll::Ready(None)
                }
            }
        })
        .await
    }
}

fn current_task() -> Arc<Task> {
    current::task().unwrap_or_else(|| Task::new(Owner::default(), Weak::new(), Forecast::default()))
}
