//! A dict's contents: entries in order, each with the operator that it was written with.

use std::rc::Rc;

use hashbrown::HashTable;

use crate::{Edit, Instance, Key, Value};

/// Up to this many entries, comparing each one's hash is faster than keeping a table.
const MAX_LINEAR_SCAN: usize = 24;

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Key,
    pub value: Value,
    pub edit: Edit,
}

impl Entry {
    /// An entry from outside the program. A null replaces what it is merged into; all else merges.
    pub(crate) fn decoded(key: Key, value: Value) -> Entry {
        let edit = if matches!(value, Value::None) { Edit::DECODED_NULL } else { Edit::MERGE };
        Entry { key, value, edit }
    }
}

/// Keys are unique, and a replaced key keeps its position.
#[derive(Clone, Debug, Default)]
pub struct Entries {
    /// An entry's key must not change in place.
    pub(crate) entries: Vec<Entry>,
    /// Positions in `entries`, once there are more than `MAX_LINEAR_SCAN`.
    table: Option<Box<HashTable<u32>>>,
    /// A Bloom filter of the keys, so that most absent keys need no search.
    filter: u32,
    /// Whether some entry may have `Edit::UNWRITTEN`.
    pub(crate) has_unwritten: bool,
    /// Whether some entry may have been written `key[index]`.
    pub(crate) has_indexed: bool,
    /// Set if the dict is an instance of a schema.
    pub instance: Option<Rc<Instance>>,
}

impl Entries {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Entries {
        Entries { entries: Vec::with_capacity(capacity), ..Entries::default() }
    }

    #[inline]
    pub fn position(&self, key: &Key) -> Option<usize> {
        if self.filter & bit(key.short_hash()) == 0 { None } else { self.search(key.short_hash(), key) }
    }

    #[inline]
    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.entry(key).map(|entry| &entry.value)
    }

    #[inline]
    pub fn entry(&self, key: &Key) -> Option<&Entry> {
        self.position(key).map(|position| &self.entries[position])
    }

    pub(crate) fn position_of_str(&self, key: &str) -> Option<usize> {
        self.search(Key::hash_of(key), key)
    }

    pub fn get_str(&self, key: &str) -> Option<&Value> {
        self.position_of_str(key).map(|position| &self.entries[position].value)
    }

    /// Sets a key's value. A new key gets no operator, and an old one keeps its own.
    pub fn set(&mut self, key: Key, value: Value) {
        match self.position(&key) {
            Some(position) => self.entries[position].value = value,
            None => self.push(Entry { key, value, edit: Edit::UNWRITTEN }),
        }
    }

    /// Sets a key from outside the program.
    pub fn set_decoded(&mut self, key: Key, value: Value) {
        self.insert(Entry::decoded(key, value));
    }

    /// In byte order of their keys. Of two with the same key, the later stays.
    pub(crate) fn sorted(mut entries: Vec<Entry>) -> Entries {
        // Most keys differ in their first byte, and comparing the rest is a call.
        let order = |left: &Entry, right: &Entry| {
            let (left, right) = (left.key.as_bytes(), right.key.as_bytes());
            left.first().cmp(&right.first()).then_with(|| left.cmp(right))
        };
        if !entries.is_sorted_by(|left, right| order(left, right).is_lt()) {
            entries.reverse();
            entries.sort_by(order);
            entries.dedup_by(|left, right| left.key == right.key);
        }
        let filter = entries.iter().fold(0, |filter, entry| filter | bit(entry.key.short_hash()));
        let mut sorted = Entries { entries, filter, ..Entries::default() };
        if sorted.len() > MAX_LINEAR_SCAN {
            sorted.extend_table();
        }
        sorted
    }

    /// Sets a key's value and its operator.
    #[inline]
    pub fn insert(&mut self, entry: Entry) {
        match self.position(&entry.key) {
            Some(position) => {
                self.note(entry.edit);
                self.entries[position] = entry;
            }
            None => self.push(entry),
        }
    }

    /// Adds an entry whose key is known to be absent.
    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.filter |= bit(entry.key.short_hash());
        self.note(entry.edit);
        self.entries.push(entry);
        if self.entries.len() > MAX_LINEAR_SCAN {
            self.extend_table();
        }
    }

    /// Keeps the other entries in order, so it is O(n).
    pub fn remove(&mut self, key: &Key) -> Option<Value> {
        let removed = self.entries.remove(self.position(key)?);
        self.table = None;
        if self.entries.len() > MAX_LINEAR_SCAN {
            self.extend_table();
        }
        Some(removed.value)
    }

    pub fn value_mut(&mut self, position: usize) -> &mut Value {
        &mut self.entries[position].value
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries.iter_mut().map(|entry| &mut entry.value)
    }

    #[inline(always)]
    fn note(&mut self, edit: Edit) {
        self.has_indexed |= edit.index().is_some();
        self.has_unwritten |= edit == Edit::UNWRITTEN;
    }

    fn search(&self, hash: u32, text: &str) -> Option<usize> {
        let Some(table) = &self.table else {
            return self.entries.iter().position(|entry| entry.key.matches(hash, text));
        };
        let is_match = |&position: &u32| self.entries[position as usize].key.matches(hash, text);
        table.find(spread(hash), is_match).map(|&position| position as usize)
    }

    #[inline(never)]
    fn extend_table(&mut self) {
        let entries = &self.entries;
        let table = self.table.get_or_insert_with(|| Box::new(HashTable::with_capacity(entries.capacity())));
        let hash = |&position: &u32| spread(entries[position as usize].key.short_hash());
        for position in table.len() as u32..entries.len() as u32 {
            table.insert_unique(hash(&position), position, hash);
        }
    }
}

fn bit(hash: u32) -> u32 {
    1 << (hash % u32::BITS)
}

/// The table reads both ends of a machine word, so the hash has to be at both.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl std::ops::Deref for Entries {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.entries
    }
}

impl IntoIterator for Entries {
    type Item = Entry;
    type IntoIter = std::vec::IntoIter<Entry>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

/// Every key gets the operator `:`, and of two equal keys the later value wins.
impl<K: Into<Key>> FromIterator<(K, Value)> for Entries {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(pairs: I) -> Entries {
        let pairs = pairs.into_iter();
        let mut entries = Entries::with_capacity(pairs.size_hint().0);
        pairs.for_each(|(key, value)| entries.insert(Entry { key: key.into(), value, edit: Edit::MERGE }));
        entries
    }
}

#[test]
fn keys_with_the_same_hash_are_told_apart() {
    let mut seen = std::collections::HashMap::new();
    let mut keys =
        (0u64..).map(|n| Key::from(format!("{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)).as_str()));
    let (first, second) =
        keys.find_map(|key| Some((seen.insert(key.short_hash(), key.clone())?, key))).unwrap();
    let entries = Entries::from_iter([(first.clone(), Value::Int(1)), (second.clone(), Value::Int(2))]);
    assert_eq!([entries.position(&first), entries.position(&second)], [Some(0), Some(1)]);
}
