//! Copies: the deep one that an assignment makes, and the shallow one that `+` makes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use kcl_diagnostic::Result;

use crate::collection::{Collection, Parts};
use crate::deferred::{Deferred, Draft};
use crate::seal::Seal;
use crate::{Depth, Value};

/// Fewer parts than this are copied at once, which costs less than putting it off.
const FEWEST_DEFERRED: usize = 8;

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

    /// As `detached`, and each cell that is copied remembers that an assignment did it, as does its copy.
    #[inline]
    pub fn assigned(mut self) -> Result<Value> {
        self.detach(Depth::TOP, Purpose::Assignment)?;
        Ok(self)
    }

    /// Whether `assigned` copied this list or dict, or made it. True may be wrong.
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

    /// As `detach`, for a second handle to a private value. That cannot hold itself, so this cannot fail.
    pub(crate) fn detach_private(&mut self, purpose: Purpose) {
        match self {
            Value::List(list) => list.0.detach_private(purpose),
            Value::Dict(dict) => dict.0.detach_private(purpose),
            _ => {}
        }
    }

    /// Whether it could stand for its own deep copy, and so shares no cell with another. False may be wrong.
    pub(crate) fn is_private(&self) -> bool {
        self.is_private_at(Depth::TOP)
    }

    fn is_private_at(&self, depth: Depth) -> bool {
        match self {
            Value::List(list) => depth.deeper().is_ok_and(|depth| list.0.is_private(depth)),
            Value::Dict(dict) => depth.deeper().is_ok_and(|depth| dict.0.is_private(depth)),
            _ => true,
        }
    }
}

impl<P: Parts> Collection<P> {
    /// This collection if nothing else holds it, or else a shallow copy.
    pub fn unshared(self) -> Self {
        if !self.is_shared() {
            return self;
        }
        if let Some(halves) = self.halves() {
            return halves.unshared().into();
        }
        let Some((parts, seal)) = self.give_up_parts() else { return Collection::new(self.into_parts()) };
        let hidden = Collection::new(parts);
        hidden.0.seal.set(seal);
        self.defer(Deferred::Shallow(hidden))
    }

    fn detach(&mut self, depth: Depth, purpose: Purpose) -> Result<()> {
        if self.is_shared() {
            let copy = || self.copy(&|part| part.is_private_at(depth), purpose);
            *self = self.passing_flags_to(self.halves().map_or_else(copy, Self::from), purpose);
        }
        if self.is_deferred() {
            self.detach_deferred(depth, purpose)?;
        }
        let mut own = self.0.own.borrow_mut();
        own.make_as_copied();
        let own = own.as_mut_slice();
        self.0
            .seal
            .get()
            .doubtful(own.len())
            .try_for_each(|at| P::value_of(&mut own[at]).detach(depth, purpose))?;
        self.0.seal.update(|seal| seal.private_up_to(own.len()));
        Ok(())
    }

    #[inline(never)]
    fn detach_deferred(&self, depth: Depth, purpose: Purpose) -> Result<()> {
        match &mut *self.0.deferred.borrow_mut() {
            Some(Deferred::Shallow(hidden)) => hidden.detach(depth, purpose),
            Some(Deferred::Deep(draft)) => {
                draft.changed.values_mut().try_for_each(|part| P::value_of(part).detach(depth, purpose))
            }
            Some(Deferred::Halves(halves)) => {
                halves.both().into_iter().try_for_each(|half| half.detach(depth, purpose))
            }
            Some(Deferred::Encoded(_)) | None => Ok(()),
        }
    }

    fn detach_private(&mut self, purpose: Purpose) {
        // This may be the original's own draft, which has to remember what the frozen part did.
        let purpose = if self.0.is_assigned.get() { Purpose::Assignment } else { purpose };
        *self = self.passing_flags_to(self.copy(&|_| true, purpose), purpose);
        let mut own = self.0.own.borrow_mut();
        own.as_mut_slice().iter_mut().for_each(|part| P::value_of(part).detach_private(purpose));
        self.0.seal.update(|seal| seal.private_up_to(own.as_slice().len()));
    }

    #[inline]
    fn passing_flags_to(&self, copy: Self, purpose: Purpose) -> Self {
        copy.0.is_from_request.set(self.0.is_from_request.get());
        if purpose == Purpose::Assignment {
            self.0.is_assigned.set(true);
            copy.0.is_assigned.set(true);
        }
        copy
    }

    /// A copy whose own parts, and whose draft's changed ones, still have to be detached.
    #[inline]
    fn copy(&self, is_private: &dyn Fn(&Value) -> bool, purpose: Purpose) -> Self {
        if self.is_deferred()
            && let Some(encoded) = self.encoded()
        {
            return Collection::deferring(Deferred::Encoded(encoded));
        }
        match self.give_up_parts() {
            Some((parts, seal)) => self.freeze(parts, seal, is_private, purpose),
            None => Collection::new(self.borrow().clone()),
        }
    }

    /// Makes this collection a draft of the parts that it gave up, and gives another.
    #[inline(never)]
    fn freeze(
        &self,
        mut parts: P,
        seal: Seal,
        is_private: &dyn Fn(&Value) -> bool,
        purpose: Purpose,
    ) -> Self {
        // A part that something else holds can still change, and only the original may see that.
        let mut changed = BTreeMap::new();
        let length = parts.as_slice().len();
        for position in seal.doubtful(length) {
            let part = &mut parts.as_mut_slice()[position];
            if !is_private(P::value(part)) {
                changed.insert(position, part.clone());
                *P::value_of(part) = Value::Undefined;
            }
        }
        let frozen = Rc::new((parts, seal.private_up_to(length)));
        self.defer(Deferred::Deep(Box::new(Draft { frozen, changed, purpose })))
    }

    /// The leading parts that a copy can share. None if it is better made at once, or if they are being looked at.
    #[inline]
    fn give_up_parts(&self) -> Option<(P, Seal)> {
        let mut own = self.whole().try_borrow_mut().ok()?;
        let count = own.first_unlike_copy().unwrap_or(own.as_slice().len());
        (count >= FEWEST_DEFERRED && own.can_be_deferred()).then(|| {
            let rest = own.split_off(count);
            (std::mem::replace(&mut *own, rest), self.0.seal.take().broken_at(count))
        })
    }

    /// Seals what it finds to be so.
    fn is_private(&self, depth: Depth) -> bool {
        if self.is_shared() || self.0.own.borrow().first_unlike_copy().is_some() {
            return false;
        }
        let is_private = |part: &P::Part| P::value(part).is_private_at(depth);
        let is_deferred_private = match &mut *self.0.deferred.borrow_mut() {
            Some(Deferred::Shallow(hidden)) => hidden.is_private(depth),
            Some(Deferred::Deep(draft)) => draft.changed.values().all(is_private),
            Some(Deferred::Halves(halves)) => halves.both().iter().all(|half| half.is_private(depth)),
            Some(Deferred::Encoded(_)) | None => true,
        };
        let (own, seal) = (self.0.own.borrow(), self.0.seal.get());
        let own = own.as_slice();
        let first_shared = seal.doubtful(own.len()).find(|&position| !is_private(&own[position]));
        self.0.seal.set(seal.private_up_to(first_shared.unwrap_or(own.len())));
        is_deferred_private && first_shared.is_none()
    }
}
