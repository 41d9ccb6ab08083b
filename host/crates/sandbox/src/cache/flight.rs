//! Work that several calls want, done once.

use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use crate::Failure;
use crate::lock::lock;
use crate::work::{self, Work};

/// It has no task of its own. Whichever waiter has a turn advances it, at that tenant's expense.
/// So nobody waits behind another tenant's backlog, and it lives for as long as anyone wants it.
pub(super) struct Flight<T>(Mutex<State<T>>);

struct State<T> {
    /// None while a waiter is advancing it, and when it is over.
    work: Option<Work<T>>,
    result: Option<Result<T, Failure>>,
    waiters: Vec<Waker>,
    /// A waiter had its turn while another was advancing the work.
    missed: bool,
}

impl<T: Clone> Flight<T> {
    pub fn new(work: Work<T>) -> Self {
        Self(Mutex::new(State { work: Some(work), result: None, waiters: Vec::new(), missed: false }))
    }

    pub async fn join(&self) -> Result<T, Failure> {
        let _leaving = WakeOnDrop(self);
        std::future::poll_fn(|context| self.poll(context)).await
    }

    fn poll(&self, context: &mut Context<'_>) -> Poll<Result<T, Failure>> {
        let mut state = lock(&self.0);
        if let Some(result) = &state.result {
            return Poll::Ready(result.clone());
        }
        let Some(mut work) = state.work.take() else {
            state.missed = true;
            state.enlist(context.waker());
            return Poll::Pending;
        };
        drop(state);

        if let Poll::Ready(result) = work::advance(&mut work, context) {
            lock(&self.0).result = Some(result.clone());
            return Poll::Ready(result);
        }
        let mut state = lock(&self.0);
        state.work = Some(work);
        let missed = std::mem::take(&mut state.missed);
        let others = if missed { std::mem::take(&mut state.waiters) } else { Vec::new() };
        state.enlist(context.waker());
        drop(state);
        others.into_iter().for_each(Waker::wake);
        Poll::Pending
    }
}

impl<T> State<T> {
    fn enlist(&mut self, waker: &Waker) {
        if !self.waiters.iter().any(|waiter| waiter.will_wake(waker)) {
            self.waiters.push(waker.clone());
        }
    }
}

/// A waiter leaves because the work is over or because it was cancelled. Either way the others
/// must look: the work knows only the waker of the last one that advanced it.
struct WakeOnDrop<'a, T>(&'a Flight<T>);

impl<T> Drop for WakeOnDrop<'_, T> {
    fn drop(&mut self) {
        let waiters = std::mem::take(&mut lock(&self.0.0).waiters);
        waiters.into_iter().for_each(Waker::wake);
    }
}
