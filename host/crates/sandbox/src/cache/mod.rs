//! What tenants share: immutable things, named by all that went into them.

mod flight;

use std::any::Any;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use fkw_sources::Digest;

use self::flight::Flight;
use crate::budget::{Budget, Charge};
use crate::lock::lock;
use crate::{Failure, Statistics};

/// A small program takes three, and is compiled again in a millisecond. Without this bound, a
/// stream of them would fill the whole capacity.
const MAX_ENTRIES: usize = 16_384;

/// What an entry costs besides its value.
const ENTRY_OVERHEAD: usize = 256;

type Value = Arc<dyn Any + Send + Sync>;

pub(crate) trait Cached: Any + Send + Sync {
    /// The bytes that it holds, apart from other entries that it refers to.
    fn size(&self) -> usize;
}

/// Evicts by the clock algorithm, and never an entry that a call or another entry refers to: that
/// would free nothing. So its size is true, and passes the capacity only by what calls are using.
pub(crate) struct Cache {
    state: Mutex<State>,
    budget: Arc<Budget>,
    capacity: usize,
}

#[derive(Default)]
struct State {
    /// A hash table that entries keep passing through doubles once more, long after it is full.
    entries: BTreeMap<Digest, Entry>,
    /// The next to be considered for eviction comes first.
    order: VecDeque<Digest>,
    flights: HashMap<Digest, Weak<Flight<Value>>>,
    size: usize,
    evictions: u64,
}

struct Entry {
    value: Value,
    used: bool,
    charge: Charge,
}

impl Cache {
    pub fn new(capacity: usize, budget: Arc<Budget>) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), budget, capacity })
    }

    pub fn get<T: Cached>(&self, key: Digest) -> Option<Arc<T>> {
        lock(&self.state).get(key)?.downcast().ok()
    }

    /// Gives the value that is kept, which is another call's if that one came first.
    pub fn insert<T: Cached>(&self, key: Digest, value: T) -> Arc<T> {
        if let Some(kept) = self.get(key) {
            return kept;
        }
        let charge = self.budget.charge(ENTRY_OVERHEAD + value.size());
        let value = Arc::new(value);
        let mut state = lock(&self.state);
        state.size += charge.size();
        match state.entries.insert(key, Entry { value: value.clone(), used: false, charge }) {
            Some(twin) => state.size -= twin.charge.size(),
            None => state.order.push_back(key),
        }
        drop(state);
        self.trim();
        value
    }

    /// Concurrent misses share one run of `make`. A failure is not kept.
    pub async fn get_or_make<T: Cached, F>(
        self: &Arc<Self>,
        key: Digest,
        make: impl FnOnce() -> F,
    ) -> Result<Arc<T>, Failure>
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let flight = {
            let mut state = lock(&self.state);
            if let Some(value) = state.get(key) {
                return downcast(value);
            }
            state.flights.retain(|_, flight| flight.strong_count() > 0);
            state.flights.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
                let (cache, making) = (self.clone(), make());
                let work = async move { Ok(cache.insert(key, making.await?) as Value) };
                let flight = Arc::new(Flight::new(Box::pin(work)));
                state.flights.insert(key, Arc::downgrade(&flight));
                flight
            })
        };
        downcast(flight.join().await?)
    }

    /// Evicts until the cache is within its bounds, or all that is left is in use.
    pub fn trim(&self) {
        let mut state = lock(&self.state);
        // One round takes the second chances, one evicts programs, and one the units that those held.
        for _ in 0..3 * state.order.len() {
            if state.size <= self.capacity && state.entries.len() <= MAX_ENTRIES {
                break;
            }
            state.advance_hand();
        }
    }

    pub fn statistics(&self) -> Statistics {
        let state = lock(&self.state);
        Statistics {
            cache_memory: state.size,
            cache_entries: state.entries.len(),
            cache_evictions: state.evictions,
            ..Statistics::default()
        }
    }
}

impl State {
    fn get(&mut self, key: Digest) -> Option<Value> {
        let entry = self.entries.get_mut(&key)?;
        entry.used = true;
        Some(entry.value.clone())
    }

    fn advance_hand(&mut self) {
        let Some(key) = self.order.pop_front() else { return };
        let Some(entry) = self.entries.get_mut(&key) else { return };
        if std::mem::take(&mut entry.used) || Arc::strong_count(&entry.value) > 1 {
            self.order.push_back(key);
        } else {
            self.size -= entry.charge.size();
            self.evictions += 1;
            self.entries.remove(&key);
        }
    }
}

fn downcast<T: Cached>(value: Value) -> Result<Arc<T>, Failure> {
    value.downcast().map_err(|_| Failure::Trap("two kinds of cache entry share a key".to_owned()))
}
