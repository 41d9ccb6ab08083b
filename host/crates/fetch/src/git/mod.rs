//! Fetches directories of one commit of a git repository over smart HTTP, with no `git` program and no disk.

mod checkout;
mod delta;
mod history;
mod objects;
mod pack;
mod packages;
mod packet;
mod protocol;
mod revision;
mod submodule;

use fkw_program::{Credentials, Node, Tree, path};
use fkw_scheduler::Reservation;

use self::objects::Objects;
use self::protocol::Connection;
use self::revision::{Query, missing};
pub use self::submodule::{MAX_SUBMODULES, Submodule};
use crate::error::{ErrorKind, Result};
use crate::fetched::{Fetched, Metadata};
use crate::location::Git;
use crate::session::Session;

/// Returns `None` if it is still at version `known`. A version is the commit, and then the id that led to it.
pub(crate) async fn fetch(
    session: &Session<'_>,
    git: &Git,
    logins: &[&Credentials],
    known: Option<&str>,
) -> Result<Option<(Fetched, Reservation)>> {
    let query = Query::new(&git.revision)?;
    let mut connection = Connection::open(session, &git.url, logins).await.map_err(|error| {
        let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Refused);
        if is_absent && may_be_in_subgroup(git) {
            return error
                .with_note("for a repository in a subgroup, write gitlab.com/GROUP/SUBGROUP/NAME.git");
        }
        error
    })?;
    // Even for a commit, since some servers ask for the login only now.
    let names = if query.refs.is_empty() { &["HEAD".to_owned()] } else { &*query.refs };
    let (refs, _) = connection.refs(names).await?;
    let start = query.refs.iter().find_map(|name| refs.get(name)).or(query.commit.as_ref()).cloned();
    let start = start.ok_or_else(|| missing(&git.revision))?;
    drop(refs);
    if known.and_then(|version| version.split(' ').nth(1)) == Some(&start) {
        return Ok(None);
    }

    let is_whole = git.subdirectory.is_empty();
    let mut objects = Objects::fetch(connection, &start, &query, is_whole).await?;
    let pattern = git.subdirectory.clone();
    let ((root, is_in_submodule), _) =
        objects.read(move |checkout| checkout.find_directory(&pattern)).await?;
    let roots = if is_whole {
        vec![String::new()]
    } else {
        packages::reachable(&mut objects, &root, session.work).await?
    };
    let is_alone = !is_in_submodule && roots.iter().all(|other| path::beneath(&root, other).is_some());
    let read =
        objects.read(move |checkout| Ok((checkout.tree(&roots)?, std::mem::take(&mut checkout.submodules))));
    let ((tree, submodules), reservation) = read.await?;

    let (tree, metadata) = cut_to(tree, Metadata { root, submodules }, is_alone);
    let (version, is_private) = (format!("{} {start}", objects.commit), objects.has_login());
    Ok(Some((Fetched { version, is_private, tree, metadata }, reservation)))
}

/// If the package needs nothing outside its root, that becomes the top of the tree.
fn cut_to(tree: Tree, mut metadata: Metadata, is_alone: bool) -> (Tree, Metadata) {
    let Some(Node::Directory(inner)) = tree.find(&metadata.root).filter(|_| is_alone) else {
        return (tree, metadata);
    };
    let root = std::mem::take(&mut metadata.root);
    for submodule in &mut metadata.submodules {
        submodule.path = path::beneath(&root, &submodule.path).unwrap_or(&submodule.path).to_owned();
    }
    (inner, metadata)
}

fn may_be_in_subgroup(git: &Git) -> bool {
    git.url.host_str() == Some("gitlab.com")
        && path::segments(git.url.path()).count() == 2
        && !git.subdirectory.is_empty()
}

/// Checks out the only commit of a pack.
#[cfg(feature = "fuzzing")]
pub(crate) fn check_out(pack: &[u8], meter: &crate::Meter<'_>) -> Result<Tree> {
    let pack = pack::Pack::index(pack.to_vec().into(), gix_hash::Kind::Sha1, pack::Contents::Source, meter)?;
    let top = history::top_tree(&pack, history::find_commit(&pack, "", &[], meter)?, meter)?;
    checkout::Checkout::new(&[pack.into()], top, meter).tree(&[String::new()])
}
