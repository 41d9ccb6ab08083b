//! The parts of a list or a dict that are not decoded, or not copied, until they are looked at.
//!
//! A copy and its original both defer to one set of parts. Whichever looks last takes them without
//! copying, and a value that is dropped never looks. So `x = x + more` costs as much as `more` does.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::Value;
use crate::collection::{Collection, Parts};
use crate::copy::Purpose;
use crate::encoded::Encoded;
use crate::halves::Halves;
use crate::seal::Seal;

#[derive(Clone)]
pub(crate) enum Deferred<P: Parts> {
    /// Bytes from the host. They are all of the parts, so nothing is added until they are decoded.
    Encoded(Rc<Encoded>),
    /// The very parts of a collection that the program cannot reach, and so never changes.
    Shallow(Collection<P>),
    /// Parts that share no cell with those of any other draft, once they are looked at.
    Deep(Box<Draft<P>>),
    /// The parts of two collections, which have not been put together.
    Halves(Box<Halves<P>>),
}

#[derive(Clone)]
pub(crate) struct Draft<P: Parts> {
    /// Every one is private, and the draft stands for a deep copy of it.
    pub frozen: Rc<(P, Seal)>,
    /// What the draft has in the place of some of those.
    pub changed: BTreeMap<usize, P::Part>,
    pub purpose: Purpose,
}

impl<P: Parts> Collection<P> {
    pub fn encoded(&self) -> Option<Rc<Encoded>> {
        match &*self.0.deferred.borrow() {
            Some(Deferred::Encoded(encoded)) => Some(encoded.clone()),
            _ => None,
        }
    }

    /// For a collection that has just given up its leading parts. Gives a shallow copy of what it then is.
    pub fn defer(&self, deferred: Deferred<P>) -> Self {
        let copy = Collection::deferring(deferred.clone());
        copy.0.own.replace(self.0.own.borrow().clone());
        self.0.deferred.replace(Some(deferred));
        self.0.is_deferred.set(true);
        copy
    }

    #[cold]
    #[inline(never)]
    pub fn realise(&self) {
        self.0.is_deferred.set(false);
        let (mut parts, seal) = match self.0.deferred.take() {
            None => return,
            Some(Deferred::Encoded(encoded)) => return self.decode(&encoded),
            Some(Deferred::Shallow(hidden)) if hidden.is_shared() => (hidden.into_parts(), Seal::default()),
            Some(Deferred::Shallow(hidden)) => (hidden.whole().take(), hidden.0.seal.get()),
            Some(Deferred::Deep(draft)) => draft.into_parts(),
            Some(Deferred::Halves(halves)) => (halves.into_parts(), Seal::default()),
        };
        self.0.seal.update(|own| seal.joined(parts.as_slice().len(), own));
        parts.append(self.0.own.take());
        self.0.own.replace(parts);
    }

    fn decode(&self, encoded: &Encoded) {
        let parts = P::decoded(encoded);
        if self.0.is_assigned.get() {
            let flags = parts.as_slice().iter().filter_map(|part| P::value(part).assigned_flag());
            flags.for_each(|flag| flag.set(true));
        }
        self.0.own.replace(parts);
    }

    #[cold]
    #[inline(never)]
    pub fn deferred_len(&self) -> usize {
        match &*self.0.deferred.borrow() {
            Some(Deferred::Shallow(hidden)) => return hidden.len(),
            Some(Deferred::Deep(draft)) => return draft.frozen.0.as_slice().len(),
            Some(Deferred::Halves(halves)) => return halves.len(),
            Some(Deferred::Encoded(_)) | None => {}
        }
        self.realise();
        0
    }

    #[cold]
    #[inline(never)]
    pub fn deferred_position(&self, search: &dyn Fn(&P) -> Option<usize>) -> Option<usize> {
        let skipped = self.deferred_len();
        let among_deferred = match &*self.0.deferred.borrow() {
            Some(Deferred::Shallow(hidden)) => hidden.position(search),
            Some(Deferred::Deep(draft)) => search(&draft.frozen.0),
            Some(Deferred::Halves(halves)) => halves.position(search),
            Some(Deferred::Encoded(_)) | None => None,
        };
        among_deferred.or_else(|| Some(skipped + search(&self.0.own.borrow())?))
    }

    /// The part's value, or else its position among the collection's own.
    #[cold]
    #[inline(never)]
    pub fn deferred_value_at(&self, position: usize) -> Result<Value, usize> {
        if let Some(among_own) = position.checked_sub(self.deferred_len()) {
            return Err(among_own);
        }
        match &mut *self.0.deferred.borrow_mut() {
            Some(Deferred::Shallow(hidden)) => Ok(hidden.value_at(position)),
            Some(Deferred::Deep(draft)) => Ok(draft.value_at(position)),
            Some(Deferred::Halves(halves)) => {
                let (half, position) = halves.locate(position);
                Ok(half.value_at(position))
            }
            Some(Deferred::Encoded(_)) | None => Err(position),
        }
    }

    /// The part, or else its position among the collection's own.
    #[cold]
    #[inline(never)]
    pub fn deferred_part_at(&self, position: usize) -> Result<RefMut<'_, P::Part>, usize> {
        if let Some(among_own) = position.checked_sub(self.deferred_len()) {
            return Err(among_own);
        }
        let drafted = RefMut::filter_map(self.0.deferred.borrow_mut(), |deferred| match deferred {
            Some(Deferred::Deep(draft)) => Some(draft.part_at(position)),
            _ => None,
        })
        .ok();
        if drafted.is_none() {
            self.realise();
        }
        drafted.ok_or(position)
    }
}

impl<P: Parts> Draft<P> {
    fn value_at(&mut self, position: usize) -> Value {
        match P::value(self.changed.get(&position).unwrap_or(&self.frozen.0.as_slice()[position])) {
            Value::List(_) | Value::Dict(_) => P::value(self.part_at(position)).clone(),
            scalar => scalar.clone(),
        }
    }

    fn part_at(&mut self, position: usize) -> &mut P::Part {
        self.changed.entry(position).or_insert_with(|| {
            let mut part = self.frozen.0.as_slice()[position].clone();
            P::value_of(&mut part).detach_private(self.purpose);
            part
        })
    }

    fn into_parts(self) -> (P, Seal) {
        let (mut parts, mut seal) = Rc::try_unwrap(self.frozen).unwrap_or_else(|frozen| {
            let (mut parts, seal) = (*frozen).clone();
            parts.as_mut_slice().iter_mut().for_each(|part| P::value_of(part).detach_private(self.purpose));
            (parts, seal)
        });
        for (position, part) in self.changed {
            seal = if P::value(&part).is_private() {
                seal.fitting_up_to(position)
            } else {
                seal.lending(position)
            };
            parts.as_mut_slice()[position] = part;
        }
        (parts, seal)
    }
}
