//! Serves trees from the cache while they are current, and loads them when they are not.
//!
//! A tree is keyed by its origin *and* the login that fetched it. So a request is only ever given
//! what the origin has given to the same credentials, and two hosts' packages never mix.

mod background;
mod loading;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use fkw_fetch::{Error, FetchRequest, Fetcher, Loaded, Result};
use fkw_program::{Digest, Hasher, Program};
use fkw_scheduler::{Budget, Flights, Permit, Quota, current_owner, lock};

use self::background::Detaching;
use crate::Settings;
use crate::cache::{Assembled, Cache, Input};
use crate::local::{self, Roots};

/// The longest that one attempt to load may take, even if bytes keep arriving.
const MAX_LOAD_TIME: Duration = Duration::from_secs(5 * 60);

pub(crate) enum Origin {
    Local { roots: Arc<Roots>, path: String },
    Remote(Box<FetchRequest>),
}

impl Origin {
    fn key(&self) -> Digest {
        match self {
            Self::Local { roots, path } => Hasher::new("local").field(path).list(roots.within()).finish(),
            Self::Remote(request) => request.key(),
        }
    }

    /// The bytes of memory that it holds, roughly.
    fn size(&self) -> usize {
        match self {
            Self::Local { path, .. } => path.len(),
            Self::Remote(request) => request.size(),
        }
    }
}

/// The trees that one call has asked for. None of them is evicted to make room for another.
#[derive(Default)]
pub(crate) struct CallTrees {
    keys: Mutex<Vec<Digest>>,
    is_too_large: AtomicBool,
}

impl CallTrees {
    /// Whether a tree was turned away because these are more than one program may have.
    pub fn is_too_large(&self) -> bool {
        self.is_too_large.load(Relaxed)
    }
}

struct Freshness {
    origin: Arc<Origin>,
    /// When the origin last confirmed the tree.
    confirmed: Instant,
    /// When it was last asked, even in vain.
    checked: Instant,
    /// Held by the task that checks it in the background, for as long as there is one.
    watcher: Weak<Permit>,
}

/// A pause that an origin asked for, as with `Retry-After`.
struct Backoff {
    until: Instant,
    error: Error,
    _permit: Permit,
}

pub(crate) type CachedTree = (Arc<Loaded>, Input);

pub(crate) struct Store {
    settings: Arc<Settings>,
    budget: Budget,
    fetcher: Fetcher,
    cache: Mutex<Cache<Freshness>>,
    /// The loads under way. All who need the same tree wait for the same one.
    flights: Flights<Digest, Result<CachedTree>>,
    backoffs: Mutex<BTreeMap<Digest, Backoff>>,
    backoff_quota: Arc<Quota>,
    watcher_quota: Arc<Quota>,
    /// Loads that go on for a while after their caller has left.
    detached_quota: Arc<Quota>,
}

impl Store {
    pub fn new(settings: Arc<Settings>, budget: Budget, fetcher: Fetcher) -> Arc<Self> {
        Arc::new(Self {
            cache: Mutex::new(Cache::new(settings.cache_bytes)),
            settings,
            budget,
            fetcher,
            flights: Flights::default(),
            backoffs: Mutex::default(),
            backoff_quota: Quota::new(64, 1024),
            watcher_quota: Quota::new(64, 1024),
            detached_quota: Quota::new(1, 8),
        })
    }

    pub fn bytes(&self) -> usize {
        lock(&self.cache).bytes()
    }

    /// The warm path: the program made for the same request, if all its trees are still current.
    pub fn program(self: &Arc<Self>, request: &Digest) -> Option<Arc<Program>> {
        let mut cache = lock(&self.cache);
        let assembled = cache.program(request)?;
        let is_current = assembled.inputs.iter().all(|input| self.claim(&mut cache, input.key).is_some());
        is_current.then(|| assembled.program.clone())
    }

    pub fn remember(&self, request: Digest, program: Arc<Program>, inputs: Vec<Input>) {
        lock(&self.cache).remember(request, Assembled { program, inputs });
    }

    pub async fn tree(self: &Arc<Self>, origin: Origin, wanted: &Arc<CallTrees>) -> Result<CachedTree> {
        let key = origin.key();
        lock(&wanted.keys).push(key);
        if let Some(served) = self.claim(&mut lock(&self.cache), key) {
            return Ok(served);
        }
        let (store, wanted) = (self.clone(), wanted.clone());
        let flight = self.flights.join(key, move || async move {
            // Another flight may have ended just before this one began.
            let served = store.claim(&mut lock(&store.cache), key);
            match served {
                Some(served) => Ok(served),
                None => store.load(key, Arc::new(origin), &wanted).await,
            }
        });
        let served = Detaching::new(flight, &self.detached_quota).await?;
        if let Some(item) = lock(&self.cache).item(&key) {
            item.claim(&current_owner().tenant, Instant::now());
            let is_remote = matches!(*item.state.origin, Origin::Remote(_));
            if is_remote && !item.loaded.is_immutable && item.state.watcher.strong_count() == 0 {
                item.state.watcher = self.watch(key, self.settings.refresh_interval);
            }
        }
        Ok(served)
    }

    /// Notes that the running tenant uses a tree. Returns it if its origin need not be asked first.
    fn claim(self: &Arc<Self>, cache: &mut Cache<Freshness>, key: Digest) -> Option<CachedTree> {
        let (item, now) = (cache.item(&key)?, Instant::now());
        item.claim(&current_owner().tenant, now);
        let (state, loaded) = (&mut item.state, &item.loaded);
        let (age, interval) = (now - state.checked, self.settings.refresh_interval);
        let is_watched = state.watcher.strong_count() > 0;
        let is_current = match *state.origin {
            _ if loaded.is_immutable => true,
            Origin::Local { .. } => {
                let max_age = local::max_age(&loaded.tree);
                // From half that age it is checked in the background, so that a busy source never waits.
                if !is_watched && (max_age / 2..max_age).contains(&age) {
                    state.watcher = self.watch(key, Duration::ZERO);
                }
                age < max_age
            }
            // A tenant must not keep revoked access by holding up its own checks.
            Origin::Remote(_) if is_watched => age < interval.saturating_add(MAX_LOAD_TIME),
            Origin::Remote(_) => age < interval,
        };
        is_current.then(|| (loaded.clone(), item.input))
    }
}
