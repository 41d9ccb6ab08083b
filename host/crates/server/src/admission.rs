//! Room for requests, from their first byte until the last reference to them is gone.
//!
//! A request waits until it leaves as much free as it takes, so smaller ones go first and always find
//! more room than larger ones. Its tenant is known only once it has arrived. So if calls that stay long
//! fill the room, one of them is shed: it gets a gRPC error, and Crossplane tries it again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fkw_scheduler::lock;
use tokio::sync::Notify;

/// What a request costs besides its bytes: its stream, its futures and its decoded fields.
const OVERHEAD: usize = 16 << 10;

/// A call that has stayed this long may be shed for any request. One of a tenant that holds much
/// more than the request needs may be shed sooner: after a second for each MiB of that request.
const LONG_STAY: Duration = Duration::from_secs(10);

const REVIEW_INTERVAL: Duration = Duration::from_millis(10);

pub struct Admission(Mutex<State>);

#[derive(Clone, Copy)]
pub struct Bounds {
    /// For requests that have room, and as much again for what waiting ones have buffered.
    pub memory: usize,
    pub max_request_size: usize,
    pub max_calls_per_tenant: usize,
}

type Id = u64;

struct State {
    bounds: Bounds,
    capacity: usize,
    used: usize,
    /// What shed calls will free.
    leaving: usize,
    /// What waiting requests may have buffered.
    buffered: usize,
    last_id: Id,
    requests: HashMap<Id, Entry>,
    /// By size.
    waiting: BTreeMap<(usize, Id), Arc<Notify>>,
    tenants: HashMap<Arc<str>, Holding>,
}

struct Entry {
    size: usize,
    stage: Stage,
    changed: Arc<Notify>,
}

#[derive(Clone, PartialEq)]
enum Stage {
    Waiting,
    Refused,
    Arriving,
    Entered(Arc<str>),
    Shed,
}

#[derive(Default)]
struct Holding {
    size: usize,
    /// When each call entered.
    calls: BTreeMap<Id, Instant>,
}

/// One request's room, until this is dropped.
pub struct Room {
    admission: Arc<Admission>,
    id: Id,
    changed: Arc<Notify>,
}

impl Bounds {
    /// How much of a request arrives before it has room. It is HTTP/2's window for one stream.
    pub fn stream_window(&self) -> usize {
        (self.memory / 512).clamp(64 << 10, 2 << 20)
    }
}

impl Admission {
    pub fn new(bounds: Bounds) -> Arc<Self> {
        let capacity = bounds.memory.max(2 * (bounds.max_request_size + OVERHEAD));
        let (requests, waiting, tenants) = Default::default();
        let state = State {
            bounds,
            capacity,
            used: 0,
            leaving: 0,
            buffered: 0,
            last_id: 0,
            requests,
            waiting,
            tenants,
        };
        Arc::new(Self(Mutex::new(state)))
    }

    /// Returns `None` if so many are waiting that the largest has to go, and this is it.
    pub async fn wait_for_room(self: &Arc<Self>, length: usize) -> Option<Room> {
        let room = self.line_up(length);
        loop {
            let is_first = {
                let mut state = lock(&self.0);
                match state.requests[&room.id].stage {
                    Stage::Waiting => state.shed_for(room.id, Instant::now()),
                    Stage::Refused => return None,
                    _ => break,
                }
            };
            if is_first {
                _ = tokio::time::timeout(REVIEW_INTERVAL, room.changed.notified()).await;
            } else {
                room.changed.notified().await;
            }
        }
        Some(room)
    }

    /// The bytes that requests hold.
    pub fn used(&self) -> usize {
        lock(&self.0).used
    }

    fn line_up(self: &Arc<Self>, length: usize) -> Room {
        let (mut state, size, changed) = (lock(&self.0), length + OVERHEAD, Arc::new(Notify::new()));
        state.last_id += 1;
        let id = state.last_id;
        state.requests.insert(id, Entry { size, stage: Stage::Waiting, changed: changed.clone() });
        state.waiting.insert((size, id), changed.clone());
        state.buffered += state.buffer_size(size);
        state.admit();
        Room { admission: self.clone(), id, changed }
    }
}

impl Room {
    /// Counts the request as `tenant`'s. Returns false if that has too many calls.
    pub fn enter(&self, tenant: &str) -> bool {
        self.enter_at(tenant, Instant::now())
    }

