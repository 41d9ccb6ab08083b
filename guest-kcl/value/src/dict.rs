//! The dict cell.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;

use kcl_diagnostic::Result;

use crate::encoded::Encoded;
use crate::seal::Seal;
use crate::undecoded::Undecoded;
use crate::{Entries, Entry, Instance, Key, Value};

/// A handle: its clones are the same dict.
///
/// Hold no borrow while the program runs or another value changes, as either may be this dict.
#[derive(Clone, Default)]
pub struct Dict(Rc<DictCell>);

#[derive(Default)]
struct DictCell {
    /// Until this is taken, `entries` is empty.
    undecoded: Undecoded,
    entries: RefCell<Entries>,
    seal: Seal,
}

impl Dict {
    #[inline]
    pub fn new(entries: Entries) -> Dict {
        Dict(Rc::new(DictCell { entries: RefCell::new(entries), ..DictCell::default() }))
    }

    pub(crate) fn undecoded(encoded: Rc<Encoded>) -> Dict {
        Dict(Rc::new(DictCell { undecoded: Undecoded::new(encoded), ..DictCell::default() }))
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'_, Entries> {
        self.0.seal.break_at(0);
        self.decoded().borrow()
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'_, Entries> {
        self.0.seal.break_at(0);
        self.decoded().borrow_mut()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.decoded().borrow().len()
    }

    #[inline]
    pub fn position(&self, key: &Key) -> Option<usize> {
        self.decoded().borrow().position(key)
    }

    /// Adds an entry whose key is known to be absent.
    #[inline]
    pub fn push(&self, entry: Entry) {
        self.decoded().borrow_mut().push(entry);
    }

    /// The key has to stay as it is.
    #[inline]
    pub fn entry_at(&self, position: usize) -> RefMut<'_, Entry> {
        self.0.seal.break_at(position);
        RefMut::map(self.decoded().borrow_mut(), |entries| &mut entries.entries[position])
    }

    pub fn is_empty(&self) -> bool {
        self.encoded().map_or_else(|| self.0.entries.borrow().is_empty(), |encoded| encoded.is_empty())
    }

    #[inline(never)]
    pub fn get(&self, key: &Key) -> Option<Value> {
        self.borrow().get_inline(key).cloned()
    }

    /// The entries, borrowing the dict only while taking each one.
    pub fn iter(&self) -> impl Iterator<Item = Entry> {
        (0..self.len()).map_while(|position| self.borrow().entries.get(position).cloned())
    }

    /// The entries, moved out if nothing else holds the dict.
    pub fn into_entries(self) -> Entries {
        if self.is_shared() { self.borrow().clone() } else { self.decoded().take() }
    }

    /// This dict if nothing else holds it, or else a shallow copy.
    pub fn unshared(self) -> Dict {
        if self.is_shared() { Dict::new(self.into_entries()) } else { self }
    }

    pub fn instance(&self) -> Option<Rc<Instance>> {
        self.0.entries.borrow().instance.clone()
    }

    #[inline]
    pub fn is_instance(&self) -> bool {
        self.0.entries.borrow().instance.is_some()
    }

    pub fn is_same(&self, other: &Dict) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }

    /// Whether it is still bytes from the host, and so holds only plain data.
    #[inline]
    pub fn is_undecoded(&self) -> bool {
        self.0.undecoded.is_present()
    }

    /// Gives `detach` each value that may share a cell with another.
    pub(crate) fn seal(&self, mut detach: impl FnMut(&mut Value) -> Result<()>) -> Result<()> {
        self.0.seal.extend_over(&mut self.decoded().borrow_mut().entries, |entry| detach(&mut entry.value))
    }

    #[inline]
    pub(crate) fn encoded(&self) -> Option<Rc<Encoded>> {
        self.0.undecoded.get()
    }

    #[inline]
    fn decoded(&self) -> &RefCell<Entries> {
        if self.is_undecoded() {
            self.decode();
        }
        &self.0.entries
    }

    #[cold]
    #[inline(never)]
    fn decode(&self) {
        if let Some(encoded) = self.0.undecoded.take() {
            self.0.entries.replace(encoded.entries());
        }
    }
}

impl std::fmt::Debug for Dict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.borrow().iter().map(|entry| (&entry.key, &entry.value))).finish()
    }
}
