//! What a list or a dict remembers of its leading parts, so that they need not be walked again.

/// Each fact is of parts that only their owner can change, and the owner breaks the seal to hand one
/// out. Adding to the end does not, so a chain of `a | b | c` walks each part once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seal {
    /// How many share no cell, at any depth, with any other value.
    pub private: usize,
    /// How many fit `part_type`.
    pub fitting: usize,
    /// The address of a type.
    pub part_type: usize,
}

impl Seal {
    #[inline]
    pub fn broken_at(self, position: usize) -> Seal {
        Seal { private: self.private.min(position), fitting: self.fitting.min(position), ..self }
    }

    /// The seal of `length` parts that have this one, and then some that have `rest`.
    pub fn joined(self, length: usize, rest: Seal) -> Seal {
        if self.private == length { Seal { private: length + rest.private, ..self } } else { self }
    }
}
