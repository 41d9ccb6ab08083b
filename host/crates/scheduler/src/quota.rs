//! A bound on how many of something there may be, for each tenant and in all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::lock;

pub struct Quota {
    per_tenant: usize,
    total: usize,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    tenants: HashMap<Arc<str>, usize>,
    total: usize,
}

/// Counts against a [`Quota`] until it is dropped.
pub struct Permit {
    quota: Arc<Quota>,
    tenant: Arc<str>,
}

impl Quota {
    pub fn new(per_tenant: usize, total: usize) -> Arc<Self> {
        Arc::new(Self { per_tenant, total, counts: Mutex::default() })
    }

    /// A tenant gets no more than it leaves free, so a few of them cannot take all.
    pub fn try_acquire(self: &Arc<Self>, tenant: &Arc<str>) -> Option<Permit> {
        let mut counts = lock(&self.counts);
        let held = counts.tenants.get(tenant).copied().unwrap_or(0);
        if held >= self.per_tenant.min(self.total - counts.total) {
            return None;
        }
        counts.tenants.insert(tenant.clone(), held + 1);
        counts.total += 1;
        Some(Permit { quota: self.clone(), tenant: tenant.clone() })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut counts = lock(&self.quota.counts);
        counts.total -= 1;
        match counts.tenants.get_mut(&self.tenant) {
            Some(held) if *held > 1 => *held -= 1,
            _ => _ = counts.tenants.remove(&self.tenant),
        }
    }
}

#[test]
fn each_tenant_leaves_as_many_as_it_takes() {
    let quota = Quota::new(4, 10);
    let take_all =
        |tenant: &str| std::iter::from_fn(|| quota.try_acquire(&tenant.into())).collect::<Vec<_>>();
    let permits = ["a", "b", "c", "d", "e"].map(take_all);
    assert_eq!(permits.each_ref().map(Vec::len), [4, 3, 2, 1, 0]);
    drop(permits);
    assert_eq!(take_all("e").len(), 4);
}
