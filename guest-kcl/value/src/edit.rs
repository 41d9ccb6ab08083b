//! What an entry does to an earlier one of the same key when two dicts merge.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `:`
    Merge,
    /// `=`
    Replace,
    /// `+=`
    Append,
}

/// An entry's operator, and the item that it addresses if the key was written `key[index]`.
///
/// Every entry of every dict has one, so it is packed: from the top, the index, two flags, and the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit(i32);

const OPERATOR: i32 = 0b011;
const HAS_INDEX: i32 = 0b100;
/// Set where some release has another operator.
const DIFFERS: i32 = 0b1000;
const INDEX_SHIFT: u32 = 4;
/// No list that fits in the sandbox's memory has an item this far from either end.
const MAX_INDEX: i32 = i32::MAX >> INDEX_SHIFT;

impl Edit {
    pub const MERGE: Edit = Edit(Operator::Merge as i32);
    pub const REPLACE: Edit = Edit(Operator::Replace as i32);
    /// The operator of a null from outside the program: `=`, but `:` in older releases.
    pub const DECODED_NULL: Edit = Edit(Operator::Replace as i32 | DIFFERS);
    /// The operator of a key that no config wrote. It acts as `:` but keeps an earlier entry's operator. A copy has
    /// `COPIED` instead.
    pub const UNWRITTEN: Edit = Edit(OPERATOR);
    /// What `UNWRITTEN` becomes in a copy: a plain `:`.
    pub const COPIED: Edit = Edit(Operator::Merge as i32 | DIFFERS);

    #[inline]
    pub fn new(operator: Operator, index: Option<i32>) -> Edit {
        let packed = |index: i32| index.clamp(-MAX_INDEX, MAX_INDEX) << INDEX_SHIFT | HAS_INDEX;
        Edit(index.map_or(0, packed) | operator as i32)
    }

    #[inline]
    pub fn operator(self) -> Operator {
        match self.0 & OPERATOR {
            1 => Operator::Replace,
            2 => Operator::Append,
            _ => Operator::Merge,
        }
    }

    #[inline]
    pub fn index(self) -> Option<i32> {
        (self.0 & HAS_INDEX != 0).then_some(self.0 >> INDEX_SHIFT)
    }

    /// Returns the edit that replaces `earlier`. The earlier index stays unless this edit has one.
    #[inline]
    pub fn after(self, earlier: Edit) -> Edit {
        match self {
            Edit::UNWRITTEN => earlier,
            _ if self.index().is_some() => self,
            _ => Edit(earlier.0 & !(OPERATOR | DIFFERS) | self.0),
        }
    }
}

#[test]
fn an_edit_gives_back_what_it_was_made_of() {
    for operator in [Operator::Merge, Operator::Replace, Operator::Append] {
        for index in [None, Some(0), Some(-1), Some(MAX_INDEX), Some(-MAX_INDEX)] {
            let edit = Edit::new(operator, index);
            assert_eq!((edit.operator(), edit.index()), (operator, index));
            let earlier = Edit::new(Operator::Append, Some(-7));
            assert_eq!(edit.after(earlier), Edit::new(operator, index.or(Some(-7))));
        }
    }
    assert_eq!(Edit::new(Operator::Merge, Some(i32::MAX)).index(), Some(MAX_INDEX));
}
