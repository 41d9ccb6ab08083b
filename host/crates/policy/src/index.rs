//! Finds the entries that may match a call, so that a long policy costs no more than a short one.

use std::collections::{BTreeSet, HashMap};

use crate::Subject;
use crate::subject::Match;

/// Positions of entries. Each list is in ascending order.
#[derive(Debug, Default)]
pub(crate) struct Index {
    /// By the text before a pattern's first `*`.
    by_namespace: HashMap<String, Vec<usize>>,
    prefix_lengths: BTreeSet<usize>,
    /// The other entries that name their kinds, by each name in lower case.
    by_kind: HashMap<String, Vec<usize>>,
    rest: Vec<usize>,
}

impl Index {
    pub fn add(&mut self, position: usize, conditions: &Match) {
        match (&conditions.namespaces, &conditions.kinds) {
            (Some(namespaces), _) if namespaces.iter().all(|pattern| !pattern.prefix().is_empty()) => {
                for prefix in namespaces.iter().map(|pattern| pattern.prefix()) {
                    self.by_namespace.entry(prefix.to_owned()).or_default().push(position);
                    self.prefix_lengths.insert(prefix.len());
                }
            }
            (_, Some(kinds)) if kinds.iter().all(|pattern| !pattern.name().is_empty()) => {
                for pattern in kinds {
                    self.by_kind.entry(pattern.name().to_ascii_lowercase()).or_default().push(position);
                }
            }
            _ => self.rest.push(position),
        }
    }

    /// The first position for which `matches` holds.
    pub fn first(&self, subject: Subject<'_>, matches: impl Fn(usize) -> bool) -> Option<usize> {
        let namespace = subject.namespace.unwrap_or_default();
        let prefixes = self.prefix_lengths.iter().map_while(|&length| namespace.get(..length));
        let kind = subject.kind.filter(|_| !self.by_kind.is_empty());
        let lists =
            prefixes
                .filter_map(|prefix| self.by_namespace.get(prefix))
                .chain(kind.and_then(|kind| {
                    self.by_kind.get(&crate::violation::cut(kind.name).to_ascii_lowercase())
                }))
                .chain([&self.rest]);
        lists.filter_map(|list| list.iter().copied().find(|&position| matches(position))).min()
    }
}
