//! The objects of one commit, fetched as they turn out to be needed.

use std::sync::Arc;

use fkw_scheduler::Reservation;
use gix_hash::ObjectId;

use super::checkout::Checkout;
use super::history::{find_commit, top_tree};
use super::pack::{Contents, Pack, damaged};
use super::protocol::{Connection, Want};
use super::revision::{Query, Step};
use crate::error::{Error, ErrorKind, Result};
use crate::work::Work;

const NO_BLOBS: &str = "blob:none";
const NO_TREES: &str = "tree:0";
/// This many ids stay under the 1 MiB that web servers allow a request by default.
const MAX_WANTS: usize = 10_000;
/// Each link, and each step along path dependencies, can take one more.
const MAX_REQUESTS: usize = 64;

pub(super) struct Objects<'a> {
    connection: Connection<'a>,
    pub commit: ObjectId,
    top: ObjectId,
    packs: Vec<Arc<Pack>>,
    is_filtered: bool,
    requests: usize,
}

impl<'a> Objects<'a> {
    /// `start` is the id, or the start of the id, that the query's name stands for.
    pub async fn fetch(
        mut connection: Connection<'a>,
        start: &str,
        query: &Query,
        is_whole: bool,
    ) -> Result<Self> {
        let work = connection.work();
        let (mut id, mut steps) = (start.to_owned(), &*query.steps);
        // No server looks up an abbreviated commit or an ancestor, so those must be found in the history.
        let is_direct = connection.is_whole_id(&id) && steps.is_empty();
        if !is_direct && connection.serves_any_object() {
            let history = fetch_history(&mut connection, &id, query).await?;
            (id, steps) = (resolve(work, history, &id, steps).await?.to_string(), &[]);
        }

        let contents = if is_whole { Contents::Source } else { Contents::Repository };
        let filters: &[_] = if is_whole { &[] } else { &[NO_BLOBS] };
        let shallow = match is_direct || connection.serves_any_object() {
            true => Some(fetch_filtered(&mut connection, &[id.clone()], Some(1), filters, contents).await),
            false => None,
        };
        // Some servers refuse a commit that no ref points to. In version 0 they just hang up.
        let is_bare_in_version_0 = !connection.serves_any_object() && query.refs.is_empty();
        let (pack, is_filtered) = match shallow {
            Some(Ok(fetched)) => fetched,
            Some(Err(error)) if error.kind() != ErrorKind::Refused && !is_bare_in_version_0 => {
                return Err(error);
            }
            _ => {
                let (tips, _reservation) = tips(&mut connection).await?;
                fetch_filtered(&mut connection, &tips, None, &[], Contents::Repository).await?
            }
        };
        let (commit, held) = (resolve(work, pack.clone(), &id, steps).await?, pack.clone());
        let (top, _) = work.decode(move |meter| top_tree(&held, commit, meter)).await?;
        Ok(Self { connection, commit, top, packs: vec![pack], is_filtered, requests: 0 })
    }

    pub fn has_login(&self) -> bool {
        self.connection.has_login()
    }

