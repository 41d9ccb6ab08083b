//! What tenants share: immutable things, named by all that went into them.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use fkw_program::Digest;
use fkw_sandbox::Failure;
use fkw_scheduler::{Flights, current_owner, lock};

use crate::Statistics;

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

/// Evicts from the tenant that has added the most, by the clock algorithm.
///
/// It never evicts an entry that a call or another entry refers to: that would free nothing. So it passes
/// its capacity by what calls are using, and those calls reserve that memory themselves.
pub(crate) struct Cache {
    state: Mutex<State>,
    flights: Flights<Digest, Result<Value, Failure>>,
    capacity: usize,
}

#[derive(Default)]
struct State {
    /// A hash table that entries keep passing through doubles once more, long after it is full.
    entries: BTreeMap<Digest, Entry>,
    shares: HashMap<Arc<str>, Share>,
    size: usize,
    evictions: u64,
}

/// The entries that one tenant has added.
#[derive(Default)]
struct Share {
    /// The next to be considered for eviction comes first.
    order: VecDeque<Digest>,
    size: usize,
}

struct Entry {
    value: Value,
    size: usize,
    used: bool,
}

impl Cache {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), flights: Flights::default(), capacity })
    }

    pub fn get<T: Cached>(&self, key: Digest) -> Option<Arc<T>> {
        lock(&self.state).get(key)?.downcast().ok()
    }

    /// Returns the value that is kept, which is another call's if that one came first.
    pub fn insert<T: Cached>(&self, key: Digest, value: T) -> Result<Arc<T>, Failure> {
        let (size, value) = (ENTRY_OVERHEAD + value.size(), Arc::new(value));
        let mut state = lock(&self.state);
        if let Some(kept) = state.get(key) {
            return downcast(kept);
        }
        state.entries.insert(key, Entry { value: value.clone(), size, used: false });
        state.size += size;
        let share = state.shares.entry(current_owner().tenant).or_default();
        share.order.push_back(key);
        share.size += size;
        drop(state);
        self.trim();
        Ok(value)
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
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let (cache, making) = (self.clone(), make());
        // Another flight may have ended since the lookup.
        let work = async move {
            match cache.get::<T>(key) {
                Some(value) => Ok(value as Value),
                None => Ok(cache.insert(key, making.await?)? as Value),
            }
        };
        downcast(self.flights.join(key, || work).await?)
    }

    /// Evicts until the cache is within its bounds, or all that is left is in use.
    pub fn trim(&self) {
        let mut state = lock(&self.state);
        let mut in_use = Vec::new();
        while state.size > self.capacity || state.entries.len() > MAX_ENTRIES {
            let is_by_size = state.size > self.capacity;
            let shares = state.shares.iter().filter(|(tenant, _)| !in_use.contains(*tenant));
            let largest = shares
                .min_by_key(|(_, share)| Reverse(if is_by_size { share.size } else { share.order.len() }));
            let Some(tenant) = largest.map(|(tenant, _)| tenant.clone()) else { return };
            if !state.evict_one(&tenant) {
                in_use.push(tenant);
            }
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

    /// Returns false if all of the tenant's entries are in use.
    fn evict_one(&mut self, tenant: &str) -> bool {
        let Some(share) = self.shares.get_mut(tenant) else { return false };
        // The first round takes the second chances.
        for _ in 0..2 * share.order.len() {
            let Some(key) = share.order.pop_front() else { break };
            let Some(entry) = self.entries.get_mut(&key) else { continue };
            if std::mem::take(&mut entry.used) || Arc::strong_count(&entry.value) > 1 {
                share.order.push_back(key);
                continue;
            }
            share.size -= entry.size;
            self.size -= entry.size;
            self.evictions += 1;
            self.entries.remove(&key);
            if share.order.is_empty() {
                self.shares.remove(tenant);
            }
            return true;
        }
        false
    }
}

fn downcast<T: Cached>(value: Value) -> Result<Arc<T>, Failure> {
    value.downcast().map_err(|_| Failure::Trap("two kinds of cache entry share a key".to_owned()))
}
