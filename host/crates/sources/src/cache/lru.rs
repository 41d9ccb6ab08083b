//! A map that is bounded in bytes, and forgets what has gone unused the longest.

use fkw_program::Digest;
use lru::LruCache;

/// What an item costs besides its stated size. It also bounds their number.
const ITEM_OVERHEAD: usize = 4096;

pub(crate) struct Lru<V> {
    /// Each with its size.
    items: LruCache<Digest, (V, usize)>,
    bytes: usize,
    limit: usize,
}

impl<V> Lru<V> {
    pub fn new(limit: usize) -> Self {
        Self { items: LruCache::unbounded(), bytes: 0, limit }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&mut self, key: &Digest) -> Option<&mut V> {
        self.items.get_mut(key).map(|(value, _)| value)
    }

    /// A value that is larger than the whole limit is not kept.
    pub fn insert(&mut self, key: Digest, value: V, bytes: usize) {
        let bytes = bytes + ITEM_OVERHEAD;
        if bytes <= self.limit {
            self.bytes += bytes;
            self.bytes -= self.items.put(key, (value, bytes)).map_or(0, |(_, bytes)| bytes);
        }
        while self.bytes > self.limit {
            self.bytes -= self.items.pop_lru().map_or(self.bytes, |(_, (_, bytes))| bytes);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&V) -> bool) {
        let dropped = self.items.iter().filter(|(_, (value, _))| !keep(value)).map(|(key, _)| *key);
        for key in dropped.collect::<Vec<_>>() {
            self.bytes -= self.items.pop(&key).map_or(0, |(_, bytes)| bytes);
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
