//! A long list or dict that has been added to at its front.
//!
//! Only adding to the end is cheap. So what was put in front is kept apart, backwards, until the parts are
//! looked at together. `x = more + x` then costs as much as `more` does.

use crate::collection::{Collection, Parts};
use crate::deferred::Deferred;

/// The program cannot reach either half.
#[derive(Clone)]
pub(crate) struct Halves<P: Parts> {
    pub reversed_front: Collection<P>,
    pub back: Collection<P>,
}

impl<P: Parts> Halves<P> {
    pub fn both(&mut self) -> [&mut Collection<P>; 2] {
        [&mut self.reversed_front, &mut self.back]
    }

    pub fn len(&self) -> usize {
        self.reversed_front.len() + self.back.len()
    }

    pub fn position(&self, search: &dyn Fn(&P) -> Option<usize>) -> Option<usize> {
        let front = self.reversed_front.len();
        let in_front = self.reversed_front.position(search).map(|reversed| front - 1 - reversed);
        in_front.or_else(|| Some(front + self.back.position(search)?))
    }

    /// The half that has a part, and the part's position there.
    pub fn locate(&self, position: usize) -> (&Collection<P>, usize) {
        let front = self.reversed_front.len();
        if position < front {
            (&self.reversed_front, front - 1 - position)
        } else {
            (&self.back, position - front)
        }
    }

    pub fn unshared(self) -> Self {
        Halves { reversed_front: self.reversed_front.unshared(), back: self.back.unshared() }
    }

    pub fn into_parts(self) -> P {
        let mut parts = P::default();
        push_reversed(&mut parts, &self.reversed_front.into_parts());
        parts.append(self.back.into_parts());
        parts
    }
}

impl<P: Parts> Collection<P> {
    /// These parts, and then those of this collection. Both are plain.
    #[inline(never)]
    pub fn preceded_by(self, front: &P) -> Self {
        let halves = self.into_halves().unshared();
        push_reversed(&mut *halves.reversed_front.end(), front);
        halves.into()
    }

    /// Lets go of the collection, so that the halves of a temporary are not shared.
    fn into_halves(self) -> Halves<P> {
        self.halves().unwrap_or_else(|| Halves { reversed_front: Collection::default(), back: self })
    }

    /// Second handles to the halves, if it has halves and they can take in the rest of its parts.
    #[inline]
    pub fn halves(&self) -> Option<Halves<P>> {
        if !self.is_deferred() {
            return None;
        }
        let Some(Deferred::Halves(halves)) = &*self.0.deferred.borrow() else { return None };
        self.is_plain().then(|| {
            self.0.seal.take();
            halves.back.end().append(self.0.own.take());
            Halves::clone(halves)
        })
    }
}

impl<P: Parts> From<Halves<P>> for Collection<P> {
    fn from(halves: Halves<P>) -> Self {
        Collection::deferring(Deferred::Halves(Box::new(halves)))
    }
}

fn push_reversed<P: Parts>(parts: &mut P, more: &P) {
    more.as_slice().iter().rev().for_each(|part| parts.push(part.clone()));
}
