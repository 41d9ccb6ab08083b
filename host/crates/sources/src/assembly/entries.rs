//! Turns the names of files, directories and patterns into the list of files that run.

use std::collections::{BTreeMap, HashSet};

use fkw_program::{Entry, Files, path};
use glob::Pattern;

use super::{Assembly, cannot_find};
use crate::blocking::blocking;
use crate::error::{Error, Result};

/// The most paths that one program's entries may make the host look at.
const MAX_LOOKUPS: usize = 200_000;
const MAX_PATTERN_BYTES: usize = 1024;

/// What `${KCL_MOD}` and `${name:KCL_MOD}` stand for.
pub(super) struct EntryBase<'a> {
    pub root: Option<&'a str>,
    pub packages: &'a BTreeMap<String, String>,
}

impl EntryBase<'_> {
    /// The absolute path of an entry that was written in `directory`.
    pub fn locate(&self, directory: &str, entry: &str) -> Result<String> {
        let Some((variable, rest)) = entry.strip_prefix("${").and_then(|rest| rest.split_once('}')) else {
            return Ok(path::join(directory, entry));
        };
        let base = match (variable, variable.strip_suffix(":KCL_MOD")) {
            ("KCL_MOD", _) => self.root.ok_or("there is no kcl.mod at or above it".to_owned()),
            ("PWD", _) => Ok(directory),
            (_, Some(name)) => {
                let root = self.packages.get(name).or_else(|| self.packages.get(&name.replace('-', "_")));
                root.map(String::as_str).ok_or(format!("there is no dependency called {name}"))
            }
            (_, None) => Err("expected ${KCL_MOD} or ${NAME:KCL_MOD}".to_owned()),
        };
        let base = base.map_err(|cause| Error::invalid(format!("entry {entry}: {cause}")))?;
        Ok(path::join(base, rest.trim_start_matches('/')))
    }
}

pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

impl Assembly<'_> {
    /// Expands absolute paths in order. A file that is named twice runs once.
    pub(super) async fn entry_files(&mut self, located: Vec<String>) -> Result<Vec<String>> {
        for entry in &located {
            if let Entry::Outside = self.files.find(entry) {
                self.reach(path::ancestors(entry).find(|part| !is_pattern(part)).unwrap_or("/")).await?;
            }
        }
        let files = self.files.clone();
        blocking(move || {
            let mut expansion = Expansion { files: &files, found: Vec::new(), lookups: 0 };
            located.iter().try_for_each(|entry| expansion.entry(entry))?;
            let mut seen = HashSet::new();
            expansion.found.retain(|file| seen.insert(file.clone()));
            if expansion.found.is_empty() {
                return Err(Error::not_found(format!("there is no .k file in {}", located.join(", "))));
            }
            Ok(expansion.found)
        })
        .await
    }
}

struct Expansion<'a> {
    files: &'a Files,
    found: Vec<String>,
    lookups: usize,
}

impl Expansion<'_> {
    fn find(&mut self, absolute: &str) -> Result<Entry> {
        self.spend(1)?;
        match self.files.find(absolute) {
            Entry::Unreadable(reason) => Err(Error::refused(format!("cannot read {absolute}: {reason}"))),
            entry => Ok(entry),
        }
    }

    fn spend(&mut self, lookups: usize) -> Result<()> {
        self.lookups += lookups;
        if self.lookups > MAX_LOOKUPS {
            return Err(Error::limit(format!("the entries cover more than {MAX_LOOKUPS} paths")));
        }
        Ok(())
    }

    fn entry(&mut self, absolute: &str) -> Result<()> {
        match self.find(absolute)? {
            Entry::File(_) => self.found.push(absolute.to_owned()),
            Entry::Directory(names) => {
                self.spend(names.len())?;
                for name in names.iter().filter(|name| name.ends_with(".k") && !name.ends_with("_test.k")) {
                    let file = path::join(absolute, name);
                    if let Entry::File(_) = self.find(&file)? {
                        self.found.push(file);
                    }
                }
            }
            _ if is_pattern(absolute) && absolute.len() <= MAX_PATTERN_BYTES => {
                let is_start = |part: &&str| matches!(self.files.find(part), Entry::Directory(_));
                let start = path::ancestors(absolute).find(is_start).ok_or_else(|| cannot_find(absolute))?;
                let segments: Vec<_> = path::segments(&absolute[start.len()..]).collect();
                let before = self.found.len();
                self.matches(start, &segments)?;
                if self.found.len() == before {
                    return Err(Error::not_found(format!("no file matches {absolute}")));
                }
            }
            _ => return Err(cannot_find(absolute)),
        }
        Ok(())
    }

    /// A directory's own matches come before those beneath it.
    fn matches(&mut self, at: &str, segments: &[&str]) -> Result<()> {
        let Some((segment, rest)) = segments.split_first() else { return self.entry(at) };
        let Entry::Directory(names) = self.files.find(at) else { return Ok(()) };
        self.spend(1 + names.len())?;
        if *segment == "**" {
            self.matches(at, rest)?;
            return names.iter().try_for_each(|name| self.matches(&path::join(at, name), segments));
        }
        let pattern = Pattern::new(segment)
            .map_err(|error| Error::invalid(format!("pattern {segment}: {}", error.msg)))?;
        names
            .iter()
            .filter(|name| pattern.matches(name))
            .try_for_each(|name| self.matches(&path::join(at, name), rest))
    }
}
