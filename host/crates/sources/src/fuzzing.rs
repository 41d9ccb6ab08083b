//! The readers that take a tenant's bytes outside the sandbox, for the fuzz targets.

use fkw_fetch::{Result, Settings};

use crate::package::{Dialect, Locator, Manifest, SettingsFile, parse_dependencies, parse_lock, parse_text};

/// Reads the bytes as each kind of file that describes a package.
pub fn read_manifests(bytes: &[u8]) -> [Result<()>; 5] {
    let follow_dependencies = |text: &str| {
        parse_dependencies(text)?.iter().try_for_each(|declaration| match &declaration.locator {
            Locator::Remote(address) => address.reference(&Settings::default()).map(drop),
            Locator::Path(_) => Ok(()),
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
