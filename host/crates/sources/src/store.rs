//! Keeps trees in memory and current, along with the programs made of them.
//!
//! A tree is filed under its origin *and* the login that fetched it. So a request is only ever given
//! what the origin has given to the same credentials, and two hosts' packages never mix.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use fkw_program::{Digest, Hasher, Program, Tree};
use tokio::sync::watch;

use crate::Settings;
use crate::allowance::Pool;
use crate::blocking::blocking;
use crate::error::{Error, ErrorKind, Result};
use crate::local::{self, Roots};
use crate::lru::Lru;
use crate::remote::{Fetcher, Visit};

/// A remote source counts as in use, and is checked in the background, for this long after a request.
const IN_USE: Duration = Duration::from_secs(15 * 60);
/// The longest that one load may take, however steadily its origin drips.
const MAX_LOAD_TIME: Duration = Duration::from_secs(5 * 60);
/// The longest that an origin's `Retry-After` is heeded.
const MAX_PAUSE: Duration = Duration::from_secs(5 * 60);

pub(crate) enum Origin {
    Local { roots: Arc<Roots>, path: String },
    Remote(Box<Visit>),
}

impl Origin {
    fn key(&self) -> Digest {
        match self {
            Self::Local { path, .. } => Hasher::new("local").field(path).finish(),
            Self::Remote(visit) => visit.key(),
        }
    }
}

/// An origin's answer.
pub(crate) struct Loaded {
    /// Where programs see the tree.
    pub mount: String,
    pub tree: Tree,
    /// Names this answer, so that the origin can be asked cheaply whether it still holds.
    pub version: String,
    /// Pinned and public: nothing that the origin could say would change it.
    pub settled: bool,
}

/// A tree that a program was made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Input {
    key: Digest,
    tree: Digest,
}

impl Input {
    fn is_in(&self, trees: &mut Lru<Slot>) -> bool {
        trees.peek(&self.key).is_some_and(|slot| slot.loaded.tree.digest() == self.tree)
    }
}

struct Slot {
    origin: Arc<Origin>,
    loaded: Arc<Loaded>,
    /// When the origin last vouched for it.
    confirmed: Instant,
    used: Instant,
    /// Held by the task that checks it in the background, for as long as there is one.
    watcher: Weak<()>,
}

struct Assembled {
    program: Arc<Program>,
    inputs: Vec<Input>,
}

type Outcome = Result<Arc<Loaded>>;
type Flight = watch::Receiver<Option<Outcome>>;

struct State {
    trees: Lru<Slot>,
    programs: Lru<Arc<Assembled>>,
    /// The loads under way. All who need the same tree wait for the same one.
    flights: HashMap<Digest, Flight>,
}

impl State {
    fn add_tree(&mut self, key: Digest, slot: Slot) {
        let (count, bytes) = (self.trees.len(), slot.loaded.tree.size());
        self.trees.insert(key, slot, bytes);
        // The search is through all programs, and finds none unless this tree took another's place.
        if self.trees.len() <= count {
            self.drop_orphaned_programs();
        }
    }

    /// A program keeps its trees alive, so it must not outlast their place in the accounts.
    fn drop_orphaned_programs(&mut self) {
        let Self { trees, programs, .. } = self;
        programs.retain(|assembled| assembled.inputs.iter().all(|input| input.is_in(trees)));
    }
}

pub(crate) struct Store {
    state: Mutex<State>,
    fetcher: Fetcher,
    pool: Arc<Pool>,
    refresh_interval: Duration,
    grace_period: Duration,
}

impl Store {
    pub fn new(settings: &Settings, fetcher: Fetcher) -> Arc<Self> {
        let program_bytes = settings.cache_bytes / 8;
        Arc::new(Self {
            state: Mutex::new(State {
                trees: Lru::new(settings.cache_bytes - program_bytes),
                // Tenants can make new programs without end, and few are ever in use at once.
                programs: Lru::new(program_bytes.min(16 << 20)),
                flights: HashMap::new(),
            }),
            fetcher,
            pool: Pool::new(settings.loading_bytes, settings.limits),
            refresh_interval: settings.refresh_interval,
            grace_period: settings.grace_period,
        })
    }

    pub fn bytes(&self) -> usize {
        let state = self.lock();
        state.trees.bytes() + state.programs.bytes()
    }

    /// The warm path: the program made for the same request, if all its trees are still current.
    pub fn program(self: &Arc<Self>, request: &Digest) -> Option<Arc<Program>> {
        let mut state = self.lock();
        let assembled = state.programs.get(request)?.clone();
        let mut is_current = |input: &Input| {
            self.current(&mut state, input.key).is_some_and(|now| now.tree.digest() == input.tree)
        };
        assembled.inputs.iter().all(&mut is_current).then(|| assembled.program.clone())
    }

    pub fn remember(&self, request: Digest, program: Arc<Program>, inputs: Vec<Input>) {
        let mut state = self.lock();
        if inputs.iter().all(|input| input.is_in(&mut state.trees)) {
            let bytes = program.size() + size_of_val(inputs.as_slice());
            state.programs.insert(request, Arc::new(Assembled { program, inputs }), bytes);
        }
    }

    pub async fn tree(self: &Arc<Self>, origin: Origin) -> Result<(Arc<Loaded>, Input)> {
        let key = origin.key();
        let found = {
            let mut state = self.lock();
            self.current(&mut state, key).ok_or_else(|| self.flight(&mut state, key, Arc::new(origin)))
        };
        let loaded = match found {
            Ok(loaded) => loaded,
            Err(flight) => outcome_of(flight).await?,
        };
        let input = Input { key, tree: loaded.tree.digest() };
        Ok((loaded, input))
    }

