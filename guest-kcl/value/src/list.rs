//! Lists.

use std::cell::{Ref, RefMut};
use std::rc::Rc;

use crate::Value;
use crate::collection::{Collection, Elements};
use crate::deferred::Deferred;
use crate::encoded::Encoded;

/// A handle: its clones are the same list.
///
/// Hold no borrow while the program runs or another value changes, as either may be this list.
#[derive(Clone, Default)]
pub struct List(pub(crate) Collection<Vec<Value>>);

impl List {
    pub fn new(items: Vec<Value>) -> List {
        List(Collection::new(items))
    }

    pub(crate) fn undecoded(encoded: Rc<Encoded>) -> List {
        List(Collection::deferring(Deferred::Encoded(encoded))).with_origin(true)
    }

    #[inline]
    fn with_origin(self, is_from_request: bool) -> List {
        self.0.0.is_from_request.set(is_from_request);
        self
    }

    /// Whether it is a list from the request or a copy of one, rather than one that the program made.
    pub fn is_from_request(&self) -> bool {
        self.0.0.is_from_request.get()
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'_, Vec<Value>> {
        self.0.borrow()
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'_, Vec<Value>> {
        self.0.borrow_mut()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `other` is not this list.
    pub fn extend(&self, other: &List) {
        self.0.tail_mut().extend_from_slice(&other.borrow());
    }

    /// Returns `self + other`, in time proportional to the length of `other`.
    pub fn joined(self, other: &List) -> List {
        let sum = self.unshared().with_origin(false);
        sum.extend(other);
        sum
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, index: usize) -> Option<Value> {
        self.borrow().get(index).cloned()
    }

    /// The index is within the list.
    pub fn set(&self, index: usize, item: Value) {
        *self.0.element_at(index) = item;
    }

    /// The items, borrowing the list only while taking each one.
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..self.len()).map_while(|index| self.get(index))
    }

    /// The items, moved out if nothing else holds the list.
    pub fn into_items(self) -> Vec<Value> {
        self.0.into_elements()
    }

    /// This list if nothing else holds it, or else a shallow copy.
    pub fn unshared(self) -> List {
        let is_from_request = self.is_from_request();
        List(self.0.unshared()).with_origin(is_from_request)
    }

    pub fn is_same(&self, other: &List) -> bool {
        self.0.is_same(&other.0)
    }

    /// Whether it is still bytes from the host, and so holds only plain data.
    #[inline]
    pub fn is_undecoded(&self) -> bool {
        self.0.is_undecoded()
    }
}

impl Elements for Vec<Value> {
    type Element = Value;

    fn decoded(encoded: &Encoded) -> Self {
        encoded.items()
    }

    fn value(item: &Value) -> &Value {
        item
    }

    fn value_mut(item: &mut Value) -> &mut Value {
        item
    }

    fn as_slice(&self) -> &[Value] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [Value] {
        self
    }

    fn append(&mut self, more: Self) {
        self.extend(more);
    }

    fn can_be_deferred(&self) -> bool {
        true
    }

    fn has_explicit_operators(&self) -> bool {
        true
    }

    fn make_operators_explicit(&mut self) {}
}

impl std::fmt::Debug for List {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.borrow().fmt(formatter)
    }
}
