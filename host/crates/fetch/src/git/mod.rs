//! Fetches one commit of a git repository over smart HTTP, with no `git` program and no disk.

mod checkout;
mod delta;
mod pack;
mod protocol;

pub use checkout::check_out;
use fkw_program::Credentials;
use protocol::{Connection, Depth};

use crate::error::{Error, Result};
use crate::location::{Git, Revision};
use crate::payload::{Packing, Payload};
use crate::session::Session;

/// Returns `None` if it is still at version `known`.
pub(super) async fn fetch(
    session: &Session<'_>,
    git: &Git,
    login: Option<&Credentials>,
    known: Option<&str>,
) -> Result<Option<Payload>> {
    let connection = Connection::open(session, &git.url, login).await?;
    let full_commit = git.revision.full_commit();
    let named = match &full_commit {
        Some(commit) => Some(commit.clone()),
        None => {
            let names = candidates(&git.revision);
            let (refs, _reservation) = connection.refs(&names).await?;
            names.iter().find_map(|name| refs.get(name).cloned())
        }
    };
    let version =
        named.clone().or_else(|| git.revision.commit_prefix()).ok_or_else(|| missing(&git.revision))?;
    if known == Some(&version) {
        return Ok(None);
    }

    let shallow = match named {
        Some(id) => Some(connection.fetch(&[id], Depth::One).await),
        None => None,
    };
    let bytes = match shallow {
        Some(Ok(pack)) => pack,
        Some(Err(error)) if full_commit.is_none() || !connection.refuses_bare_commits() => return Err(error),
        // No server looks up an abbreviated commit, and some no full one. It must be found in the history.
        _ => {
            let (refs, _reservation) =
                connection.refs(&["refs/heads/", "refs/tags/"].map(String::from)).await?;
            let mut tips: Vec<_> = refs.into_values().collect();
            tips.sort_unstable();
            tips.dedup();
            if tips.is_empty() {
                return Err(missing(&git.revision));
            }
            connection.fetch(&tips, Depth::All).await?
        }
    };
    Ok(Some(Payload { packing: Packing::Pack(version.clone()), version, private: login.is_some(), bytes }))
}

/// The full names that a revision may have, the likeliest first.
fn candidates(revision: &Revision) -> Vec<String> {
    match revision {
        Revision::Default => vec!["HEAD".to_owned()],
        Revision::Tag(name) => vec![format!("refs/tags/{name}")],
        Revision::Branch(name) => vec![format!("refs/heads/{name}")],
        Revision::Any(name) if name == "HEAD" || name.starts_with("refs/") => vec![name.clone()],
        Revision::Any(name) => vec![format!("refs/tags/{name}"), format!("refs/heads/{name}")],
        Revision::Commit(_) => Vec::new(),
    }
}

fn missing(revision: &Revision) -> Error {
    Error::not_found(match revision {
        Revision::Default => "the repository has no default branch".to_owned(),
        Revision::Any(name) => format!("the repository has no branch, tag or commit {name}"),
        Revision::Tag(name) => format!("the repository has no tag {name}"),
        Revision::Branch(name) => format!("the repository has no branch {name}"),
        Revision::Commit(name) => format!("the repository has no commit {name}"),
    })
}
