//! What a list or a dict remembers of its leading parts, so that they need not be walked again.

/// Each fact is of parts that only their owner can change, and the owner breaks the seal to hand one
/// out. Adding to the end does not, so a chain of `a | b | c` walks each part once.
#[derive(Clone, Copy)]
pub(crate) struct Seal {
    /// How many share no cell, at any depth, with any other value, leaving aside those that are `lent`.
    private: usize,
    /// In order. They spare a statement that reads an early part the walk through all later ones.
    lent: [usize; 2],
    /// How many fit `part_type`.
    fitting: usize,
    /// The address of a type.
    part_type: usize,
}

const NONE_LENT: [usize; 2] = [usize::MAX; 2];

impl Default for Seal {
    #[inline]
    fn default() -> Seal {
        Seal { private: 0, lent: NONE_LENT, fitting: 0, part_type: 0 }
    }
}

impl Seal {
    /// The positions of the parts that may not be private, in order.
    #[inline]
    pub fn doubtful(self, length: usize) -> impl Iterator<Item = usize> {
        self.lent.into_iter().take_while(move |&lent| lent < self.private).chain(self.private..length)
    }

    #[inline]
    pub fn private_up_to(self, position: usize) -> Seal {
        Seal { private: position, lent: NONE_LENT, ..self }
    }

    #[inline]
    pub fn fitting(self, part_type: usize) -> usize {
        if self.part_type == part_type { self.fitting } else { 0 }
    }

    #[inline]
    pub fn fitted(self, fitting: usize, part_type: usize) -> Seal {
        Seal { fitting, part_type, ..self }
    }

    #[inline]
    pub fn fitting_up_to(self, position: usize) -> Seal {
        Seal { fitting: self.fitting.min(position), ..self }
    }

    /// Says nothing of this part or any later one.
    #[inline]
    pub fn broken_at(self, position: usize) -> Seal {
        Seal { private: self.private.min(position), ..self.fitting_up_to(position) }
    }

    /// Says nothing of this part, and keeps what it can of the rest.
    #[inline]
    pub fn lending(self, position: usize) -> Seal {
        let [first, second] = self.lent;
        if position >= self.private || position == first || position == second {
            return self.fitting_up_to(position);
        }
        let lent = [first.min(position), position.clamp(first, second)];
        Seal { lent, private: self.private.min(second.max(position)), ..self.fitting_up_to(position) }
    }

    /// The seal of `length` parts that have this one, and then some that have `rest`.
    pub fn joined(self, length: usize, rest: Seal) -> Seal {
        let more = if self.private == length { rest.private.min(rest.lent[0]) } else { 0 };
        Seal { private: self.private + more, ..self }
    }
}

#[test]
fn every_lent_part_is_doubtful_and_only_a_third_one_makes_others_so() {
    let doubtful = |lent: &[usize]| {
        let seal = lent.iter().fold(Seal::default().private_up_to(9), |seal, &at| seal.lending(at));
        seal.doubtful(10).collect::<Vec<_>>()
    };
    assert_eq!(doubtful(&[]), [9]);
    assert_eq!(doubtful(&[4, 0, 4, 9]), [0, 4, 9]);
    for order in [[1, 3, 7], [1, 7, 3], [3, 1, 7], [3, 7, 1], [7, 1, 3], [7, 3, 1]] {
        assert_eq!(doubtful(&order), [1, 3, 7, 8, 9]);
    }
}
