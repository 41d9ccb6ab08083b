//! Trees and the programs made of them, within a number of bytes. Nothing here does I/O.
//!
//! An evicted tree counts until the last call that holds it has ended.

mod eviction;
mod lru;
mod shared_files;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use fkw_fetch::Loaded;
use fkw_program::{Digest, Program};

use self::eviction::Claim;
pub(crate) use self::eviction::IN_USE;
use self::lru::Lru;
use self::shared_files::{Set, SharedFiles};

/// A tree with this many tenants has shares too small to matter, so it keeps only the latest claims.
const MAX_CLAIMS: usize = 64;
/// What an item costs besides its tree and its texts. It also bounds their number.
const ITEM_OVERHEAD: usize = 8 << 10;

/// One insertion of a tree that a program was made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Input {
    pub key: Digest,
    serial: u64,
}

pub(crate) struct Item<S> {
    pub loaded: Arc<Loaded>,
    pub input: Input,
    pub state: S,
    /// The tenants that use it, and when each last did.
    claims: Vec<(Arc<str>, Instant)>,
    overhead: usize,
}

impl<S> Item<S> {
    pub fn claim(&mut self, tenant: &Arc<str>, now: Instant) {
        if let Some((_, used)) = self.claims.iter_mut().find(|(claimant, _)| claimant == tenant) {
            *used = now;
        } else if self.claims.len() < MAX_CLAIMS {
            self.claims.push((tenant.clone(), now));
        } else if let Some(oldest) = self.claims.iter_mut().min_by_key(|(_, used)| *used) {
            *oldest = (tenant.clone(), now);
        }
    }

    pub fn is_in_use(&self, interval: std::time::Duration) -> bool {
        self.claims.iter().any(|(_, used)| used.elapsed() < interval)
    }
}

/// A tree that has left the cache, but not yet memory.
struct Evicted {
    loaded: Arc<Loaded>,
    overhead: usize,
    /// Who had the last claim.
    tenant: Option<Arc<str>>,
}

pub(crate) struct Assembled {
    pub program: Arc<Program>,
    pub inputs: Vec<Input>,
}

/// A tree to insert, and for whom.
pub(crate) struct Insertion<'a> {
    pub key: Digest,
    pub loaded: &'a Loaded,
    /// What the item's state holds in memory.
    pub state_bytes: usize,
    pub tenant: &'a Arc<str>,
    /// The other trees of the call that needs it.
    pub protected: &'a [Digest],
}

/// `S` is what the owner keeps with each tree.
pub(crate) struct Cache<S> {
    capacity: usize,
    items: BTreeMap<Digest, Item<S>>,
    evicted: Vec<Evicted>,
    files: SharedFiles,
    programs: Lru<Arc<Assembled>>,
    insertions: u64,
    releases: u64,
}

impl<S> Cache<S> {
    /// Of `capacity`, trees get 14/16. One sixteenth is for programs, and one for the trees of
    /// tenants that hold little, so that they need not wait for others' calls to end.
    pub fn new(capacity: usize) -> Self {
        let (items, evicted, files) = Default::default();
        // Tenants can make new programs without end, and few are ever in use at once.
        let programs = Lru::new((capacity / 16).min(16 << 20));
        Self { capacity, items, evicted, files, programs, insertions: 0, releases: 0 }
    }

    pub fn bytes(&mut self) -> usize {
        self.release();
        self.files.bytes(Set::InMemory) + self.programs.bytes()
    }

    pub fn item(&mut self, key: &Digest) -> Option<&mut Item<S>> {
        self.items.get_mut(key)
    }

    pub fn program(&mut self, request: &Digest) -> Option<Arc<Assembled>> {
        self.programs.get(request).cloned()
    }

    pub fn remember(&mut self, request: Digest, assembled: Assembled) {
        if has_inputs(&self.items, &assembled) {
            let bytes = assembled.program.size() + size_of_val(assembled.inputs.as_slice());
            self.programs.insert(request, Arc::new(assembled), bytes);
        }
    }

