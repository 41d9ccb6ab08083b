//! Runs synchronous code, such as a decompressor, in a task's turns.
//!
//! The code gets a thread, but runs only while the task's worker waits for it. So it works as a coroutine:
//! it is charged to the task, takes no extra core, and ends with the task.

use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{cell, thread};

use tokio::runtime::Handle;

use crate::cpu_clock::CpuClock;
use crate::current::{self, SLICE};
use crate::{Task, lock};

/// How long a worker waits for code that reaches no checkpoint. That code then runs on beside it.
const MAX_TURN: Duration = Duration::from_millis(4);

/// The most that one `read` moves, so that a decoder comes back to its checkpoint.
const MAX_READ: usize = 64 << 10;

/// The synchronous code's side of the handoff. Its methods fail once the task has been dropped.
pub struct Turns {
    shared: Arc<Shared>,
    turn: cell::RefCell<Turn>,
    clock: cell::RefCell<CpuClock>,
}

#[derive(Clone)]
struct Turn {
    task: Option<Arc<Task>>,
    waker: Waker,
    began: Instant,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Set while the thread may run.
    turn: Option<Turn>,
    /// The worker did not wait for the end of this turn, so the thread must wake the task.
    is_overdue: bool,
    is_cancelled: bool,
}

/// Runs `work` in the current task's turns. The caller must bound how many run at once, as a lease's
/// slot does. `work` should own the reservations for its memory, since it ends just after the task.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce(&Turns) -> T + Send + 'static) -> io::Result<T> {
    let (shared, outcome) = (CancelOnDrop(Arc::default()), Arc::new(Mutex::new(None)));
    let (theirs, result, runtime) = (shared.0.clone(), outcome.clone(), Handle::current());
    thread::Builder::new().name("decoder".to_owned()).spawn(move || {
        let _entered = runtime.enter();
        let Ok(turn) = theirs.wait_for_turn() else { return };
        let turns = Turns { shared: theirs, turn: turn.into(), clock: CpuClock::start().into() };
        let value = panic::catch_unwind(AssertUnwindSafe(|| work(&turns)));
        *lock(&result) = Some(value);
        turns.end_turn();
    })?;
    let value = std::future::poll_fn(|context| {
        if lock(&outcome).is_none() {
            shared.0.give_turn(context.waker());
        }
        lock(&outcome).take().map_or(Poll::Pending, Poll::Ready)
    });
    Ok(value.await.unwrap_or_else(|payload| panic::resume_unwind(payload)))
}

impl Turns {
    /// Waits for the task's next turn if this one is over.
    pub fn checkpoint(&self) -> io::Result<()> {
        if self.turn.borrow().began.elapsed() < SLICE {
            return Ok(());
        }
        self.turn.borrow().waker.wake_by_ref();
        self.next_turn()
    }

    /// Waits for a future, such as a reservation, and holds no worker meanwhile.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> io::Result<T> {
        let mut future = pin!(future);
        loop {
            let waker = self.turn.borrow().waker.clone();
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(value) => return Ok(value),
                Poll::Pending => self.next_turn()?,
            }
        }
    }

    /// Adds a checkpoint to every read. Wrap both a decoder's input and its output.
    pub fn reader<R: Read>(&self, reader: R) -> impl Read {
        Reader(self, reader)
    }

    fn next_turn(&self) -> io::Result<()> {
        self.end_turn();
        *self.turn.borrow_mut() = self.shared.wait_for_turn()?;
        Ok(())
    }

    fn end_turn(&self) {
        let time = self.clock.borrow_mut().lap();
        let mut state = lock(&self.shared.state);
        let (Some(turn), is_overdue) = (state.turn.take(), std::mem::take(&mut state.is_overdue)) else {
            return;
        };
        if let Some(task) = turn.task {
            task.charge_later(time);
        }
        drop(state);
        self.shared.changed.notify_all();
        if is_overdue {
            turn.waker.wake();
        }
    }
}

impl Shared {
    fn give_turn(&self, waker: &Waker) {
        let mut state = lock(&self.state);
        state.turn = Some(Turn { task: current::task(), waker: waker.clone(), began: Instant::now() });
        if !state.is_overdue {
            self.changed.notify_all();
            let waited = self.changed.wait_timeout_while(state, MAX_TURN, |state| state.turn.is_some());
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            state.is_overdue = state.turn.is_some();
        }
    }

    fn wait_for_turn(&self) -> io::Result<Turn> {
        let waited =
            self.changed.wait_while(lock(&self.state), |state| state.turn.is_none() && !state.is_cancelled);
        let state = waited.unwrap_or_else(PoisonError::into_inner);
        let turn = state.turn.clone().filter(|_| !state.is_cancelled);
        let turn = turn.ok_or_else(|| io::Error::other("the call was cancelled"))?;
        current::set(turn.task.clone());
        Ok(turn)
    }
}

struct CancelOnDrop(Arc<Shared>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        lock(&self.0.state).is_cancelled = true;
        self.0.changed.notify_all();
    }
}

struct Reader<'a, R>(&'a Turns, R);

impl<R: Read> Read for Reader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.checkpoint()?;
        let length = buffer.len().min(MAX_READ);
        self.1.read(&mut buffer[..length])
    }
}
