//! What each XR's last two calls cost, so that a heavy call is known as such before it runs.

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

#[derive(Clone, Copy, Default)]
struct Entry {
    hash: u64,
    micros: [u32; 2],
}

impl History {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), entries: vec![Entry::default(); ENTRIES] }
    }

    /// The cheaper of the two, since one slow call may only have filled a cache.
    pub fn expected(&mut self, owner: &Owner) -> Duration {
        let [last, before] = self.entry(owner).micros;
        Duration::from_micros(last.min(before).into())
    }

    pub fn record(&mut self, owner: &Owner, cost: Duration) {
        let entry = self.entry(owner);
        entry.micros = [cost.min(MAX_EXPECTED).subsec_micros(), entry.micros[0]];
    }

    fn entry(&mut self, owner: &Owner) -> &mut Entry {
        let hash = self.hasher.hash_one(owner);
        let entry = &mut self.entries[hash as usize % ENTRIES];
        if entry.hash != hash {
            *entry = Entry { hash, micros: [0; 2] };
        }
        entry
    }
}

#[test]
fn an_xr_is_expected_to_be_heavy_only_after_two_heavy_calls() {
    let (mut history, owner) = (History::new(), Owner::new("team", "xr"));
    let expectations = [9000, 9000, 2, 9000].map(|millis| {
        history.record(&owner, Duration::from_millis(millis));
        history.expected(&owner).as_millis()
    });
    assert_eq!(expectations, [0, 100, 2, 2]);
    assert_eq!(history.expected(&Owner::new("team", "other")), Duration::ZERO);
}
