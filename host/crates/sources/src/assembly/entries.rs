//! Turns the names of files, directories and patterns into the list of files that run.

use std::collections::{BTreeMap, HashSet};

use fkw_fetch::{Error, Result};
use fkw_program::{Entry, path};
use fkw_scheduler::checkpoint;
use futures_util::future::BoxFuture;
use glob::Pattern;

use super::{Assembly, cannot_find};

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
            checkpoint().await;
            if let Entry::Outside = self.files.find(entry) {
                self.ensure_mounted(path::ancestors(entry).find(|part| !is_pattern(part)).unwrap_or("/"))
                    .await?;
            }
        }
        let mut expansion = Expansion { assembly: self, found: Vec::new(), lookups: 0 };
        for entry in &located {
            expansion.entry(entry).await?;
        }
        let (mut found, mut seen) = (expansion.found, HashSet::new());
        found.retain(|file| seen.insert(file.clone()));
        if found.is_empty() {
            return Err(Error::not_found(format!("there is no .k file in {}", located.join(", "))));
        }
        Ok(found)
    }
}

struct Expansion<'a, 'b> {
    assembly: &'a mut Assembly<'b>,
    found: Vec<String>,
    lookups: usize,
}

impl Expansion<'_, '_> {
    fn add(&mut self, file: String) -> Result<()> {
        self.assembly.count_text(file.len())?;
        self.found.push(file);
        Ok(())
    }

    async fn find(&mut self, absolute: &str) -> Result<Entry> {
        checkpoint().await;
        self.spend(1)?;
        match self.assembly.files.find(absolute) {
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

    async fn entry(&mut self, absolute: &str) -> Result<()> {
        match self.find(absolute).await? {
            Entry::File(_) => self.add(absolute.to_owned())?,
            Entry::Directory(names) => {
                self.spend(names.len())?;
                for name in names.iter().filter(|name| name.ends_with(".k") && !name.ends_with("_test.k")) {
                    let file = path::join(absolute, name);
                    if let Entry::File(_) = self.find(&file).await? {
                        self.add(file)?;
                    }
                }
            }
            _ if is_pattern(absolute) && absolute.len() <= MAX_PATTERN_BYTES => {
                let is_start = |part: &&str| matches!(self.assembly.files.find(part), Entry::Directory(_));
                let start = path::ancestors(absolute).find(is_start).ok_or_else(|| cannot_find(absolute))?;
                let segments: Vec<_> = path::segments(&absolute[start.len()..]).collect();
                let before = self.found.len();
                self.matches(start, &segments).await?;
                if self.found.len() == before {
                    return Err(Error::not_found(format!("no file matches {absolute}")));
                }
            }
            _ => return Err(cannot_find(absolute)),
        }
        Ok(())
    }

    /// A directory's own matches come before those beneath it.
    fn matches<'c>(&'c mut self, at: &'c str, segments: &'c [&str]) -> BoxFuture<'c, Result<()>> {
        Box::pin(async move {
            let Some((segment, rest)) = segments.split_first() else { return self.entry(at).await };
            let Entry::Directory(names) = self.assembly.files.find(at) else { return Ok(()) };
            self.spend(1 + names.len())?;
            let (pattern, beneath) = if *segment == "**" {
                self.matches(at, rest).await?;
                ("*", segments)
            } else {
                (*segment, rest)
            };
            let pattern = Pattern::new(pattern)
                .map_err(|error| Error::invalid(format!("pattern {segment}: {}", error.msg)))?;
            for name in names.iter() {
                checkpoint().await;
                if pattern.matches(name) {
                    self.matches(&path::join(at, name), beneath).await?;
                }
            }
            Ok(())
        })
    }
}
