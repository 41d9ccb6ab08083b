//! The readers that take a tenant's bytes outside the sandbox, for the fuzz targets.

use std::cell::Cell;

use fkw_program::Tree;

use crate::archive::Format;
use crate::error::Result;
use crate::meter::{Account, Meter};
use crate::package::{Dialect, Manifest, Place, SettingsFile, parse_dependencies, parse_lock, parse_text};
use crate::remote::check_out;
use crate::{Limits, Settings};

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

/// Reads the bytes as each kind of file that describes a package.
pub fn read_manifests(bytes: &[u8]) -> [Result<()>; 5] {
    let follow_dependencies = |text: &str| {
        parse_dependencies(text)?.iter().try_for_each(|declaration| match &declaration.place {
            Place::Remote(address) => address.reference(&Settings::default()).map(drop),
            Place::Path(_) => Ok(()),
        })
    };
    [
        parse_text(bytes, Manifest::parse).map(drop),
        parse_text(bytes, parse_lock).map(drop),
        parse_text(bytes, follow_dependencies),
        parse_text(bytes, |text| SettingsFile::parse(text, Dialect::Function)).map(drop),
        parse_text(bytes, |text| SettingsFile::parse(text, Dialect::Evaluator)).map(drop),
    ]
}
