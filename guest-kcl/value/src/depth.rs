//! The bound on every walk through a value.

use kcl_diagnostic::{Diagnostic, MAX_NESTING, Result};

/// How far a walk has descended. The bound also ends a walk through a value that holds itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Depth(usize);

impl Depth {
    pub const TOP: Depth = Depth(0);

    /// One list or dict further down.
    #[inline]
    pub fn deeper(self) -> Result<Depth> {
        if self.0 < MAX_NESTING { Ok(Depth(self.0 + 1)) } else { Err(too_deep()) }
    }
}

#[cold]
fn too_deep() -> Diagnostic {
    Diagnostic::limit(format!("a value's nesting depth is over the limit of {MAX_NESTING}"))
}
