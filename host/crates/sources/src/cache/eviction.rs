//! Which tree leaves a full cache next.
//!
//! Each tenant that uses a tree has a claim on it, and pays an equal share of its size. Claims that
//! have gone stale are dropped first, then the oldest of the tenant that pays the most.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fkw_program::Digest;

/// A claim or a tree is in use for this long after a request.
pub(crate) const IN_USE: Duration = Duration::from_secs(15 * 60);

pub(super) struct Claim {
    pub key: Digest,
    pub tenant: Arc<str>,
    pub used: Instant,
    pub share: usize,
    /// The call that needs the room needs this tree too.
    pub is_protected: bool,
}

/// Returns the claims in the order in which they are to be dropped.
pub(super) fn order(claims: Vec<Claim>, now: Instant) -> impl Iterator<Item = Claim> {
    let mut stale = Vec::new();
    let mut tenants = BTreeMap::<_, (usize, Vec<Claim>)>::new();
    for claim in claims {
        if now - claim.used >= IN_USE && !claim.is_protected {
            stale.push(claim);
        } else {
            let (held, droppable) = tenants.entry(claim.tenant.clone()).or_default();
            *held += claim.share;
            droppable.extend((!claim.is_protected).then_some(claim));
        }
    }
    stale.sort_unstable_by_key(|claim| claim.used);
    let (held, mut droppable): (Vec<_>, Vec<_>) = tenants.into_values().unzip();
    droppable.iter_mut().for_each(|claims| claims.sort_unstable_by_key(|claim| Reverse(claim.used)));
    let mut largest: BinaryHeap<(usize, usize)> = held.into_iter().zip(0..).collect();
    stale.into_iter().chain(std::iter::from_fn(move || {
        loop {
            let (held, tenant) = largest.pop()?;
            if let Some(claim) = droppable[tenant].pop() {
                largest.push((held - claim.share, tenant));
                return Some(claim);
            }
        }
    }))
}

#[test]
fn stale_claims_go_first_and_then_the_oldest_of_whoever_holds_the_most() {
    let start = Instant::now();
    // The tenant, the minute of its last use, its share, and whether it is protected.
    let claims = [
        ("quiet", 11, 30, false),
        ("noisy", 14, 20, false),
        ("noisy", 13, 20, false),
        ("noisy", 12, 25, true),
        ("gone", 2, 1, false),
        ("gone", 1, 1, true),
    ];
    let claims = claims.map(|(tenant, minute, share, is_protected)| {
        let used = start + Duration::from_secs(60 * minute);
        Claim { key: Digest::of(&[]), tenant: tenant.into(), used, share, is_protected }
    });
    let order = order(claims.into(), start + Duration::from_secs(60 * 20));
    assert_eq!(order.map(|claim| (claim.used - start).as_secs() / 60).collect::<Vec<_>>(), [2, 13, 14, 11]);
}
