//! Work that several tasks want, done once.

use std::collections::HashMap;
use std::hash::Hash;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Wake, Waker};

use crate::lock;

/// The work in progress, by key.
///
/// A flight has no task of its own. Whichever waiter has a turn advances it, at that tenant's expense.
/// So nobody waits behind another tenant's backlog, and it lives for as long as anyone waits for it.
pub struct Flights<K, T>(Mutex<HashMap<K, Weak<Flight<T>>>>);

struct Flight<T> {
    state: Mutex<State<T>>,
    waiters: Arc<Waiters>,
}

enum State<T> {
    Idle(Pin<Box<dyn Future<Output = T> + Send>>),
    /// A waiter is advancing it.
    Running {
        is_missed: bool,
    },
    Done(T),
    Panicked,
}

/// The work's waker, which wakes everyone who waits for it.
#[derive(Default)]
struct Waiters(Mutex<HashMap<u64, Waker>>);

/// One waiter's entry in [`Waiters`].
struct Waiter<T>(Arc<Flight<T>>, u64);

impl<K, T> Default for Flights<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, T: Clone + Send> Flights<K, T> {
    /// Joins the unfinished flight for `key`, or else begins one with `start`.
    ///
    /// It has joined when this returns, before the first poll. `start` runs under a lock.
    pub fn join<F, S>(&self, key: K, start: S) -> impl Future<Output = T> + Send + use<K, T, F, S>
    where
        F: Future<Output = T> + Send + 'static,
        S: FnOnce() -> F,
    {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut flights = lock(&self.0);
        let found = flights.get(&key).and_then(Weak::upgrade);
        let flight = found.clone().filter(|flight| !flight.is_over()).unwrap_or_else(|| {
            let state = Mutex::new(State::Idle(Box::pin(start())));
            let flight = Arc::new(Flight { state, waiters: Arc::default() });
            flights.retain(|_, flight| flight.strong_count() > 0);
            flights.insert(key, Arc::downgrade(&flight));
            flight
        });
        drop(flights);
        let waiter = Waiter(flight, NEXT_ID.fetch_add(1, Ordering::Relaxed));
        std::future::poll_fn(move |context| waiter.poll(context))
    }
}

impl<T> Flight<T> {
    fn is_over(&self) -> bool {
        matches!(*lock(&self.state), State::Done(_) | State::Panicked)
    }
}

impl<T: Clone> Waiter<T> {
    fn poll(&self, context: &mut Context<'_>) -> Poll<T> {
        let Self(flight, id) = self;
        lock(&flight.waiters.0).insert(*id, context.waker().clone());
        let mut state = lock(&flight.state);
        if let State::Done(value) = &*state {
            return Poll::Ready(value.clone());
        }
        assert!(!matches!(*state, State::Panicked), "shared work panicked");
        let mut work = match std::mem::replace(&mut *state, State::Running { is_missed: true }) {
            State::Idle(work) => work,
            _ => return Poll::Pending,
        };
        *state = State::Running { is_missed: false };
        drop(state);

        let waker = Waker::from(flight.waiters.clone());
        let poll = std::panic::AssertUnwindSafe(|| work.as_mut().poll(&mut Context::from_waker(&waker)));
        let (next, result) = match std::panic::catch_unwind(poll) {
            Ok(Poll::Pending) => (State::Idle(work), Poll::Pending),
            Ok(Poll::Ready(value)) => (State::Done(value.clone()), Poll::Ready(value)),
            Err(_) => (State::Panicked, Poll::Pending),
        };
        let is_over = !matches!(next, State::Idle(_));
        let before = std::mem::replace(&mut *lock(&flight.state), next);
        if is_over || matches!(before, State::Running { is_missed: true }) {
            waker.wake();
        }
        result
    }
}

impl Wake for Waiters {
    fn wake(self: Arc<Self>) {
        let wakers = std::mem::take(&mut *lock(&self.0));
        wakers.into_values().for_each(Waker::wake);
    }
}

/// The others are woken, since the work's lease may be ranked by the task that leaves.
impl<T> Drop for Waiter<T> {
    fn drop(&mut self) {
        lock(&self.0.waiters.0).remove(&self.1);
        self.0.waiters.clone().wake();
    }
}