    /// Runs `read` until it lacks no blob.
    pub async fn read<T: Send + 'static>(
        &mut self,
        read: impl Fn(&mut Checkout<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<(T, Reservation)> {
        loop {
            let (packs, top, read) = (self.packs.clone(), self.top, read.clone());
            let attempt = self.connection.work().decode(move |meter| {
                let mut checkout = Checkout::new(&packs, top, meter);
                match read(&mut checkout) {
                    Err(error) if error.kind() == ErrorKind::Limit => Err(error),
                    value if checkout.missing.is_empty() => value.map(Ok),
                    _ => Ok(Err(Vec::from_iter(checkout.missing))),
                }
            });
            match attempt.await? {
                (Ok(value), reservation) => return Ok((value, reservation)),
                (Err(missing), _reservation) => self.fetch_blobs(&missing).await?,
            }
        }
    }

    async fn fetch_blobs(&mut self, missing: &[ObjectId]) -> Result<()> {
        if !self.is_filtered {
            return Err(damaged("a file is missing"));
        }
        for batch in missing.chunks(MAX_WANTS) {
            self.requests += 1;
            if self.requests > MAX_REQUESTS {
                return Err(Error::limit(format!(
                    "its links and paths need more than {MAX_REQUESTS} requests"
                )));
            }
            let ids: Vec<_> = batch.iter().map(ObjectId::to_string).collect();
            let want = Want { ids: &ids, depth: None, filter: None, contents: Contents::Source };
            match fetch_pack(&mut self.connection, want).await? {
                Ok(pack) if batch.iter().all(|id| pack.find(id).is_some()) => self.packs.push(pack),
                // Some servers offer a filter, and yet serve no blob by its id.
                _ => return self.fetch_unfiltered().await,
            }
        }
        Ok(())
    }

    async fn fetch_unfiltered(&mut self) -> Result<()> {
        self.packs.clear();
        let ids = [self.commit.to_string()];
        let (pack, _) =
            fetch_filtered(&mut self.connection, &ids, Some(1), &[], Contents::Repository).await?;
        (self.packs, self.is_filtered) = (vec![pack], false);
        Ok(())
    }
}

async fn resolve(work: &Work, pack: Arc<Pack>, prefix: &str, steps: &[Step]) -> Result<ObjectId> {
    let (prefix, steps) = (prefix.to_owned(), steps.to_vec());
    Ok(work.decode(move |meter| find_commit(&pack, &prefix, &steps, meter)).await?.0)
}

/// An abbreviation is looked up among all commits, as git does, so that a second match is noticed.
async fn fetch_history(connection: &mut Connection<'_>, start: &str, query: &Query) -> Result<Arc<Pack>> {
    let (ids, depth, _reservation) = if connection.is_whole_id(start) {
        (vec![start.to_owned()], Some(query.depth()), None)
    } else {
        let (tips, reservation) = tips(connection).await?;
        (tips, None, Some(reservation))
    };
    Ok(fetch_filtered(connection, &ids, depth, &[NO_TREES, NO_BLOBS], Contents::History).await?.0)
}

/// What the branches and tags point to.
async fn tips(connection: &mut Connection<'_>) -> Result<(Vec<String>, Reservation)> {
    let (refs, reservation) = connection.refs(&["refs/heads/", "refs/tags/"].map(String::from)).await?;
    let mut tips: Vec<_> = refs.into_values().collect();
    tips.sort_unstable();
    tips.dedup();
    if tips.is_empty() {
        return Err(Error::not_found("the repository has no branch or tag"));
    }
    Ok((tips, reservation))
}

/// Uses the first of `filters` that the server allows, or else none. Also returns whether it used one.
async fn fetch_filtered(
    connection: &mut Connection<'_>,
    ids: &[String],
    depth: Option<usize>,
    filters: &[&str],
    contents: Contents,
) -> Result<(Arc<Pack>, bool)> {
    let want = Want { ids, depth, filter: None, contents };
    for filter in if connection.has_filters() { filters } else { &[] } {
        if let Ok(pack) = fetch_pack(connection, Want { filter: Some(filter), ..want }).await? {
            return Ok((pack, true));
        }
    }
    match fetch_pack(connection, want).await.flatten() {
        Err(error) if error.kind() == ErrorKind::Limit && !filters.is_empty() => {
            Err(error.with_note("the git server allows no filter, so it sends far more than is needed"))
        }
        fetched => Ok((fetched?, false)),
    }
}

/// The inner error is one that the server reported.
async fn fetch_pack(connection: &mut Connection<'_>, want: Want<'_>) -> Result<Result<Arc<Pack>>> {
    let bytes = match connection.fetch(want).await? {
        Ok(bytes) => bytes,
        Err(reported) => return Ok(Err(reported)),
    };
    let (hash, contents) = (connection.hash(), want.contents);
    let (pack, reservation) =
        connection.work().decode(move |meter| Pack::index(bytes, hash, contents, meter)).await?;
    Ok(Ok(Arc::new(pack.holding(reservation))))
}
