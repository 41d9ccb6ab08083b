//! The files that describe a package: `kcl.mod`, its lock, and settings files such as `kcl.yaml`.

mod declaration;
mod manifest;
mod option_text;
mod settings_file;
mod yaml;

pub(crate) use declaration::{Address, Declaration, Locator};
pub(crate) use manifest::{Manifest, parse_dependencies, parse_lock};
pub(crate) use option_text::Dialect;
pub(crate) use settings_file::SettingsFile;

use fkw_fetch::{Error, ErrorKind, Result, decode_text, line_at};
use fkw_program::Size;

pub(crate) const LOCK: &str = "kcl.mod.lock";
pub(crate) const DEFAULT_SETTINGS: &str = "kcl.yaml";

/// The host parses these for tenants, outside the sandbox, and their parsers have no checkpoints.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Toml,
    Yaml,
}

impl Syntax {
    pub fn check_length(self, length: usize) -> Result<()> {
        let max_length = if self == Self::Toml { 64 << 10 } else { 256 << 10 };
        if length > max_length {
            return Err(Error::limit(format!("it is larger than {}", Size(max_length))));
        }
        Ok(())
    }

    /// How many times its length a text can take while it is parsed. In TOML each `.a` makes a table.
    pub fn growth(self) -> usize {
        if self == Self::Toml { 640 } else { 200 }
    }
}

/// Parses a file. Text pasted from a web page can hold a space that no editor shows and no parser names.
pub(crate) fn parse_text<T>(bytes: &[u8], parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let text = decode_text(bytes)?;
    parse(&text).map_err(|error| match text.find('\u{a0}').filter(|_| error.kind() == ErrorKind::Invalid) {
        Some(at) => Error::invalid(format!("{error} (line {} has a non-breaking space)", line_at(&text, at))),
        None => error,
    })
}
