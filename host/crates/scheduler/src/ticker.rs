//! The clock that ends slices.

use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::alarm::Alarm;
use crate::current::SLICE;
use crate::lock;

/// While nobody waits for a worker, a slice has to end only so that its limits are checked.
const LONG_SLICE: Duration = Duration::from_millis(10);

/// Waking a thread costs a good part of a small call, so it ticks only when a slice overstays.
pub(crate) struct Ticker {
    state: Mutex<State>,
    alarm: Alarm,
}

#[derive(Default)]
struct State {
    slices: usize,
    /// Someone waits for a worker. The end of any slice frees one, which then says so again if need be.
    hurried: bool,
    due: Option<Instant>,
    stopped: bool,
}

impl Ticker {
    pub fn new() -> io::Result<Self> {
        Ok(Self { state: Mutex::default(), alarm: Alarm::new()? })
    }

    pub fn run(&self, tick: impl Fn()) {
        let mut is_over = false;
        while !is_over {
            self.alarm.wait();
            self.change(|state| {
                state.due = None;
                is_over = state.stopped && state.slices == 0;
            });
            tick();
        }
    }

    pub fn while_ticking<T>(&self, slice: impl FnOnce() -> T) -> T {
        self.change(|state| state.slices += 1);
        let result = slice();
        self.change(|state| {
            state.slices -= 1;
            state.hurried = false;
        });
        result
    }

    /// The running slices end within [`SLICE`].
    pub fn hurry(&self) {
        self.change(|state| state.hurried = true);
    }

    /// It ticks on until the running slices have ended.
    pub fn stop(&self) {
        self.change(|state| state.stopped = true);
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        let period = state.period();
        let due = period.map(|period| Instant::now() + period);
        let is_good = match (state.due, due) {
            (Some(old), Some(new)) => old <= new,
            (old, new) => old == new,
        };
        if !is_good {
            state.due = due;
            self.alarm.set(period);
        }
    }
}

impl State {
    fn period(&self) -> Option<Duration> {
        if self.stopped || self.hurried && self.slices > 0 {
            Some(SLICE)
        } else {
            (self.slices > 0).then_some(LONG_SLICE)
        }
    }
}
