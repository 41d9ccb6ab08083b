//! The shared mutable cell that a list and a dict both are.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use kcl_diagnostic::Result;

use crate::Value;
use crate::deferred::Deferred;
use crate::encoded::Encoded;
use crate::seal::Seal;

/// A list's items, or a dict's entries.
pub(crate) trait Parts: Clone + Default {
    type Part: Clone;

    fn decoded(encoded: &Encoded) -> Self;
    fn value_of(part: &mut Self::Part) -> &mut Value;
    fn as_slice(&self) -> &[Self::Part];
    fn as_mut_slice(&mut self) -> &mut [Self::Part];
    fn append(&mut self, more: Self);
    fn is_instance(&self) -> bool;
    /// Whether a copy differs from them in nothing but its cells.
    fn is_as_copied(&self) -> bool;
    fn make_as_copied(&mut self);
}

/// A handle: its clones are the same collection.
#[derive(Clone, Default)]
pub(crate) struct Collection<P: Parts>(pub Rc<Contents<P>>);

#[derive(Default)]
pub(crate) struct Contents<P: Parts> {
    /// Whether `deferred` is there. Every use of a cell asks, so asking is one load.
    pub is_deferred: Cell<bool>,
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
        self.0.seal.update(|seal| seal.broken_at(position));
        RefMut::map(self.0.own.borrow_mut(), |parts| &mut parts.as_mut_slice()[position])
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
        let known = if seal.part_type == part_type { seal.fitting } else { 0 };
        self.0.seal.set(seal.broken_at(known));
        for part in &mut parts[known..] {
            all_fit &= fit(P::value_of(part))?;
        }
        if all_fit {
            self.0.seal.update(|seal| Seal { fitting: parts.len(), part_type, ..seal });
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
