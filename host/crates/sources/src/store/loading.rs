//! Asks an origin for its tree, and caches it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use fkw_fetch::{Error, ErrorKind, Loaded, Result, Work};
use fkw_program::Digest;
use fkw_scheduler::{Lease, Slot, current_owner, lock};
use tokio::time::{sleep, timeout};

use super::{Backoff, CachedTree, CallTrees, Freshness, MAX_LOAD_TIME, Origin, Store};
use crate::cache::Insertion;
use crate::local;

/// The longest that an origin's `Retry-After` is honoured.
const MAX_BACKOFF: Duration = Duration::from_secs(5 * 60);
/// How long a tree waits for room. Its call then lets go of its other trees, which may be in the way.
const MAX_ROOM_WAIT: Duration = Duration::from_secs(10);
const ROOM_POLL: Duration = Duration::from_millis(20);

impl Store {
    /// Loads a tree, or falls back to the cached one during an outage.
    pub(super) async fn load(
        &self,
        key: Digest,
        origin: Arc<Origin>,
        wanted: &CallTrees,
    ) -> Result<CachedTree> {
        let error = match self.backoff(key) {
            Some(error) => error,
            None => {
                match self.budget.run(Slot::Download, |lease| self.attempt(lease, key, &origin, wanted)).await
                {
                    Ok(served) => return Ok(served),
                    Err(error) => self.record_backoff(key, error),
                }
            }
        };
        let (mut cache, now) = (lock(&self.cache), Instant::now());
        let is_transient = matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::CacheFull);
        match cache.item(&key) {
            Some(item) if is_transient && now - item.state.confirmed < self.settings.grace_period => {
                tracing::warn!(source = item.loaded.mount, cause = %error, "cannot check a source; serving its last version");
                item.state.checked = now;
                Ok((item.loaded.clone(), item.input))
            }
            _ => {
                cache.remove(&key);
                Err(error)
            }
        }
    }

    async fn attempt(
        &self,
        lease: Lease,
        key: Digest,
        origin: &Arc<Origin>,
        wanted: &CallTrees,
    ) -> Result<CachedTree> {
        let work = Work { lease, limits: self.settings.limits };
        loop {
            let known = lock(&self.cache).item(&key).map(|item| item.loaded.version.clone());
            let newer = match &**origin {
                Origin::Local { roots, path } => {
                    let (roots, path) = (roots.clone(), path.clone());
                    let (newer, held) =
                        work.decode(move |meter| local::load(&roots, &path, known.as_deref(), meter)).await?;
                    newer.map(|loaded| (loaded, held))
                }
                Origin::Remote(request) => {
                    timeout(MAX_LOAD_TIME, self.fetcher.load(request, known.as_deref(), &work))
                        .await
                        .map_err(|_| Error::unavailable("it took more than five minutes"))??
                }
            };
            if let Some((loaded, mut held)) = newer {
                held.shrink_to(loaded.tree.size());
                return self.insert(key, origin, &loaded, wanted).await;
            }
            // If the tree was evicted meanwhile, it has to be loaded after all.
            if let Some(item) = lock(&self.cache).item(&key) {
                (item.state.confirmed, item.state.checked) = (Instant::now(), Instant::now());
                return Ok((item.loaded.clone(), item.input));
            }
        }
    }

    async fn insert(
        &self,
        key: Digest,
        origin: &Arc<Origin>,
        loaded: &Loaded,
        wanted: &CallTrees,
    ) -> Result<CachedTree> {
        let (since, state_bytes, max_bytes) =
            (Instant::now(), origin.size(), self.settings.max_program_bytes());
        let cache_full = || Error::new(ErrorKind::CacheFull, "the cache of sources has no room for it");
        if loaded.tree.size() + state_bytes > max_bytes {
            return Err(self.settings.program_too_large());
        }
        loop {
            let releases = {
                let mut protected = lock(&wanted.keys).clone();
                protected.retain(|other| *other != key);
                protected.sort_unstable();
                protected.dedup();
                let mut cache = lock(&self.cache);
                let others = protected.iter().filter_map(|key| Some(cache.item(key)?.loaded.tree.size()));
                // Others who wait for this tree may need no other, so only this call is told.
                if others.sum::<usize>() + loaded.tree.size() > max_bytes {
                    wanted.is_too_large.store(true, Relaxed);
                    return Err(cache_full());
                }
                let watcher = cache.item(&key).map_or_else(Weak::new, |old| old.state.watcher.clone());
                let state = Freshness { origin: origin.clone(), confirmed: since, checked: since, watcher };
                let tenant = &current_owner().tenant;
                if let Some(item) = cache
                    .insert(&Insertion { key, loaded, state_bytes, tenant, protected: &protected }, state)
                {
                    return Ok((item.loaded.clone(), item.input));
                }
                cache.release()
            };
            while lock(&self.cache).release() == releases {
                if since.elapsed() > MAX_ROOM_WAIT {
                    return Err(cache_full());
                }
                sleep(ROOM_POLL).await;
            }
        }
    }

    /// Returns the origin's last error while its backoff lasts.
    fn backoff(&self, key: Digest) -> Option<Error> {
        let (mut backoffs, now) = (lock(&self.backoffs), Instant::now());
        backoffs.retain(|_, backoff| now < backoff.until);
        backoffs.get(&key).map(|backoff| backoff.error.clone())
    }

    fn record_backoff(&self, key: Digest, error: Error) -> Error {
        if let Some(time) = error.retry_after()
            && let Some(_permit) = self.backoff_quota.try_acquire(&current_owner().tenant)
        {
            let backoff =
                Backoff { until: Instant::now() + time.min(MAX_BACKOFF), error: error.clone(), _permit };
            lock(&self.backoffs).insert(key, backoff);
        }
        error
    }
}
