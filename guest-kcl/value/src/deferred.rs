//! Lazy decoding and lazy copying of a list's or a dict's elements.
//!
//! A copy and its original share one set of elements. The last to access them takes them without copying, and a
//! dropped value never does. So `x = x + more` is O(len(more)).

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::collection::{Collection, Elements};
use crate::copy::Purpose;
use crate::encoded::Encoded;

#[derive(Clone)]
pub(crate) enum Deferred<E: Elements> {
    /// Bytes from the host. They are all of the elements, so nothing is added until they are decoded.
    Encoded(Rc<Encoded>),
    /// A shallow copy of a collection that the program cannot reach, and so cannot change.
    Shallow(Collection<E>),
    /// A deep copy, made element by element on access.
    Deep(Box<LazyCopy<E>>),
}

#[derive(Clone)]
pub(crate) struct LazyCopy<E: Elements> {
    /// Shared with the other copies and never changed. Every element is unaliased.
    pub frozen: Rc<E>,
    /// This copy's replacements for frozen elements, by position.
    pub changed: BTreeMap<usize, E::Element>,
    pub purpose: Purpose,
}

impl<E: Elements> Collection<E> {
    pub fn encoded(&self) -> Option<Rc<Encoded>> {
        match &*self.0.deferred.borrow() {
            Some(Deferred::Encoded(encoded)) => Some(encoded.clone()),
            _ => None,
        }
    }

    /// Makes this emptied collection defer to `deferred`, and returns a second one that does too.
    pub fn defer(&self, deferred: Deferred<E>) -> Self {
        let copy = Collection::deferring(deferred.clone());
        self.0.deferred.replace(Some(deferred));
        self.0.is_deferred.set(true);
        copy
    }

    #[cold]
    #[inline(never)]
    pub fn materialize(&self) {
        self.0.is_deferred.set(false);
        let (mut elements, unaliased) = match self.0.deferred.take() {
            None => return,
            Some(Deferred::Encoded(encoded)) => return self.decode(&encoded),
            Some(Deferred::Shallow(base)) if base.is_shared() => (base.into_elements(), 0),
            Some(Deferred::Shallow(base)) => (base.materialized().take(), base.0.unaliased.get()),
            Some(Deferred::Deep(lazy)) => lazy.into_elements(),
        };
        self.0
            .unaliased
            .update(|own| if unaliased == elements.as_slice().len() { unaliased + own } else { unaliased });
        elements.append(self.0.own.take());
        self.0.own.replace(elements);
    }

    fn decode(&self, encoded: &Encoded) {
        let elements = E::decoded(encoded);
        if self.0.is_assigned.get() {
            let flags = elements.as_slice().iter().filter_map(|element| E::value(element).assigned_flag());
            flags.for_each(|flag| flag.set(true));
        }
        self.0.own.replace(elements);
    }

    #[cold]
    #[inline(never)]
    pub fn deferred_len(&self) -> usize {
        match &*self.0.deferred.borrow() {
            Some(Deferred::Shallow(base)) => return base.len(),
            Some(Deferred::Deep(lazy)) => return lazy.frozen.as_slice().len(),
            Some(Deferred::Encoded(_)) | None => {}
        }
        self.materialize();
        0
    }

    #[cold]
    #[inline(never)]
    pub fn deferred_position(&self, search: &dyn Fn(&E) -> Option<usize>) -> Option<usize> {
        let skipped = self.deferred_len();
        let among_deferred = match &*self.0.deferred.borrow() {
            Some(Deferred::Shallow(base)) => base.position(search),
            Some(Deferred::Deep(lazy)) => search(&lazy.frozen),
            Some(Deferred::Encoded(_)) | None => None,
        };
        among_deferred.or_else(|| Some(skipped + search(&self.0.own.borrow())?))
    }

    /// Returns a deferred element, or else `Err` with its position in `own`.
    #[cold]
    #[inline(never)]
    pub fn deferred_element_at(&self, position: usize) -> Result<RefMut<'_, E::Element>, usize> {
        if let Some(among_own) = position.checked_sub(self.deferred_len()) {
            return Err(among_own);
        }
        let copied = RefMut::filter_map(self.0.deferred.borrow_mut(), |deferred| match deferred {
            Some(Deferred::Deep(lazy)) => Some(lazy.element_at(position)),
            _ => None,
        })
        .ok();
        if copied.is_none() {
            self.materialize();
        }
        copied.ok_or(position)
    }
}

impl<E: Elements> LazyCopy<E> {
    fn element_at(&mut self, position: usize) -> &mut E::Element {
        self.changed.entry(position).or_insert_with(|| {
            let mut element = self.frozen.as_slice()[position].clone();
            E::value_mut(&mut element).detach_unaliased(self.purpose);
            element
        })
    }

    /// Returns the elements, and how many leading ones are unaliased.
    fn into_elements(self) -> (E, usize) {
        let mut elements = Rc::try_unwrap(self.frozen).unwrap_or_else(|frozen| {
            let mut elements = E::clone(&frozen);
            elements
                .as_mut_slice()
                .iter_mut()
                .for_each(|element| E::value_mut(element).detach_unaliased(self.purpose));
            elements
        });
        let mut unaliased = elements.as_slice().len();
        for (position, element) in self.changed {
            if !E::value(&element).is_unaliased() {
                unaliased = unaliased.min(position);
            }
            elements.as_mut_slice()[position] = element;
        }
        (elements, unaliased)
    }
}
