//! How a program is to be run.

use std::collections::BTreeMap;

/// `spec.config`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// Each is `name=value`.
    pub arguments: Vec<String>,
    /// Paths of files like `kcl.yaml`.
    pub settings: Vec<String>,
    pub overrides: Vec<String>,
    pub path_selectors: Vec<String>,
    pub vendor: bool,
    /// Programs can see it, but it does nothing: in function-kcl it only rewrites source files.
    pub debug: bool,
    pub switches: Switches,
}

/// The switches of `kcl run`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switches {
    pub sort_keys: bool,
    pub show_hidden: bool,
    pub disable_none: bool,
    pub strict_range_check: bool,
    pub include_schema_type_path: bool,
}

impl std::ops::BitOrAssign for Switches {
    fn bitor_assign(&mut self, other: Self) {
        self.sort_keys |= other.sort_keys;
        self.show_hidden |= other.show_hidden;
        self.disable_none |= other.disable_none;
        self.strict_range_check |= other.strict_range_check;
        self.include_schema_type_path |= other.include_schema_type_path;
    }
}

/// The options of `kcl run`, as text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `-D name=text`: the text is strict JSON, or else a string.
    pub arguments: BTreeMap<String, String>,
    /// `-O`, in order.
    pub overrides: Vec<String>,
    /// `-S`, in order.
    pub selectors: Vec<String>,
    pub switches: Switches,
}

impl Options {
    /// Adds options that are given later: lists grow, and a switch that is on stays on.
    pub fn extend(&mut self, later: Self) {
        self.arguments.extend(later.arguments);
        self.overrides.extend(later.overrides);
        self.selectors.extend(later.selectors);
        self.switches |= later.switches;
    }
}

/// Splits `name=value` at the first `=`. Without a name it is no pair.
pub fn split_pair(text: &str) -> Option<(String, String)> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty())?;
    Some((name.to_owned(), value.to_owned()))
}