    /// Completes when the call has to give its room up.
    pub async fn shed(&self) {
        while lock(&self.admission.0).requests[&self.id].stage != Stage::Shed {
            self.changed.notified().await;
        }
    }

    fn enter_at(&self, tenant: &str, now: Instant) -> bool {
        let mut state = lock(&self.admission.0);
        if state.tenants.get(tenant).is_some_and(|it| it.calls.len() >= state.bounds.max_calls_per_tenant) {
            return false;
        }
        let tenant = Arc::<str>::from(tenant);
        let size = state.set_stage(self.id, Stage::Entered(tenant.clone()));
        let holding = state.tenants.entry(tenant).or_default();
        holding.size += size;
        holding.calls.insert(self.id, now);
        true
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let mut state = lock(&self.admission.0);
        state.set_stage(self.id, Stage::Refused);
        state.requests.remove(&self.id);
        state.admit();
    }
}

impl State {
    fn admit(&mut self) {
        while let Some((&(size, id), _)) = self.waiting.first_key_value()
            && self.used + 2 * size <= self.capacity
        {
            self.set_stage(id, Stage::Arriving);
        }
        while let Some((&(_, id), _)) = self.waiting.last_key_value()
            && self.buffered > self.capacity
        {
            self.set_stage(id, Stage::Refused);
        }
        // The first waiter looks for a call to shed.
        self.waiting.first_key_value().inspect(|(_, changed)| changed.notify_one());
    }

    /// Sheds calls until there will be room for this waiter, if it is the first. Returns whether it is.
    fn shed_for(&mut self, id: Id, now: Instant) -> bool {
        let Some((&(size, _), _)) = self.waiting.first_key_value().filter(|((_, first), _)| *first == id)
        else {
            return false;
        };
        while self.used - self.leaving + 2 * size > self.capacity
            && let Some(victim) = self.victim(size, now)
        {
            self.set_stage(victim, Stage::Shed);
        }
        true
    }

    /// The newest call that has stayed long enough, of the tenant that holds the most. The oldest call
    /// of all is never shed, so that every call can finish in the end.
    fn victim(&self, size: usize, now: Instant) -> Option<Id> {
        let oldest = self.tenants.values().filter_map(|holding| holding.calls.keys().next()).min();
        let short_stay = Duration::from_micros(size as u64).min(LONG_STAY);
        let candidates = self.tenants.values().filter_map(|holding| {
            let is_large = holding.calls.len() > 1 && holding.size >= 2 * size;
            let stay = if is_large { short_stay } else { LONG_STAY };
            let mut calls = holding.calls.iter().rev().filter(|(id, _)| Some(*id) != oldest);
            let (id, _) = calls.find(|(_, since)| now.saturating_duration_since(**since) >= stay)?;
            Some((holding.size, *id))
        });
        candidates.min_by_key(|&candidate| Reverse(candidate)).map(|(_, id)| id)
    }

    /// Keeps the sums in step, and returns the request's size.
    fn set_stage(&mut self, id: Id, stage: Stage) -> usize {
        let Some(entry) = self.requests.get_mut(&id) else { return 0 };
        let (size, before) = (entry.size, std::mem::replace(&mut entry.stage, stage.clone()));
        entry.changed.notify_one();
        let has_room = |stage: &Stage| !matches!(stage, Stage::Waiting | Stage::Refused);
        self.used = self.used + size * usize::from(has_room(&stage)) - size * usize::from(has_room(&before));
        self.leaving += size * usize::from(stage == Stage::Shed);
        match before {
            Stage::Waiting => {
                self.waiting.remove(&(size, id));
                self.buffered -= self.buffer_size(size);
            }
            Stage::Entered(tenant) => {
                let holding = self.tenants.entry(tenant.clone()).or_default();
                holding.size -= size;
                holding.calls.remove(&id);
                if holding.calls.is_empty() {
                    self.tenants.remove(&tenant);
                }
            }
            Stage::Shed => self.leaving -= size,
            Stage::Arriving | Stage::Refused => {}
        }
        size
    }

    fn buffer_size(&self, size: usize) -> usize {
        size.min(self.bounds.stream_window() + OVERHEAD)
    }
}

#[cfg(test)]
mod tests;
