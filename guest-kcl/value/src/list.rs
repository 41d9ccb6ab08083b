//! The list cell.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use crate::Value;
use crate::encoded::Encoded;

/// A handle: its clones are the same list.
///
/// Hold no borrow while the program runs or another value changes, as either may be this list.
#[derive(Clone, Default)]
pub struct List(Rc<ListCell>);

#[derive(Default)]
struct ListCell {
    /// Until this is taken, `items` is empty.
    encoded: Cell<Option<Rc<Encoded>>>,
    items: RefCell<Vec<Value>>,
}

impl List {
    pub fn new(items: Vec<Value>) -> List {
        List(Rc::new(ListCell { encoded: Cell::new(None), items: RefCell::new(items) }))
    }

    pub(crate) fn undecoded(encoded: Rc<Encoded>) -> List {
        List(Rc::new(ListCell { encoded: Cell::new(Some(encoded)), items: RefCell::default() }))
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'_, Vec<Value>> {
        self.decoded().borrow()
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'_, Vec<Value>> {
        self.decoded().borrow_mut()
    }

    pub fn len(&self) -> usize {
        self.borrow().len()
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

    pub fn is_same(&self, other: &List) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn is_shared(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }

    /// Whether it is still bytes from the host, and so holds only plain data.
    pub fn is_undecoded(&self) -> bool {
        self.encoded().is_some()
    }

    pub(crate) fn encoded(&self) -> Option<Rc<Encoded>> {
        let encoded = self.0.encoded.take()?;
        self.0.encoded.set(Some(encoded.clone()));
        Some(encoded)
    }

    #[inline]
    fn decoded(&self) -> &RefCell<Vec<Value>> {
        if let Some(encoded) = self.0.encoded.take() {
            self.0.items.replace(encoded.items());
        }
        &self.0.items
    }
}

impl std::fmt::Debug for List {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.borrow().fmt(formatter)
    }
}
