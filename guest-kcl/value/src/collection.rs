//! The shared mutable cell that a list and a dict both are.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use kcl_diagnostic::Result;

use crate::Value;
use crate::deferred::Deferred;
use crate::encoded::Encoded;
use crate::seal::Seal;

/// With fewer parts than this, going through them all costs less than sparing some of them does.
pub(crate) const LONG: usize = 64;

/// A list's items, or a dict's entries.
pub(crate) trait Parts: Clone + Default {
    type Part: Clone;

    fn decoded(encoded: &Encoded) -> Self;
    fn value(part: &Self::Part) -> &Value;
    fn value_of(part: &mut Self::Part) -> &mut Value;
    fn as_slice(&self) -> &[Self::Part];
    fn as_mut_slice(&mut self) -> &mut [Self::Part];
    fn push(&mut self, part: Self::Part);
    fn append(&mut self, more: Self);
    fn split_off(&mut self, position: usize) -> Self;
    /// False for those that have something to tell without being looked at.
    fn can_be_deferred(&self) -> bool;
    /// Before this position a copy differs from them in nothing but its cells. None if that holds for all.
    fn first_unlike_copy(&self) -> Option<usize>;
    fn make_as_copied(&mut self);
}

/// A handle: its clones are the same collection.
#[derive(Clone, Default)]
pub(crate) struct Collection<P: Parts>(pub Rc<Contents<P>>);

#[derive(Default)]
pub(crate) struct Contents<P: Parts> {
    /// Whether `deferred` is there. Every use of a cell asks, so asking is one load.
    pub is_deferred: Cell<bool>,
    /// Whether an assignment copied it or made it. Some releases share the two instead.
    pub is_assigned: Cell<bool>,
    /// Whether it is a list from the request, or a copy of one.
    pub is_from_request: Cell<bool>,
    /// The parts that come before `own`.
    pub deferred: RefCell<Option<Deferred<P>>>,
    pub own: RefCell<P>,
    /// Of `own`.
    pub seal: Cell<Seal>,
}

impl<P: Parts> Collection<P> {
    #[inline]
    pub fn new(parts: P) -> Self {
        Collection(Rc::new(Contents { own: RefCell::new(parts), ..Contents::default() }))
    }

    pub fn deferring(deferred: Deferred<P>) -> Self {
        let deferred = RefCell::new(Some(deferred));
        Collection(Rc::new(Contents { is_deferred: Cell::new(true), deferred, ..Contents::default() }))
    }

    #[inline]
    pub fn borrow(&self) -> Ref<'_, P> {
        self.handed_out().borrow()
    }

    #[inline]
    pub fn borrow_mut(&self) -> RefMut<'_, P> {
        self.handed_out().borrow_mut()
    }

    #[inline]
    pub fn len(&self) -> usize {
        let deferred = if self.is_deferred() { self.deferred_len() } else { 0 };
        deferred + self.0.own.borrow().as_slice().len()
    }

    pub fn is_empty(&self) -> bool {
        self.encoded().map_or_else(|| self.len() == 0, |encoded| encoded.is_empty())
    }

    /// The position that `search` gives, which may be asked about the parts a run at a time.
    #[inline]
    pub fn position(&self, search: impl Fn(&P) -> Option<usize>) -> Option<usize> {
        if self.is_deferred() { self.deferred_position(&search) } else { search(&self.0.own.borrow()) }
    }

    #[inline]
    pub fn part_at(&self, mut position: usize) -> RefMut<'_, P::Part> {
        if self.is_deferred() {
            match self.deferred_part_at(position) {
                Ok(part) => return part,
                Err(among_own) => position = among_own,
            }
        }
        self.0.seal.update(|seal| seal.lending(position));
        RefMut::map(self.0.own.borrow_mut(), |parts| &mut parts.as_mut_slice()[position])
    }

    /// The value at the position that `search` gives.
    #[inline(always)]
    pub fn find(&self, search: impl Fn(&P) -> Option<usize>) -> Option<Value> {
        if self.is_deferred() || self.0.own.borrow().as_slice().len() >= LONG {
            return self.find_sparingly(&search);
        }
        let parts = self.borrow();
        search(&parts).map(|position| P::value(&parts.as_slice()[position]).clone())
    }

    #[inline(never)]
    fn find_sparingly(&self, search: &dyn Fn(&P) -> Option<usize>) -> Option<Value> {
        if self.len() < LONG {
            self.whole();
        }
        self.position(search).map(|position| self.value_at(position))
    }

    /// Copies no other part, and leaves the others sealed.
    pub fn value_at(&self, mut position: usize) -> Value {
        if self.is_deferred() {
            match self.deferred_value_at(position) {
                Ok(value) => return value,
                Err(among_own) => position = among_own,
            }
        }
        let value = P::value(&self.0.own.borrow().as_slice()[position]).clone();
        if value.is_collection() {
            self.0.seal.update(|seal| seal.lending(position));
        }
        value
    }

    /// The last of the parts, to add to. Those that are there have to stay as they are.
    #[inline]
    pub fn end(&self) -> RefMut<'_, P> {
        if self.is_undecoded() {
            self.realise();
        }
        self.0.own.borrow_mut()
    }

    /// The parts, moved out if nothing else holds the collection.
    pub fn into_parts(self) -> P {
        if self.is_shared() { self.borrow().clone() } else { self.whole().take() }
    }

    #[inline]
    pub fn fit_parts(
        &self,
        part_type: usize,
        mut fit: impl FnMut(&mut Value) -> Result<bool>,
    ) -> Result<bool> {
        let (mut parts, seal) = (self.whole().borrow_mut(), self.0.seal.get());
        let (parts, mut all_fit) = (parts.as_mut_slice(), true);
        let known = seal.fitting(part_type);
        self.0.seal.set(seal.broken_at(known));
        for part in &mut parts[known..] {
            all_fit &= fit(P::value_of(part))?;
        }
        if all_fit {
            self.0.seal.update(|seal| seal.fitted(parts.len(), part_type));
        }
        Ok(all_fit)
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

    /// Whether all of its parts could be deferred as they are. Those that are deferred always could.
    #[inline]
    pub fn is_plain(&self) -> bool {
        let own = self.0.own.borrow();
        own.can_be_deferred() && own.first_unlike_copy().is_none()
    }

    #[inline]
    pub fn is_undecoded(&self) -> bool {
        self.is_deferred() && matches!(*self.0.deferred.borrow(), Some(Deferred::Encoded(_)))
    }

    /// Makes every part the collection's own.
    #[inline]
    pub fn whole(&self) -> &RefCell<P> {
        if self.is_deferred() {
            self.realise();
        }
        &self.0.own
    }

    #[inline]
    fn handed_out(&self) -> &RefCell<P> {
        let parts = self.whole();
        self.0.seal.update(|seal| seal.broken_at(0));
        parts
    }
}
