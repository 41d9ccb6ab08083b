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
