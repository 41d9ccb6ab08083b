//! The clock that ends slices.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::lock::lock;
use crate::work::SLICE;

/// While nobody waits for a worker, a slice has to end only so that its limits are checked.
const LONG_SLICE: Duration = Duration::from_millis(10);

/// Contention is reported again after every tick, and this bridges the gap.
const HURRIED_TICKS: u8 = 2;

/// A tick costs a tenth of a small call, so it ticks fast only while a call waits for a worker,
/// slowly while any is running, and not at all otherwise.
#[derive(Default)]
pub(super) struct Ticker {
    state: Mutex<State>,
    wanted: Condvar,
}

#[derive(Default)]
struct State {
    busy_workers: usize,
    /// A slice began since the last tick. Waking the ticker costs more than a tick does, so it
    /// goes on through a run of short calls.
    used: bool,
    hurried_ticks: u8,
    asleep: bool,
    stopped: bool,
}

impl Ticker {
    pub fn run(&self, tick: impl Fn()) {
        while let Some(mut state) = self.wait_until_wanted() {
            if state.hurried_ticks > 0 {
                state.hurried_ticks -= 1;
                drop(state);
                thread::sleep(SLICE);
            } else {
                drop(self.wanted.wait_timeout(state, LONG_SLICE));
            }
            tick();
        }
    }

    pub fn while_ticking<T>(&self, slice: impl FnOnce() -> T) -> T {
        let mut state = lock(&self.state);
        state.busy_workers += 1;
        state.used = true;
        let wake = std::mem::take(&mut state.asleep);
        drop(state);
        if wake {
            self.wanted.notify_one();
        }
        let result = slice();
        lock(&self.state).busy_workers -= 1;
        result
    }

    /// The running slices end within [`SLICE`].
    pub fn hurry(&self) {
        let before = std::mem::replace(&mut lock(&self.state).hurried_ticks, HURRIED_TICKS);
        if before == 0 {
            self.wanted.notify_one();
        }
    }

    /// It ticks on until the running slices have ended.
    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.wanted.notify_one();
    }

    fn wait_until_wanted(&self) -> Option<MutexGuard<'_, State>> {
        let mut state = lock(&self.state);
        while state.busy_workers == 0 && !state.used {
            if state.stopped {
                return None;
            }
            state.asleep = true;
            state = self.wanted.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.used = false;
        Some(state)
    }
}
