//! A rule that a call breaks.

use std::fmt;

/// A call can break one rule ten thousand times. This many are reported.
const MAX_VIOLATIONS: usize = 8;
/// Of one name that a tenant chose.
const MAX_QUOTED_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The entry's name. None if no entry matches.
    pub entry: Option<String>,
    /// The rule's key in the policy, such as `compose.allow`. It is also a metric's label.
    pub rule: &'static str,
    /// The thing refused.
    pub what: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.entry {
            Some(entry) => write!(formatter, "refused by policy entry {entry:?}, rule {}", self.rule)?,
            None => write!(formatter, "refused by policy, rule {}", self.rule)?,
        }
        write!(formatter, ": {}", self.what)
    }
}

/// The first violations of one entry.
pub(crate) struct Findings<'a> {
    entry: &'a str,
    pub violations: Vec<Violation>,
}

impl<'a> Findings<'a> {
    pub fn new(entry: &'a str) -> Self {
        Self { entry, violations: Vec::new() }
    }

    pub fn add(&mut self, rule: &'static str, what: fmt::Arguments<'_>) {
        if self.violations.len() < MAX_VIOLATIONS {
            self.violations.push(Violation {
                entry: Some(self.entry.to_owned()),
                rule,
                what: what.to_string(),
            });
        }
    }
}

/// The start of a name that may be of any length.
pub(crate) fn cut(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_QUOTED_BYTES)]
}
