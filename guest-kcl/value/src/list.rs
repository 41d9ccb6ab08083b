//! The list cell.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;

use kcl_diagnostic::Result;

use crate::Value;
use crate::encoded::Encoded;
use crate::seal::Seal;
use crate::undecoded::Undecoded;

/// A handle: its clones are the same list.
///
/// Hold no borrow while the program runs or another value changes, as either may be this list.
#[derive(Clone, Default)]
pub struct List(Rc<ListCell>);

#[derive(Default)]
struct ListCell {
    /// Until this is taken, `items` is empty.
    undecoded: Undecoded,
    items: RefCell<Vec<Value>>,
    seal: Seal,
}

impl List {
    pub fn new(items: Vec<Value>) -> List {
        List(Rc::new(ListCell { items: RefCell::new(items), ..ListCell::default() }))
    }

    pub(crate) fn undecoded(encoded: Rc<Encoded>) -> List {
        List(Rc::new(ListCell { undecoded: Undecoded::new(encoded), ..ListCell::default() }))
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'_, Vec<Value>> {
        self.0.seal.break_at(0);
        self.decoded().borrow()
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'_, Vec<Value>> {
        self.0.seal.break_at(0);
        self.decoded().borrow_mut()
    }

    pub fn len(&self) -> usize {
        self.decoded().borrow().len()
    }

    /// `other` is not this list.
    pub fn extend(&self, other: &List) {
        self.decoded().borrow_mut().extend_from_slice(&other.borrow());
    }

    pub fn item_at(&self, position: usize) -> RefMut<'_, Value> {
        self.0.seal.break_at(position);
        RefMut::map(self.decoded().borrow_mut(), |items| &mut items[position])
    }

    pub fn is_empty(&self) -> bool {
        self.encoded().map_or_else(|| self.0.items.borrow().is_empty(), |encoded| encoded.is_empty())
    }

    pub fn get(&self, index: usize) -> Option<Value> {
        self.borrow().get(index).cloned()
    }

    /// The items, borrowing the list only while taking each one.
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..self.len()).map_while(|index| self.get(index))
    }

    /// The items, moved out if nothing else holds the list.
    pub fn into_items(self) -> Vec<Value> {
        if self.is_shared() { self.borrow().clone() } else { self.decoded().take() }
    }

    /// This list if nothing else holds it, or else a shallow copy.
    pub fn unshared(self) -> List {
        if self.is_shared() { List::new(self.into_items()) } else { self }
    }

    pub fn is_same(&self, other: &List) -> bool {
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

    /// Gives `detach` each item that may share a cell with another value.
    pub(crate) fn seal(&self, detach: impl FnMut(&mut Value) -> Result<()>) -> Result<()> {
        self.0.seal.extend_over(&mut self.decoded().borrow_mut(), detach)
    }

    #[inline]
    pub(crate) fn encoded(&self) -> Option<Rc<Encoded>> {
        self.0.undecoded.get()
    }

    #[inline]
    fn decoded(&self) -> &RefCell<Vec<Value>> {
        if self.is_undecoded() {
            self.decode();
        }
        &self.0.items
    }

    #[cold]
    #[inline(never)]
    fn decode(&self) {
        if let Some(encoded) = self.0.undecoded.take() {
            self.0.items.replace(encoded.items());
        }
    }
}

impl std::fmt::Debug for List {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.borrow().fmt(formatter)
    }
}
