//! Who holds how much memory, and who must give way. This is the policy alone.

use std::collections::BTreeMap;

pub(super) type InstanceId = u64;

/// A new instance evicts only one that is this many times its size, and waits for smaller ones.
const ADMISSION_RATIO: usize = 2;

/// An instance is granted memory only if all that is held then fits the capacity.
pub(super) struct Ledger {
    capacity: usize,
    /// By requests and caches, which have bounds of their own and are never refused here.
    held: usize,
    instances: BTreeMap<InstanceId, Instance>,
    last_id: InstanceId,
    evictions: u64,
}

struct Instance {
    size: usize,
    /// The cached bytes that its call keeps from being freed. They count in choosing the largest.
    pinned: usize,
    /// It must end, but holds its memory until it has.
    evicted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Granted,
    /// Ask again when memory has been freed.
    Wait,
    Evicted,
}

impl Ledger {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, held: 0, instances: BTreeMap::new(), last_id: 0, evictions: 0 }
    }

    pub fn hold(&mut self, size: usize) {
        self.held += size;
        while self.staying() > self.capacity
            && let Some((largest, _)) = self.largest(None)
        {
            self.evict(largest);
        }
    }

    pub fn release(&mut self, size: usize) {
        self.held -= size;
    }

    pub fn open(&mut self, pinned: usize) -> InstanceId {
        self.last_id += 1;
        self.instances.insert(self.last_id, Instance { size: 0, pinned, evicted: false });
        self.last_id
    }

    pub fn close(&mut self, id: InstanceId) {
        self.instances.remove(&id);
    }

    pub fn grow(&mut self, id: InstanceId, desired: usize) -> Verdict {
        let Some(&Instance { size, pinned, evicted: false }) = self.instances.get(&id) else {
            return Verdict::Evicted;
        };
        let extra = desired.saturating_sub(size);
        if self.held + self.instance_memory() + extra <= self.capacity {
            self.instances.insert(id, Instance { size: size + extra, pinned, evicted: false });
            return Verdict::Granted;
        }
        let is_new = size == 0;
        let weight = (desired + pinned) * if is_new { ADMISSION_RATIO } else { 1 };
        while self.staying() + extra > self.capacity {
            match self.largest(Some(id)) {
                Some((largest, its_weight)) if its_weight > weight => self.evict(largest),
                Some(_) if is_new => break,
                _ => {
                    self.evict(id);
                    return Verdict::Evicted;
                }
            }
        }
        Verdict::Wait
    }

    pub fn is_evicted(&self, id: InstanceId) -> bool {
        self.instances.get(&id).is_none_or(|instance| instance.evicted)
    }

    pub fn evictions(&self) -> u64 {
        self.evictions
    }

    pub fn instance_memory(&self) -> usize {
        self.instances.values().map(|instance| instance.size).sum()
    }

    /// What will be held when the evicted instances have ended.
    fn staying(&self) -> usize {
        let staying = self.instances.values().filter(|instance| !instance.evicted);
        self.held + staying.map(|instance| instance.size).sum::<usize>()
    }

    fn largest(&self, except: Option<InstanceId>) -> Option<(InstanceId, usize)> {
        self.instances
            .iter()
            .filter(|&(&id, instance)| Some(id) != except && instance.size > 0 && !instance.evicted)
            .map(|(&id, instance)| (id, instance.size + instance.pinned))
            .max_by_key(|&(_, weight)| weight)
    }

    fn evict(&mut self, id: InstanceId) {
        self.evictions += 1;
        self.instances.entry(id).and_modify(|instance| instance.evicted = true);
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const CAPACITY: usize = 1000;

    fn instance(ledger: &mut Ledger, size: usize, pinned: usize) -> InstanceId {
        let id = ledger.open(pinned);
        assert_eq!(ledger.grow(id, size), Verdict::Granted);
        id
    }

    #[test]
    fn a_new_instance_waits_for_its_equals_and_evicts_a_giant() {
        let mut ledger = Ledger::new(100);
        let equals = [(); 3].map(|()| instance(&mut ledger, 30, 0));
        let new = ledger.open(0);
        assert_eq!((ledger.grow(new, 30), ledger.evictions()), (Verdict::Wait, 0));

        equals.into_iter().for_each(|id| ledger.close(id));
        let giant = instance(&mut ledger, 90, 0);
        assert_eq!((ledger.grow(new, 30), ledger.is_evicted(giant)), (Verdict::Wait, true));
        ledger.close(giant);
        assert_eq!(ledger.grow(new, 30), Verdict::Granted);
    }

    #[test]
    fn what_a_call_pins_counts_as_its_own() {
        let mut ledger = Ledger::new(100);
        let (pinning, larger) = (instance(&mut ledger, 10, 50), instance(&mut ledger, 40, 0));
        ledger.hold(55);
        assert_eq!((ledger.is_evicted(pinning), ledger.is_evicted(larger)), (true, false));
    }

    #[test]
    fn grants_fit_the_largest_give_way_and_no_wait_is_endless() {
        for seed in 0..200 {
            let mut random = Rng::with_seed(seed);
            let mut ledger = Ledger::new(CAPACITY);
            let mut sizes = BTreeMap::new();
            let mut held = Vec::new();
            for _ in 0..300 {
                let chosen = random.choice(sizes.keys().copied());
                match (random.u8(..10), chosen) {
                    (0, _) => ledger.hold(*held.push_mut(random.usize(..100))),
                    (1, _) => ledger.release(held.pop().unwrap_or(0)),
                    (2, Some(id)) => {
                        sizes.remove(&id);
                        ledger.close(id);
                    }
                    (3.., Some(id)) if random.u8(..4) > 0 => {
                        let desired = sizes[&id] + random.usize(1..200);
                        check_growth(&mut ledger, &mut sizes, id, desired);
                    }
                    _ => _ = sizes.insert(ledger.open(0), 0),
                }
                assert_eq!(ledger.instance_memory(), sizes.values().sum::<usize>(), "seed {seed}");
                assert!(ledger.staying() <= CAPACITY.max(held.iter().sum()), "seed {seed}");
            }
        }
    }

    fn check_growth(
        ledger: &mut Ledger,
        sizes: &mut BTreeMap<InstanceId, usize>,
        id: InstanceId,
        desired: usize,
    ) {
        let staying: Vec<_> = sizes.keys().copied().filter(|&other| !ledger.is_evicted(other)).collect();
        let verdict = ledger.grow(id, desired);
        let weight = |other| if other == id { desired } else { sizes[&other] };
        let (gone, left): (Vec<_>, Vec<_>) = staying.into_iter().partition(|&other| ledger.is_evicted(other));
        let largest_left = left.into_iter().map(weight).max().unwrap_or(0);
        assert!(gone.iter().all(|&other| weight(other) >= largest_left), "a smaller instance was evicted");
        match verdict {
            Verdict::Granted => {
                sizes.insert(id, desired);
                assert!(gone.is_empty() && ledger.held + sizes.values().sum::<usize>() <= CAPACITY);
            }
            // An instance that holds memory waits only for evicted ones, which never wait themselves.
            Verdict::Wait => {
                let awaited =
                    |other| other != id && sizes[&other] > 0 && (sizes[&id] == 0 || ledger.is_evicted(other));
                assert!(sizes.keys().copied().any(awaited));
            }
            Verdict::Evicted => assert!(ledger.is_evicted(id)),
        }
    }
}
