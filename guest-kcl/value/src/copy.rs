//! Copies: the deep one that an assignment makes, and the shallow one that `+` makes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use kcl_diagnostic::Result;

use crate::collection::{Collection, Elements};
use crate::deferred::{Deferred, LazyCopy};
use crate::{Depth, Value};

/// Smaller collections are copied eagerly, which is cheaper than deferring.
const MIN_DEFERRED_LEN: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Assignment,
    Other,
}

impl Value {
    /// The same value, sharing no list or dict with any other.
    ///
    /// A cell that nothing else holds is kept, so a temporary costs at most a walk.
    /// Undecoded bytes never change, so they are shared and not walked.
    #[inline]
    pub fn detached(mut self) -> Result<Value> {
        self.detach(Depth::TOP, Purpose::Other)?;
        Ok(self)
    }

    /// Like `detached`, but sets `is_assigned` on each copied cell and on its copy.
    #[inline]
    pub fn assigned(mut self) -> Result<Value> {
        self.detach(Depth::TOP, Purpose::Assignment)?;
        Ok(self)
    }

    /// Whether this list or dict is either side of a copy by `assigned`. May return a false positive.
    #[inline]
    pub fn is_assigned(&self) -> bool {
        self.assigned_flag().is_some_and(Cell::get)
    }

    #[inline]
    pub(crate) fn assigned_flag(&self) -> Option<&Cell<bool>> {
        match self {
            Value::List(list) => Some(&list.0.0.is_assigned),
            Value::Dict(dict) => Some(&dict.0.0.is_assigned),
            _ => None,
        }
    }

    #[inline(always)]
    fn detach(&mut self, depth: Depth, purpose: Purpose) -> Result<()> {
        match self {
            Value::List(list) => list.0.detach(depth.deeper()?, purpose),
            Value::Dict(dict) => dict.0.detach(depth.deeper()?, purpose),
            _ => Ok(()),
        }
    }

    /// Like `detach`, for a second handle to an unaliased value. Such a value has no cycle, so this cannot fail.
    pub(crate) fn detach_unaliased(&mut self, purpose: Purpose) {
        match self {
            Value::List(list) => list.0.detach_unaliased(purpose),
            Value::Dict(dict) => dict.0.detach_unaliased(purpose),
            _ => {}
        }
    }

    /// Whether the value shares no cell with another. May return a false negative.
    pub(crate) fn is_unaliased(&self) -> bool {
        self.is_unaliased_at(Depth::TOP)
    }

    fn is_unaliased_at(&self, depth: Depth) -> bool {
        match self {
            Value::List(list) => depth.deeper().is_ok_and(|depth| list.0.is_unaliased(depth)),
            Value::Dict(dict) => depth.deeper().is_ok_and(|depth| dict.0.is_unaliased(depth)),
            _ => true,
        }
    }
}

impl<E: Elements> Collection<E> {
    /// This collection if nothing else holds it, or else a shallow copy.
    pub fn unshared(self) -> Self {
        if !self.is_shared() {
            return self;
        }
        let Some((elements, unaliased)) = self.take_for_sharing() else {
            return Collection::new(self.into_elements());
        };
        let base = Collection::new(elements);
        base.0.unaliased.set(unaliased);
        self.defer(Deferred::Shallow(base))
    }

    fn detach(&mut self, depth: Depth, purpose: Purpose) -> Result<()> {
        if self.is_shared() {
            let copy = self.copy(&|element| element.is_unaliased_at(depth), purpose);
            *self = self.copy_flags_to(copy, purpose);
        }
        if self.is_deferred() {
            self.detach_deferred(depth, purpose)?;
        }
        let mut own = self.0.own.borrow_mut();
        own.make_operators_explicit();
        let own = own.as_mut_slice();
        for element in &mut own[self.0.unaliased.get()..] {
            E::value_mut(element).detach(depth, purpose)?;
        }
        self.0.unaliased.set(own.len());
        Ok(())
    }

