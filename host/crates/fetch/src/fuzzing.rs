//! The readers that take a tenant's bytes outside the sandbox, for the fuzz targets.

use std::cell::Cell;

use fkw_program::Tree;

use crate::archive::Format;
use crate::error::Result;
use crate::meter::{Account, Meter};
use crate::{Limits, git::check_out};

/// Grants everything, and adds it up.
#[derive(Default)]
struct Total(Cell<usize>);

impl Account for Total {
    fn reserve(&self, bytes: usize) -> Result<()> {
        self.0.set(self.0.get().saturating_add(bytes));
        Ok(())
    }

    fn checkpoint(&self) -> Result<()> {
        Ok(())
    }
}

/// Returns the tree, and how many bytes were reserved for it.
fn metered(limits: Limits, read: impl FnOnce(&Meter<'_>) -> Result<Tree>) -> Result<(Tree, usize)> {
    let total = Total::default();
    Ok((read(&Meter::new(limits, &total))?, total.0.get()))
}

/// `suffix` names the format, as `tar.gz` does.
pub fn read_archive(suffix: &str, bytes: &[u8], limits: Limits) -> Result<(Tree, usize)> {
    metered(limits, |meter| Format::named(suffix).expect("a known suffix").unpack(bytes, meter))
}

/// Checks out the pack's only commit.
pub fn read_pack(bytes: &[u8], limits: Limits) -> Result<(Tree, usize)> {
    metered(limits, |meter| check_out(bytes, "", "", meter))
}
