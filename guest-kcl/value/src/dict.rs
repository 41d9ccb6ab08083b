//! Dicts, and instances of schemas.

use std::cell::{Ref, RefMut};
use std::rc::Rc;

use crate::collection::{Collection, LONG, Parts};
use crate::deferred::Deferred;
use crate::encoded::Encoded;
use crate::{Edit, Entries, Entry, Instance, Key, Value};

/// A handle: its clones are the same dict.
///
/// Hold no borrow while the program runs or another value changes, as either may be this dict.
#[derive(Clone, Default)]
pub struct Dict(pub(crate) Collection<Entries>);

impl Dict {
    #[inline]
    pub fn new(entries: Entries) -> Dict {
        Dict(Collection::new(entries))
    }

    pub(crate) fn undecoded(encoded: Rc<Encoded>) -> Dict {
        Dict(Collection::deferring(Deferred::Encoded(encoded)))
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'_, Entries> {
        self.0.borrow()
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'_, Entries> {
        self.0.borrow_mut()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn position(&self, key: &Key) -> Option<usize> {
        self.0.position(|entries| entries.position(key))
    }

    /// Adds an entry whose key is known to be absent.
    #[inline]
    pub fn push(&self, entry: Entry) {
        self.0.end().push(entry);
    }

    /// The key has to stay as it is, and only `rewrite` may give the entry an index.
    #[inline]
    pub fn entry_at(&self, position: usize) -> RefMut<'_, Entry> {
        self.0.part_at(position)
    }

    /// Gives an entry a new value, and the operator that follows from `edit` after its own.
    #[inline]
    pub fn rewrite(&self, position: usize, value: Value, edit: Edit) {
        if edit.index().is_some() {
            self.borrow_mut().has_indexed = true;
        }
        let mut entry = self.entry_at(position);
        entry.value = value;
        entry.edit = edit.after(entry.edit);
    }

    /// As `Entries::set`.
    pub fn set(&self, key: Key, value: Value) {
        match self.position(&key) {
            Some(position) => self.entry_at(position).value = value,
            None => self.push(Entry { key, value, edit: Edit::UNWRITTEN }),
        }
    }

    /// Whether merging `other` into this dict would only add its entries, and `preceded_by` does that for less.
    #[inline]
    pub fn can_precede(&self, other: &Dict) -> bool {
        other.len() >= LONG
            && other.len() > self.len()
            && self.is_plain()
            && other.is_plain()
            && self.borrow().iter().all(|entry| other.position(&entry.key).is_none())
    }

    /// The entries of a dict that `can_precede` this one, and then this one's.
    pub fn preceded_by(self, front: &Dict) -> Dict {
        Dict(self.0.preceded_by(&front.borrow()))
    }

    /// Whether it is no instance, and each entry has an operator and no index. False may be wrong.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.0.is_plain()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(never)]
    pub fn get(&self, key: &Key) -> Option<Value> {
        self.0.find(|entries| entries.position_inline(key))
    }

    pub fn get_str(&self, key: &str) -> Option<Value> {
        self.0.find(|entries| entries.position_of_str(key))
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.position(|entries| entries.position_of_str(key)).is_some()
    }

    /// The entries, borrowing the dict only while taking each one.
    pub fn iter(&self) -> impl Iterator<Item = Entry> {
        (0..self.len()).map_while(|position| self.borrow().entries.get(position).cloned())
    }

    /// The entries, moved out if nothing else holds the dict.
    pub fn into_entries(self) -> Entries {
        self.0.into_parts()
    }

    /// This dict if nothing else holds it, or else a shallow copy.
    pub fn unshared(self) -> Dict {
        let copy = self.0.unshared();
        copy.0.own.borrow_mut().make_as_copied();
        Dict(copy)
    }

    /// This dict if each entry has an operator, or else a shallow copy, in which each does.
    #[inline]
    pub fn with_operators(self) -> Dict {
        if self.0.0.own.borrow().first_unlike_copy().is_none() { self } else { self.unshared() }
    }

    /// An instance never defers its entries.
    pub fn instance(&self) -> Option<Rc<Instance>> {
        self.0.0.own.borrow().instance.clone()
    }

    #[inline]
    pub fn is_instance(&self) -> bool {
        self.0.0.own.borrow().instance.is_some()
    }

    pub fn is_same(&self, other: &Dict) -> bool {
        self.0.is_same(&other.0)
    }

    /// Whether it is still bytes from the host, and so holds only plain data.
    #[inline]
    pub fn is_undecoded(&self) -> bool {
        self.0.is_undecoded()
    }
}

impl Parts for Entries {
    type Part = Entry;

    fn decoded(encoded: &Encoded) -> Self {
        encoded.entries()
    }

    fn value(entry: &Entry) -> &Value {
        &entry.value
    }

    fn value_of(entry: &mut Entry) -> &mut Value {
        &mut entry.value
    }

    fn as_slice(&self) -> &[Entry] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [Entry] {
        &mut self.entries
    }

    fn push(&mut self, entry: Entry) {
        self.push(entry);
    }

    fn append(&mut self, more: Self) {
        more.into_iter().for_each(|entry| self.push(entry));
    }

    fn split_off(&mut self, position: usize) -> Self {
        self.split_off(position)
    }

    #[inline]
    fn can_be_deferred(&self) -> bool {
        self.instance.is_none() && !self.has_indexed
    }

    #[inline]
    fn first_unlike_copy(&self) -> Option<usize> {
        self.first_unwritten.map(|number| number.get() - 1)
    }

    #[inline]
    fn make_as_copied(&mut self) {
        if let Some(first) = self.first_unlike_copy() {
            let unwritten = self.entries.iter_mut().skip(first).filter(|entry| entry.edit == Edit::UNWRITTEN);
            unwritten.for_each(|entry| entry.edit = Edit::COPIED);
            self.first_unwritten = None;
        }
    }
}

impl std::fmt::Debug for Dict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.borrow().iter().map(|entry| (&entry.key, &entry.value))).finish()
    }
}
