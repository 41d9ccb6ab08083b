//! What a list or a dict remembers of its last deep copy, so that the next need not walk it again.

use std::cell::Cell;

use kcl_diagnostic::Result;

/// How many leading items share no cell, at any depth, with any other value.
///
/// Such an item can be reached only through its owner, which breaks the seal to hand it out. Adding
/// to the end does not, so a chain of `a | b | c` walks each part once.
#[derive(Default)]
pub(crate) struct Seal(Cell<usize>);

impl Seal {
    #[inline]
    pub fn break_at(&self, position: usize) {
        self.0.update(|length| length.min(position));
    }

    pub fn extend_over<T>(&self, items: &mut [T], detach: impl FnMut(&mut T) -> Result<()>) -> Result<()> {
        items.iter_mut().skip(self.0.get()).try_for_each(detach)?;
        self.0.set(items.len());
        Ok(())
    }
}