    /// Replaces the tree at its key. Returns `None` while calls hold evicted trees that fill its room.
    pub fn insert(&mut self, insertion: &Insertion<'_>, state: S) -> Option<&mut Item<S>> {
        let &Insertion { key, loaded, state_bytes, tenant, protected } = insertion;
        let overhead = ITEM_OVERHEAD + state_bytes + loaded.mount.len() + loaded.version.len();
        let tree = self.files.add(&loaded.tree, overhead);
        let (count, now) = (self.items.len(), Instant::now());
        let claims = self.items.get(&key).map(|old| old.claims.clone()).unwrap_or_default();
        self.evict(&key);
        let part = self.capacity / 16;
        if self.files.bytes(Set::Cached) > 14 * part {
            // Making a little more room spreads the cost of sorting over many insertions.
            let own =
                Claim { key, tenant: tenant.clone(), used: now, share: tree.size(), is_protected: true };
            self.shrink_to(14 * part - part / 4, own, protected);
        }
        if self.items.len() < count {
            self.drop_orphaned_programs();
        }
        self.release();
        let bytes = self.files.bytes(Set::InMemory);
        if bytes > 15 * part || bytes > 14 * part && self.held_by(tenant) + tree.size() > part {
            [Set::Cached, Set::InMemory].into_iter().for_each(|set| self.files.remove(&tree, overhead, set));
            return None;
        }
        self.insertions += 1;
        let loaded = Arc::new(Loaded {
            tree,
            mount: loaded.mount.clone(),
            version: loaded.version.clone(),
            ..*loaded
        });
        let mut item =
            Item { loaded, input: Input { key, serial: self.insertions }, state, claims, overhead };
        if item.claims.is_empty() {
            item.claim(tenant, now);
        }
        Some(self.items.entry(key).or_insert(item))
    }

    pub fn remove(&mut self, key: &Digest) {
        if self.items.contains_key(key) {
            self.evict(key);
            self.drop_orphaned_programs();
            self.release();
        }
    }

    /// Frees the evicted trees that no call holds any more. Returns how many have ever been freed.
    pub fn release(&mut self) -> u64 {
        let is_free = |evicted: &mut Evicted| {
            Arc::strong_count(&evicted.loaded) == 1 && !evicted.loaded.tree.is_shared()
        };
        for Evicted { loaded, overhead, .. } in self.evicted.extract_if(.., is_free) {
            self.files.remove(&loaded.tree, overhead, Set::InMemory);
            self.releases += 1;
        }
        self.releases
    }

    /// `own` is the claim on the tree that needs the room.
    fn shrink_to(&mut self, bytes: usize, own: Claim, protected: &[Digest]) {
        let claims =
            self.claims().map(|claim| Claim { is_protected: protected.contains(&claim.key), ..claim });
        for Claim { key, tenant, .. } in eviction::order(claims.chain([own]).collect(), Instant::now()) {
            match self.items.get_mut(&key) {
                _ if self.files.bytes(Set::Cached) <= bytes => break,
                Some(item) if item.claims.len() > 1 => {
                    item.claims.retain(|(claimant, _)| *claimant != tenant)
                }
                _ => self.evict(&key),
            }
        }
    }

    fn claims(&self) -> impl Iterator<Item = Claim> {
        self.items.iter().flat_map(|(&key, item)| {
            let share = (item.loaded.tree.size() + item.overhead) / item.claims.len();
            let claims = item.claims.iter().cloned();
            claims.map(move |(tenant, used)| Claim { key, tenant, used, share, is_protected: false })
        })
    }

    fn held_by(&self, tenant: &Arc<str>) -> usize {
        let cached = self.claims().filter(|claim| claim.tenant == *tenant).map(|claim| claim.share);
        let evicted = self.evicted.iter().filter(|evicted| evicted.tenant.as_ref() == Some(tenant));
        cached.chain(evicted.map(|evicted| evicted.loaded.tree.size() + evicted.overhead)).sum()
    }

    fn evict(&mut self, key: &Digest) {
        if let Some(Item { loaded, overhead, mut claims, .. }) = self.items.remove(key) {
            self.files.remove(&loaded.tree, overhead, Set::Cached);
            self.evicted.push(Evicted { loaded, overhead, tenant: claims.pop().map(|(tenant, _)| tenant) });
        }
    }

    /// A program keeps its trees in memory, so it must not outlast their place in the cache.
    fn drop_orphaned_programs(&mut self) {
        self.programs.retain(|assembled| has_inputs(&self.items, assembled));
    }
}

fn has_inputs<S>(items: &BTreeMap<Digest, Item<S>>, assembled: &Assembled) -> bool {
    assembled.inputs.iter().all(|input| items.get(&input.key).is_some_and(|item| item.input == *input))
}