    #[inline(never)]
    fn detach_deferred(&self, depth: Depth, purpose: Purpose) -> Result<()> {
        match &mut *self.0.deferred.borrow_mut() {
            Some(Deferred::Shallow(base)) => base.detach(depth, purpose),
            Some(Deferred::Deep(lazy)) => {
                lazy.changed.values_mut().try_for_each(|element| E::value_mut(element).detach(depth, purpose))
            }
            Some(Deferred::Encoded(_)) | None => Ok(()),
        }
    }

    fn detach_unaliased(&mut self, purpose: Purpose) {
        // The copy may take the original's place, so it keeps the original's flag.
        let purpose = if self.0.is_assigned.get() { Purpose::Assignment } else { purpose };
        *self = self.copy_flags_to(self.copy(&|_| true, purpose), purpose);
        let mut own = self.0.own.borrow_mut();
        own.as_mut_slice().iter_mut().for_each(|element| E::value_mut(element).detach_unaliased(purpose));
        self.0.unaliased.set(own.as_slice().len());
    }

    #[inline]
    fn copy_flags_to(&self, copy: Self, purpose: Purpose) -> Self {
        copy.0.is_from_request.set(self.0.is_from_request.get());
        if purpose == Purpose::Assignment {
            self.0.is_assigned.set(true);
            copy.0.is_assigned.set(true);
        }
        copy
    }

    /// Copies one level. The caller still has to detach `own` and `LazyCopy::changed`.
    #[inline]
    fn copy(&self, is_unaliased: &dyn Fn(&Value) -> bool, purpose: Purpose) -> Self {
        if self.is_deferred()
            && let Some(encoded) = self.encoded()
        {
            return Collection::deferring(Deferred::Encoded(encoded));
        }
        match self.take_for_sharing() {
            Some((elements, unaliased)) => self.freeze(elements, unaliased, is_unaliased, purpose),
            None => Collection::new(self.borrow().clone()),
        }
    }

    /// Turns this collection into a lazy copy of `elements`, and returns a second one.
    #[inline(never)]
    fn freeze(
        &self,
        mut elements: E,
        unaliased: usize,
        is_unaliased: &dyn Fn(&Value) -> bool,
        purpose: Purpose,
    ) -> Self {
        // An element that something else holds can still change, and only the original may see that.
        let mut changed = BTreeMap::new();
        for (position, element) in elements.as_mut_slice().iter_mut().enumerate().skip(unaliased) {
            if !is_unaliased(E::value(element)) {
                changed.insert(position, element.clone());
                *E::value_mut(element) = Value::Undefined;
            }
        }
        let frozen = Rc::new(elements);
        self.defer(Deferred::Deep(Box::new(LazyCopy { frozen, changed, purpose })))
    }

    /// Takes the elements for a copy to share, with the count of unaliased ones.
    ///
    /// Returns None if the copy is better made at once, or if the elements are borrowed.
    #[inline]
    fn take_for_sharing(&self) -> Option<(E, usize)> {
        let mut own = self.materialized().try_borrow_mut().ok()?;
        (own.as_slice().len() >= MIN_DEFERRED_LEN && own.can_be_deferred() && own.has_explicit_operators())
            .then(|| (std::mem::take(&mut *own), self.0.unaliased.take()))
    }

    /// Updates the cached count as it goes.
    fn is_unaliased(&self, depth: Depth) -> bool {
        if self.is_shared() || !self.0.own.borrow().has_explicit_operators() {
            return false;
        }
        let is_unaliased = |element: &E::Element| E::value(element).is_unaliased_at(depth);
        let is_deferred_unaliased = match &mut *self.0.deferred.borrow_mut() {
            Some(Deferred::Shallow(base)) => base.is_unaliased(depth),
            Some(Deferred::Deep(lazy)) => lazy.changed.values().all(is_unaliased),
            Some(Deferred::Encoded(_)) | None => true,
        };
        let own = self.0.own.borrow();
        let own = own.as_slice();
        let first_shared =
            (self.0.unaliased.get()..own.len()).find(|&position| !is_unaliased(&own[position]));
        self.0.unaliased.set(first_shared.unwrap_or(own.len()));
        is_deferred_unaliased && first_shared.is_none()
    }
}
