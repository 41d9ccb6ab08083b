//! Keeps a server from logging the same warning or failure at every reconcile.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fkw_scheduler::lock;

/// A warning that has not come back for one to two of these is logged again.
const GENERATION_TIME: Duration = Duration::from_secs(10 * 60);
/// Bounds the memory at about a megabyte.
const GENERATION_SIZE: usize = 50_000;

/// A text is new when it starts, and not while it lasts.
pub struct Repeats {
    hasher: RandomState,
    seen: Mutex<Seen>,
}

impl Repeats {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), seen: Mutex::new(Seen::new(Instant::now())) }
    }

    pub fn is_new(&self, text: impl Hash) -> bool {
        let key = self.hasher.hash_one(text);
        lock(&self.seen).is_new(key, Instant::now())
    }
}

struct Seen {
    since: Instant,
    current: HashSet<u64>,
    previous: HashSet<u64>,
}

impl Seen {
    fn new(now: Instant) -> Self {
        Self { since: now, current: HashSet::new(), previous: HashSet::new() }
    }

    fn is_new(&mut self, key: u64, now: Instant) -> bool {
        let age = now.duration_since(self.since);
        if age >= 2 * GENERATION_TIME {
            *self = Self::new(now);
        } else if age >= GENERATION_TIME || self.current.len() >= GENERATION_SIZE {
            *self = Self { previous: std::mem::take(&mut self.current), ..Self::new(now) };
        }
        self.current.insert(key) && !self.previous.contains(&key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_new_again_only_after_a_pause() {
        let start = Instant::now();
        let mut seen = Seen::new(start);
        let minutes = (0..60).chain(90..150);
        let logged = minutes.filter(|&minute| seen.is_new(1, start + Duration::from_secs(minute * 60)));
        assert_eq!(logged.collect::<Vec<_>>(), [0, 90]);
    }

    #[test]
    fn warnings_that_never_repeat_take_bounded_memory() {
        let now = Instant::now();
        let mut seen = Seen::new(now);
        assert!((0..3 * GENERATION_SIZE as u64).all(|key| seen.is_new(key, now)));
        assert_eq!(seen.current.len() + seen.previous.len(), 2 * GENERATION_SIZE);
    }
}
