//! Finds the directory that a source's `//DIR` names.

use fkw_program::path;
use glob::Pattern;

use crate::error::{Error, Result};
use crate::meter::Meter;

/// A name, or a pattern for one.
pub(crate) struct Segment<'a> {
    pub text: &'a str,
    pattern: Option<Pattern>,
}

impl Segment<'_> {
    pub fn matches(&self, name: &str) -> bool {
        name == self.text || self.pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
    }
}

/// The one directory beneath `top` that `pattern` matches. `find` returns a directory's matching directories.
pub(crate) fn descend<D>(
    top: D,
    pattern: &str,
    meter: &Meter<'_>,
    mut find: impl FnMut(&D, &Segment<'_>) -> Result<Vec<D>>,
) -> Result<D> {
    let mut matches = vec![top];
    for text in path::segments(pattern) {
        let segment = Segment { text, pattern: Pattern::new(text).ok() };
        for directory in std::mem::take(&mut matches) {
            meter.checkpoint()?;
            matches.extend(find(&directory, &segment)?);
        }
    }
    match <[D; 1]>::try_from(matches) {
        Ok([only]) => Ok(only),
        Err(matches) if matches.is_empty() => Err(Error::not_found(format!("it has no directory {pattern}"))),
        Err(matches) => {
            Err(Error::invalid(format!("{pattern} matches {} directories, not one", matches.len())))
        }
    }
}
