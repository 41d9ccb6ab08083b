//! Lists.

use std::cell::{Ref, RefMut};
use std::rc::Rc;

use crate::Value;
use crate::collection::{Collection, LONG, Parts};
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
        self.0.end().extend_from_slice(&other.borrow());
    }

    /// `self + other`, which costs as much as the shorter one is long.
    pub fn joined(self, other: List) -> List {
        if self.is_empty() {
            return other.unshared().with_origin(false);
        }
        if other.len() >= LONG && other.len() > self.len() {
            return List(other.0.preceded_by(&self.borrow()));
        }
        let sum = self.unshared().with_origin(false);
        sum.extend(&other);
        sum
    }

    pub fn append(&self, items: Vec<Value>) {
        self.0.end().extend(items);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, index: usize) -> Option<Value> {
        match self.len() {
            length @ LONG.. => (index < length).then(|| self.0.value_at(index)),
            _ => self.borrow().get(index).cloned(),
        }
    }

    /// The index is within the list.
    pub fn set(&self, index: usize, item: Value) {
        *self.0.part_at(index) = item;
    }

    /// The items, borrowing the list only while taking each one.
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..self.len()).map_while(|index| self.borrow().get(index).cloned())
    }

    /// The items, moved out if nothing else holds the list.
    pub fn into_items(self) -> Vec<Value> {
        self.0.into_parts()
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

impl Parts for Vec<Value> {
    type Part = Value;

    fn decoded(encoded: &Encoded) -> Self {
        encoded.items()
    }

    fn value(item: &Value) -> &Value {
        item
    }

    fn value_of(item: &mut Value) -> &mut Value {
        item
    }

    fn as_slice(&self) -> &[Value] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [Value] {
        self
    }

    fn push(&mut self, item: Value) {
        self.push(item);
    }

    fn append(&mut self, more: Self) {
        self.extend(more);
    }

    fn split_off(&mut self, position: usize) -> Self {
        self.split_off(position)
    }

    fn can_be_deferred(&self) -> bool {
        true
    }

    fn first_unlike_copy(&self) -> Option<usize> {
        None
    }

    fn make_as_copied(&mut self) {}
}

impl std::fmt::Debug for List {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.borrow().fmt(formatter)
    }
}