    /// A tree that may be served without asking its origin first.
    fn current(self: &Arc<Self>, state: &mut State, key: Digest) -> Option<Arc<Loaded>> {
        let slot = state.trees.get(&key)?;
        slot.used = Instant::now();
        let loaded = slot.loaded.clone();
        if let Origin::Remote(_) = *slot.origin {
            return (loaded.settled || slot.watcher.strong_count() > 0).then_some(loaded);
        }
        let (age, max_age) = (slot.used - slot.confirmed, local::max_age(&loaded.tree));
        // From half that age it is checked in the background, so that a busy source never waits.
        if age >= max_age / 2 {
            let origin = slot.origin.clone();
            self.flight(state, key, origin);
        }
        (age < max_age).then_some(loaded)
    }

    /// Starts a load, or joins the one under way. It is a task of its own, so it outlives any waiter.
    fn flight(self: &Arc<Self>, state: &mut State, key: Digest, origin: Arc<Origin>) -> Flight {
        if let Some(flight) = state.flights.get(&key).filter(|flight| flight.has_changed().is_ok()) {
            return flight.clone();
        }
        let (sender, flight) = watch::channel(None);
        state.flights.insert(key, flight.clone());
        let known = state.trees.peek(&key).map(|slot| slot.loaded.clone());
        let store = self.clone();
        tokio::spawn(async move {
            let answer = store.load(&origin, known).await;
            let pause = answer.as_ref().err().and_then(Error::retry_after);
            let outcome = store.record(key, origin, answer);
            if let Some(pause) = pause {
                // The finished flight stays listed, and answers in the origin's stead.
                sender.send_replace(Some(outcome.clone()));
                tokio::time::sleep(pause.min(MAX_PAUSE)).await;
            }
            store.lock().flights.remove(&key);
            sender.send_replace(Some(outcome));
        });
        flight
    }

    async fn load(&self, origin: &Origin, known: Option<Arc<Loaded>>) -> Outcome {
        let allowance = self.pool.allowance();
        let version = known.as_ref().map(|known| known.version.clone());
        let newer = match origin {
            Origin::Local { roots, path } => {
                let (roots, path) = (roots.clone(), path.clone());
                blocking(move || local::load(&roots, &path, version.as_deref(), &allowance)).await?
            }
            Origin::Remote(visit) => tokio::select! {
                newer = self.fetcher.load(visit, version.as_deref(), allowance.clone()) => newer?,
                error = allowance.cancelled() => return Err(error),
                () = tokio::time::sleep(MAX_LOAD_TIME) => return Err(Error::unavailable("it took more than five minutes")),
            },
        };
        newer.map(Arc::new).or(known).ok_or_else(|| Error::unavailable("the origin sent nothing"))
    }

    /// Files an origin's answer, and gives what those who waited are to be served.
    fn record(self: &Arc<Self>, key: Digest, origin: Arc<Origin>, answer: Outcome) -> Outcome {
        let mut state = self.lock();
        let now = Instant::now();
        let outcome = match (answer, state.trees.peek(&key)) {
            (Ok(loaded), Some(slot)) if Arc::ptr_eq(&loaded, &slot.loaded) => {
                slot.confirmed = now;
                loaded
            }
            (Ok(loaded), old) => {
                let (used, watcher) = old.map_or((now, Weak::new()), |old| (old.used, old.watcher.clone()));
                state.add_tree(key, Slot { origin, loaded: loaded.clone(), confirmed: now, used, watcher });
                loaded
            }
            (Err(error), Some(slot))
                if error.kind() == ErrorKind::Unavailable && now - slot.confirmed < self.grace_period =>
            {
                tracing::warn!(source = slot.loaded.mount, cause = %error, "cannot check a source; serving its last version");
                slot.loaded.clone()
            }
            (Err(error), held) => {
                if held.is_some() {
                    state.trees.remove(&key);
                    state.drop_orphaned_programs();
                }
                return Err(error);
            }
        };
        if let Some(slot) = state.trees.peek(&key)
            && matches!(*slot.origin, Origin::Remote(_))
            && !slot.loaded.settled
            && slot.watcher.strong_count() == 0
        {
            let watcher = Arc::new(());
            slot.watcher = Arc::downgrade(&watcher);
            tokio::spawn(watch_while_in_use(Arc::downgrade(self), key, watcher, self.refresh_interval));
        }
        Ok(outcome)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn watch_while_in_use(store: Weak<Store>, key: Digest, watcher: Arc<()>, interval: Duration) {
    loop {
        tokio::time::sleep(interval).await;
        let Some(store) = store.upgrade() else { return };
        let flight = {
            let mut state = store.lock();
            let is_mine = |slot: &&mut Slot| slot.watcher.ptr_eq(&Arc::downgrade(&watcher));
            let in_use = |slot: &&mut Slot| slot.used.elapsed() < IN_USE.max(interval);
            let Some(slot) = state.trees.peek(&key).filter(is_mine).filter(in_use) else { return };
            let origin = slot.origin.clone();
            store.flight(&mut state, key, origin)
        };
        if outcome_of(flight).await.is_err() {
            return;
        }
    }
}

async fn outcome_of(mut flight: Flight) -> Outcome {
    let outcome = flight.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
    outcome.unwrap_or_else(|| Err(Error::unavailable("loading it stopped unexpectedly")))
}
