//! Dicts, and instances of schemas.

use std::cell::{Ref, RefMut};
use std::rc::Rc;

use crate::collection::{Collection, Elements};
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
        self.0.tail_mut().push(entry);
    }

    /// The key has to stay as it is, and only `rewrite` may give the entry an index.
    #[inline]
    pub fn entry_at(&self, position: usize) -> RefMut<'_, Entry> {
        self.0.element_at(position)
    }

    /// Replaces an entry's value, and combines its operator with `edit`.
    #[inline]
    pub fn rewrite(&self, position: usize, value: Value, edit: Edit) {
        if edit.index().is_some() {
            self.borrow_mut().has_indexed = true;
        }
        let mut entry = self.entry_at(position);
        entry.value = value;
        entry.edit = edit.after(entry.edit);
    }

    /// See `Entries::set`.
    pub fn set(&self, key: Key, value: Value) {
        match self.position(&key) {
            Some(position) => self.entry_at(position).value = value,
            None => self.push(Entry { key, value, edit: Edit::UNWRITTEN }),
        }
    }

    /// Whether it is no instance, and each entry has an operator and no index. May return a false negative.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.0.is_plain()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &Key) -> Option<Value> {
        self.borrow().get(key).cloned()
    }

    pub fn get_str(&self, key: &str) -> Option<Value> {
        self.borrow().get_str(key).cloned()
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
        self.0.into_elements()
    }

    /// This dict if nothing else holds it, or else a shallow copy.
    pub fn unshared(self) -> Dict {
        let copy = self.0.unshared();
        copy.0.own.borrow_mut().make_operators_explicit();
        Dict(copy)
    }

    /// This dict if each entry has an operator, or else a shallow copy, in which each does.
    #[inline]
    pub fn with_operators(self) -> Dict {
        if self.0.0.own.borrow().has_explicit_operators() { self } else { self.unshared() }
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

impl Elements for Entries {
    type Element = Entry;

    fn decoded(encoded: &Encoded) -> Self {
        encoded.entries()
    }

    fn value(entry: &Entry) -> &Value {
        &entry.value
    }

    fn value_mut(entry: &mut Entry) -> &mut Value {
        &mut entry.value
    }

    fn as_slice(&self) -> &[Entry] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [Entry] {
        &mut self.entries
    }

    fn append(&mut self, more: Self) {
        more.into_iter().for_each(|entry| self.push(entry));
    }

    #[inline]
    fn can_be_deferred(&self) -> bool {
        self.instance.is_none() && !self.has_indexed
    }

    #[inline]
    fn has_explicit_operators(&self) -> bool {
        !self.has_unwritten
    }

    #[inline]
    fn make_operators_explicit(&mut self) {
        if std::mem::take(&mut self.has_unwritten) {
            let unwritten = self.entries.iter_mut().filter(|entry| entry.edit == Edit::UNWRITTEN);
            unwritten.for_each(|entry| entry.edit = Edit::COPIED);
        }
    }
}

impl std::fmt::Debug for Dict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.borrow().iter().map(|entry| (&entry.key, &entry.value))).finish()
    }
}
