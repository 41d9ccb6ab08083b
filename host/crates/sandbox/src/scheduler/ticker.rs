//! The clock that ends slices.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use crate::lock::lock;
use crate::work::SLICE;

/// Ticks once a slice while any worker is busy, and sleeps otherwise.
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
    asleep: bool,
    stopped: bool,
}

impl Ticker {
    pub fn run(&self, tick: impl Fn()) {
        while self.wait_until_wanted() {
            thread::sleep(SLICE);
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

    /// It ticks on until the running slices have ended.
    pub fn stop(&self) {
        lock(&self.state).stopped = true;
        self.wanted.notify_one();
    }

    fn wait_until_wanted(&self) -> bool {
        let mut state = lock(&self.state);
        while state.busy_workers == 0 && !state.used {
            if state.stopped {
                return false;
            }
            state.asleep = true;
            state = self.wanted.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.used = false;
        true
    }
}
