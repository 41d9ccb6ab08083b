//! What the store does while no call waits. Each kind is bounded, and charged to the tenant that caused it.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use fkw_fetch::Result;
use fkw_program::Digest;
use fkw_scheduler::{Permit, Quota, Spawner, lock};

use super::{CachedTree, CallTrees, Origin, Store};
use crate::cache::IN_USE;

/// How long a load goes on after a caller has left, so that the caller's next try can join it.
const DETACHED_TIME: Duration = Duration::from_secs(30);

impl Store {
    /// Checks a tree after `delay`, and a remote one again while it is in use. The result lives as long
    /// as that goes on. Past the quota nothing is started, and calls check the tree themselves.
    pub(super) fn watch(self: &Arc<Self>, key: Digest, mut delay: Duration) -> Weak<Permit> {
        let spawner = Spawner::current();
        let Some(permit) = self.watcher_quota.try_acquire(&spawner.owner().tenant) else {
            return Weak::new();
        };
        let (permit, store, interval) =
            (Arc::new(permit), Arc::downgrade(self), self.settings.refresh_interval);
        let watcher = Arc::downgrade(&permit);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(delay).await;
                let Some(store) = store.upgrade() else { return };
                if spawner.run(store.check(key, Arc::downgrade(&permit))).await != Ok(true) {
                    return;
                }
                delay = interval;
            }
        });
        watcher
    }

    /// Returns whether the tree is to be checked again.
    async fn check(self: Arc<Self>, key: Digest, watcher: Weak<Permit>) -> bool {
        let origin = lock(&self.cache)
            .item(&key)
            .filter(|item| item.state.watcher.ptr_eq(&watcher))
            .filter(|item| item.is_in_use(IN_USE.max(self.settings.refresh_interval)))
            .map(|item| item.state.origin.clone());
        let Some(origin) = origin else { return false };
        let (store, is_remote) = (self.clone(), matches!(*origin, Origin::Remote(_)));
        let flight = self
            .flights
            .join(key, move || async move { store.load(key, origin, &CallTrees::default()).await });
        flight.await.is_ok() && is_remote
    }
}

/// A wait for a load. If it is dropped, the wait goes on in the background, where the quota allows.
pub(super) struct Detaching<'a> {
    flight: Option<Pin<Box<dyn Future<Output = Result<CachedTree>> + Send>>>,
    quota: &'a Arc<Quota>,
    spawner: Spawner,
}

impl<'a> Detaching<'a> {
    pub fn new(
        flight: impl Future<Output = Result<CachedTree>> + Send + 'static,
        quota: &'a Arc<Quota>,
    ) -> Self {
        Self { flight: Some(Box::pin(flight)), quota, spawner: Spawner::current() }
    }
}

impl Future for Detaching<'_> {
    type Output = Result<CachedTree>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(flight) = &mut self.flight else { return Poll::Pending };
        let served = ready!(flight.as_mut().poll(context));
        self.flight = None;
        Poll::Ready(served)
    }
}

impl Drop for Detaching<'_> {
    fn drop(&mut self) {
        if let Some(flight) = self.flight.take()
            && let Some(permit) = self.quota.try_acquire(&self.spawner.owner().tenant)
        {
            self.spawner.clone().spawn(async move {
                let _permit = permit;
                _ = tokio::time::timeout(DETACHED_TIME, flight).await;
            });
        }
    }
}
