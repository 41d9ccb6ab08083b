//! Finds a commit among the commits and tags of a pack.

use gix_hash::ObjectId;
use gix_object::{CommitRefIter, Kind, TagRefIter};

use super::pack::{Pack, damaged};
use super::revision::Step;
use crate::error::{Error, Result};
use crate::meter::Meter;

/// The commit that `steps` lead to from the commit, or tag, whose id starts with `prefix`.
pub(super) fn find_commit(pack: &Pack, prefix: &str, steps: &[Step], meter: &Meter<'_>) -> Result<ObjectId> {
    let mut matches = Vec::new();
    for (id, object) in pack.objects() {
        meter.checkpoint()?;
        if matches!(object.kind, Kind::Commit | Kind::Tag) && id.to_string().starts_with(prefix) {
            matches.push(*id);
        }
    }
    let mut id = match matches[..] {
        [id] => id,
        [] => return Err(Error::not_found("the repository has no such branch, tag or commit")),
        _ => return Err(Error::invalid("more than one commit starts with those digits")),
    };
    while let Some(tag) = pack.find(&id).filter(|object| object.kind == Kind::Tag) {
        id = TagRefIter::from_bytes(&pack.read(tag, meter)?, id.kind()).target_id().map_err(damaged)?;
    }
    for Step { parent, count } in steps {
        for _ in 0..*count {
            let found = read_commit(pack, id, meter, |commit| Ok(commit.parent_ids().nth(*parent)))?;
            id = found.ok_or_else(|| Error::not_found("the commit has no such ancestor"))?;
        }
    }
    Ok(id)
}

pub(super) fn top_tree(pack: &Pack, commit: ObjectId, meter: &Meter<'_>) -> Result<ObjectId> {
    read_commit(pack, commit, meter, |mut commit| commit.tree_id().map_err(damaged))
}

fn read_commit<T>(
    pack: &Pack,
    id: ObjectId,
    meter: &Meter<'_>,
    read: impl FnOnce(CommitRefIter<'_>) -> Result<T>,
) -> Result<T> {
    let commit = pack.find(&id).filter(|object| object.kind == Kind::Commit);
    let commit = commit.ok_or_else(|| Error::invalid("the tag does not point to a commit"))?;
    read(CommitRefIter::from_bytes(&pack.read(commit, meter)?, id.kind()))
}
