//! Reads a revision as git does in a fresh clone. See gitrevisions(7).

use crate::error::{Error, Result};
use crate::location::{Revision, is_commit_prefix};

const MAX_STEPS: usize = 100_000;

/// A name, and a way back from it.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Query {
    /// The refs of the server that the name may mean, the likeliest first.
    pub refs: Vec<String>,
    /// The commit, or the start of one, that it means if there is no such ref.
    pub commit: Option<String>,
    pub steps: Vec<Step>,
}

/// Go `count` times to the parent with this index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub parent: usize,
    pub count: usize,
}

impl Query {
    pub fn new(revision: &Revision) -> Result<Self> {
        let only = |name: String| Self { refs: vec![name], ..Self::default() };
        Ok(match revision {
            Revision::Default => only("HEAD".to_owned()),
            Revision::Tag(name) => only(format!("refs/tags/{name}")),
            Revision::Branch(name) => only(format!("refs/heads/{name}")),
            Revision::Commit(id) => Self { commit: Some(id.to_ascii_lowercase()), ..Self::default() },
            Revision::Any(text) => {
                let (name, suffix) = text.split_at(text.find(['~', '^']).unwrap_or(text.len()));
                let steps = steps(suffix).filter(|_| !name.contains(':') && !name.contains("@{"));
                let steps = steps.ok_or_else(|| {
                    Error::invalid("expected a branch, a tag or a commit, and after it only ~N, ^N or ^{}")
                })?;
                // `git describe` ends its output in `-gCOMMIT`.
                let commit = Some(name.rsplit_once("-g").map_or(name, |(_, id)| id));
                let commit = commit.filter(|id| is_commit_prefix(id)).map(str::to_ascii_lowercase);
                // A whole id is never a name, or a branch could pose as a pinned commit.
                let is_whole_id = is_commit_prefix(name) && matches!(name.len(), 40 | 64);
                Self { refs: if is_whole_id { Vec::new() } else { refs(name) }, commit, steps }
            }
        })
    }

    /// How many commits the steps pass through.
    pub fn depth(&self) -> usize {
        1 + self.steps.iter().map(|step| step.count).sum::<usize>()
    }
}

fn refs(name: &str) -> Vec<String> {
    let mut refs = match name {
        "HEAD" | "@" => return vec!["HEAD".to_owned()],
        _ if name.starts_with("refs/") => vec![name.to_owned()],
        _ => ["refs", "refs/tags", "refs/heads"].map(|prefix| format!("{prefix}/{name}")).into(),
    };
    // A clone files the server's branches under `refs/remotes/origin`.
    let in_clone = ["refs/remotes/", "remotes/"].iter().find_map(|prefix| name.strip_prefix(prefix));
    match in_clone.unwrap_or(name) {
        "origin" | "origin/HEAD" => refs.push("HEAD".to_owned()),
        name => refs.extend(name.strip_prefix("origin/").map(|branch| format!("refs/heads/{branch}"))),
    }
    refs
}

fn steps(mut suffix: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !suffix.is_empty() {
        if let Some(rest) = ["^{}", "^{commit}"].iter().find_map(|peel| suffix.strip_prefix(peel)) {
            suffix = rest;
            continue;
        }
        let rest = suffix.strip_prefix(['~', '^'])?;
        let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        match if digits.is_empty() { 1 } else { digits.parse().ok().filter(|number| *number <= MAX_STEPS)? } {
            0 => {}
            count if suffix.starts_with('~') => steps.push(Step { parent: 0, count }),
            number => steps.push(Step { parent: number - 1, count: 1 }),
        }
        suffix = rest;
    }
    Some(steps)
}

pub(super) fn missing(revision: &Revision) -> Error {
    Error::not_found(match revision {
        Revision::Default => "the repository has no default branch".to_owned(),
        Revision::Any(name) => format!("the repository has no branch, tag or commit {name}"),
        Revision::Tag(name) => format!("the repository has no tag {name}"),
        Revision::Branch(name) => format!("the repository has no branch {name}"),
        Revision::Commit(name) => format!("the repository has no commit {name}"),
    })
}
