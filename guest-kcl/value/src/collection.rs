//! The shared mutable cell that a list and a dict both are.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use crate::Value;
use crate::deferred::Deferred;
use crate::encoded::Encoded;

/// A list's items, or a dict's entries.
pub(crate) trait Elements: Clone + Default {
    type Element: Clone;

    fn decoded(encoded: &Encoded) -> Self;
    fn value(element: &Self::Element) -> &Value;
    fn value_mut(element: &mut Self::Element) -> &mut Value;
    fn as_slice(&self) -> &[Self::Element];
    fn as_mut_slice(&mut self) -> &mut [Self::Element];
    fn append(&mut self, more: Self);
    /// False for an instance, and for a dict with an indexed entry: both are inspected without a borrow.
    fn can_be_deferred(&self) -> bool;
    /// Whether no entry has `Edit::UNWRITTEN`, which a copy turns into `:`.
    fn has_explicit_operators(&self) -> bool;
    fn make_operators_explicit(&mut self);
}

/// A handle: its clones are the same collection.
#[derive(Clone, Default)]
pub(crate) struct Collection<E: Elements>(pub Rc<Contents<E>>);

#[derive(Default)]
pub(crate) struct Contents<E: Elements> {
    /// Mirrors `deferred.is_some()`, which every access checks, without a borrow.
    pub is_deferred: Cell<bool>,
    /// Set on both sides of an assignment's copy. Older releases alias the two instead.
    pub is_assigned: Cell<bool>,
    /// Whether it is a list from the request, or a copy of one.
    pub is_from_request: Cell<bool>,
    /// The elements that come before `own`.
    pub deferred: RefCell<Option<Deferred<E>>>,
    pub own: RefCell<E>,
    /// Caches how many leading elements of `own` are unaliased. Handing one out resets it.
    ///
    /// Appending does not, so `a | b | c` walks each element once.
    pub unaliased: Cell<usize>,
}

impl<E: Elements> Collection<E> {
    #[inline]
    pub fn new(elements: E) -> Self {
        Collection(Rc::new(Contents { own: RefCell::new(elements), ..Contents::default() }))
    }

    pub fn deferring(deferred: Deferred<E>) -> Self {
        let deferred = RefCell::new(Some(deferred));
        Collection(Rc::new(Contents { is_deferred: Cell::new(true), deferred, ..Contents::default() }))
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'_, E> {
        self.expose().borrow()
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'_, E> {
        self.expose().borrow_mut()
    }

    #[inline]
    pub fn len(&self) -> usize {
        let deferred = if self.is_deferred() { self.deferred_len() } else { 0 };
        deferred + self.0.own.borrow().as_slice().len()
    }

    pub fn is_empty(&self) -> bool {
        self.encoded().map_or_else(|| self.len() == 0, |encoded| encoded.is_empty())
    }

    /// Returns the position that `search` finds. It is called on the deferred elements, then on `own`.
    #[inline]
    pub fn position(&self, search: impl Fn(&E) -> Option<usize>) -> Option<usize> {
        if self.is_deferred() { self.deferred_position(&search) } else { search(&self.0.own.borrow()) }
    }

    #[inline]
    pub fn element_at(&self, mut position: usize) -> RefMut<'_, E::Element> {
        if self.is_deferred() {
            match self.deferred_element_at(position) {
                Ok(element) => return element,
                Err(among_own) => position = among_own,
            }
        }
        self.0.unaliased.update(|count| count.min(position));
        RefMut::map(self.0.own.borrow_mut(), |elements| &mut elements.as_mut_slice()[position])
    }

    /// Borrows the tail for appending. The caller must not change existing elements.
    #[inline]
    pub fn tail_mut(&self) -> RefMut<'_, E> {
        if self.is_undecoded() {
            self.materialize();
        }
        self.0.own.borrow_mut()
    }

    /// The elements, moved out if nothing else holds the collection.
    pub fn into_elements(self) -> E {
        if self.is_shared() { self.borrow().clone() } else { self.materialized().take() }
    }

    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }

    #[inline]
    pub fn is_deferred(&self) -> bool {
        self.0.is_deferred.get()
    }

    /// Whether the elements could be shared with a lazy copy as they are.
    #[inline]
    pub fn is_plain(&self) -> bool {
        let own = self.0.own.borrow();
        own.can_be_deferred() && own.has_explicit_operators()
    }

    #[inline]
    pub fn is_undecoded(&self) -> bool {
        self.is_deferred() && matches!(*self.0.deferred.borrow(), Some(Deferred::Encoded(_)))
    }

    /// Moves every deferred element into `own`.
    #[inline]
    pub fn materialized(&self) -> &RefCell<E> {
        if self.is_deferred() {
            self.materialize();
        }
        &self.0.own
    }

    #[inline]
    fn expose(&self) -> &RefCell<E> {
        let elements = self.materialized();
        self.0.unaliased.set(0);
        elements
    }
}
