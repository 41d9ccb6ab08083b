//! A map that is bounded in bytes, and forgets what has gone unused the longest.

use std::collections::BTreeMap;

use fkw_program::Digest;

/// What an item costs besides its stated size. It also bounds their number.
const ITEM_OVERHEAD: usize = 4096;

struct Item<V> {
    value: V,
    bytes: usize,
    used: u64,
}

pub(crate) struct Lru<V> {
    /// Not a hash table, which endless inserts and removals make double.
    items: BTreeMap<Digest, Item<V>>,
    bytes: usize,
    limit: usize,
    clock: u64,
}

impl<V> Lru<V> {
    pub fn new(limit: usize) -> Self {
        Self { items: BTreeMap::new(), bytes: 0, limit, clock: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts as a use.
    pub fn get(&mut self, key: &Digest) -> Option<&mut V> {
        let item = self.items.get_mut(key)?;
        self.clock += 1;
        item.used = self.clock;
        Some(&mut item.value)
    }

    /// A value that is larger than the whole limit is not kept.
    pub fn insert(&mut self, key: Digest, value: V, bytes: usize) {
        self.remove(&key);
        let bytes = bytes + ITEM_OVERHEAD;
        if bytes > self.limit {
            return;
        }
        if self.bytes + bytes > self.limit {
            // Making room for more than one item spreads the cost of sorting over many inserts.
            self.shrink_to((self.limit - self.limit / 8).saturating_sub(bytes));
        }
        self.clock += 1;
        self.bytes += bytes;
        self.items.insert(key, Item { value, bytes, used: self.clock });
    }

    pub fn remove(&mut self, key: &Digest) {
        self.bytes -= self.items.remove(key).map_or(0, |item| item.bytes);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&V) -> bool) {
        self.bytes -= self
            .items
            .extract_if(.., |_, item| !keep(&item.value))
            .map(|(_, item)| item.bytes)
            .sum::<usize>();
    }

    fn shrink_to(&mut self, bytes: usize) {
        let mut by_age: Vec<_> = self.items.iter().map(|(key, item)| (item.used, *key)).collect();
        by_age.sort_unstable();
        for (_, key) in by_age {
            if self.bytes <= bytes {
                break;
            }
            self.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_its_limit_and_keeps_what_is_used() {
        let key = |number: usize| Digest::of(&number.to_le_bytes());
        let mut lru = Lru::new(100_000);
        for number in 0..1000 {
            lru.insert(key(number), number, number * 7 % 20_000);
            assert!(lru.bytes() <= 100_000);
            assert_eq!(lru.get(&key(0)), Some(&mut 0));
        }
        assert_eq!(lru.get(&key(1)), None);

        lru.insert(key(5000), 5000, 100_000);
        assert_eq!(lru.get(&key(5000)), None);
        assert_eq!(lru.get(&key(999)), Some(&mut 999));
        lru.retain(|_| false);
        assert_eq!(lru.bytes(), 0);
    }
}
