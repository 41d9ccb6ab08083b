//! A whole policy.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::entry::EntrySyntax;
use crate::index::Index;
use crate::sources::ReadFile;
use crate::syntax::{self, Mistake};
use crate::{Entry, Subject, Violation};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    /// Violations are reported, and allowed.
    Audit,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PolicySyntax {
    version: Spanned<u32>,
    #[serde(default)]
    mode: Mode,
    tenants: Vec<EntrySyntax>,
}

#[derive(Debug)]
pub struct Policy {
    pub mode: Mode,
    entries: Vec<Arc<Entry>>,
    index: Index,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Audit => "audit",
        }
    }
}

impl Policy {
    pub(crate) fn parse(bytes: &[u8], read_file: ReadFile<'_>) -> Result<Self, Mistake> {
        let PolicySyntax { version, mode, tenants } = syntax::parse(bytes)?;
        if version.value != 1 {
            return Err(Mistake::at(
                version.referenced,
                format!("expected version 1, found {}", version.value),
            ));
        }
        let (mut entries, mut index, mut names) = (Vec::new(), Index::default(), HashSet::new());
        for entry in tenants {
            let name = &entry.name;
            if !names.insert(name.value.clone()) {
                return Err(Mistake::at(name.referenced, format!("two entries are named {:?}", name.value)));
            }
            let entry = Entry::new(entry, read_file)?;
            index.add(entries.len(), &entry.conditions);
            entries.push(Arc::new(entry));
        }
        Ok(Self { mode, entries, index })
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// The first entry that matches.
    pub fn entry_for(&self, subject: Subject<'_>) -> Result<&Arc<Entry>, Violation> {
        match self.index.first(subject, |position| self.entries[position].conditions.holds_for(subject)) {
            Some(position) => Ok(&self.entries[position]),
            None => {
                Err(Violation { entry: None, rule: "match", what: format!("no entry matches {subject}") })
            }
        }
    }
}
