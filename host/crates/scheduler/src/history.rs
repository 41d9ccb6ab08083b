//! What each XR's last two calls cost, so that a call's weight is known before it runs.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use crate::Owner;

const ENTRIES: usize = 1 << 14;

/// A Composition that has just been fixed must not wait behind those that are still broken.
const MAX_EXPECTED: Duration = Duration::from_millis(100);

/// A table of fixed size. An XR that has lost its entry counts as new.
pub(crate) struct History {
    hasher: RandomState,
    entries: Vec<Entry>,
}

/// What an XR's last two calls say about the CPU time of its next. Zero for a new XR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Forecast {
    /// The cheaper of the two, since one slow call may only have filled a cache.
    pub least: Duration,
    /// The dearer of those that finished within their limits.
    pub precedent: Duration,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    hash: u64,
    micros: [u32; 2],
    precedents: [u32; 2],
}

impl History {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), entries: vec![Entry::default(); ENTRIES] }
    }

    pub fn forecast(&mut self, owner: &Owner) -> Forecast {
        let Entry { micros, precedents, .. } = *self.entry(owner);
        Forecast {
            least: Duration::from_micros(micros[0].min(micros[1]).into()).min(MAX_EXPECTED),
            precedent: Duration::from_micros(precedents[0].max(precedents[1]).into()),
        }
    }

    pub fn record(&mut self, owner: &Owner, cpu_time: Duration) {
        let entry = self.entry(owner);
        entry.micros = [cpu_time.as_micros().try_into().unwrap_or(u32::MAX), entry.micros[0]];
        entry.precedents = [0, entry.precedents[0]];
    }

    /// Notes that the call that was recorded last finished within its limits.
    pub fn set_precedent(&mut self, owner: &Owner) {
        let entry = self.entry(owner);
        entry.precedents[0] = entry.micros[0];
    }

    fn entry(&mut self, owner: &Owner) -> &mut Entry {
        let hash = self.hasher.hash_one(owner);
        let entry = &mut self.entries[hash as usize % ENTRIES];
        if entry.hash != hash {
            *entry = Entry { hash, ..Entry::default() };
        }
        entry
    }
}

#[test]
fn an_xr_is_expected_to_be_heavy_only_after_two_heavy_calls() {
    let (mut history, owner) = (History::new(), Owner::new("team", "xr"));
    let expectations = [9000, 9000, 2, 9000].map(|millis| {
        history.record(&owner, Duration::from_millis(millis));
        history.forecast(&owner).least.as_millis()
    });
    assert_eq!(expectations, [0, 100, 2, 2]);
    assert_eq!(history.forecast(&Owner::new("team", "other")), Forecast::default());
}

#[test]
fn only_a_call_that_finished_is_a_precedent() {
    let (mut history, owner) = (History::new(), Owner::new("team", "xr"));
    let precedents = [(60, true), (20, true), (90, false), (90, false)].map(|(millis, has_finished)| {
        history.record(&owner, Duration::from_millis(millis));
        if has_finished {
            history.set_precedent(&owner);
        }
        history.forecast(&owner).precedent.as_millis()
    });
    assert_eq!(precedents, [60, 60, 20, 0]);
}
