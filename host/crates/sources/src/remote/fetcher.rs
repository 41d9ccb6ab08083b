//! From a remote source to its tree.

use std::sync::Arc;

use super::client::Clients;
use super::location::Remote;
use super::login::Login;
use super::oci_auth::Registry;
use super::payload::Payload;
use super::session::Session;
use super::user_cache::CacheFile;
use super::{Policy, download, git, oci};
use crate::allowance::Allowance;
use crate::blocking::blocking;
use crate::error::{ErrorKind, Result};
use crate::store::Loaded;
use crate::{Digest, Hasher, Mode, Settings};

/// A remote source, and how one request asks for it.
pub(crate) struct Visit {
    pub remote: Remote,
    pub login: Option<Login>,
    pub insecure: bool,
}

impl Visit {
    /// Two visits with the same key are entitled to the same answer.
    pub fn key(&self) -> Digest {
        let mut hasher = Hasher::new("remote");
        self.remote.hash_into(&mut hasher);
        hasher
            .field(self.login.as_ref().map(Login::basic).unwrap_or_default())
            .number(self.insecure.into())
            .finish()
    }
}

pub(crate) struct Fetcher {
    settings: Arc<Settings>,
    clients: Clients,
}

impl Fetcher {
    pub fn new(settings: Arc<Settings>, policy: Arc<Policy>) -> Self {
        Self { clients: Clients::new(settings.clone(), policy), settings }
    }

    /// None means that it is still at version `known`.
    pub async fn load(
        &self,
        visit: &Visit,
        known: Option<&str>,
        allowance: Arc<Allowance>,
    ) -> Result<Option<Loaded>> {
        let session =
            Session { clients: &self.clients, allowance: allowance.clone(), insecure: visit.insecure };
        let cache = match &self.settings.mode {
            Mode::Command { cache_directory: Some(directory), .. } => {
                Some(CacheFile::new(directory, visit.key()))
            }
            _ => None,
        };
        let fetched = match &cache {
            Some(cache) => self.fetch_through(cache, &session, visit).await?,
            None => self.fetch(&session, visit, known).await?.map(|payload| (payload, true)),
        };
        let Some((payload, is_new)) = fetched else { return Ok(None) };

        let remote = visit.remote.clone();
        blocking(move || {
            let tree = payload.unpack(remote.subdirectory(), &allowance)?;
            cache.filter(|_| is_new).and_then(|cache| cache.write(&payload));
            let settled = remote.is_pinned() && !payload.private;
            Ok(Some(Loaded {
                mount: remote.mount(),
                tree,
                version: payload.version,
                settled,
                doubted: Arc::default(),
            }))
        })
        .await
    }

    /// Asks the origin only if the copy on disk is due for a check. Also says whether the answer is new.
    async fn fetch_through(
        &self,
        cache: &CacheFile,
        session: &Session<'_>,
        visit: &Visit,
    ) -> Result<Option<(Payload, bool)>> {
        let Some((kept, age)) = cache.read() else {
            return Ok(self.fetch(session, visit, None).await?.map(|payload| (payload, true)));
        };
        if !visit.remote.is_pinned() && age >= self.settings.refresh_interval {
            match self.fetch(session, visit, Some(&kept.version)).await {
                Ok(Some(payload)) => return Ok(Some((payload, true))),
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    self.announce("Using the saved copy of", visit)
                }
                Err(error) => {
                    cache.remove();
                    return Err(error);
                }
            }
            // Offline too, so that not every run waits to find that out.
            cache.confirm();
        }
        Ok(Some((kept, false)))
    }

    async fn fetch(
        &self,
        session: &Session<'_>,
        visit: &Visit,
        known: Option<&str>,
    ) -> Result<Option<Payload>> {
        self.announce(if known.is_some() { "Checking" } else { "Downloading" }, visit);
        let login = visit.login.as_ref();
        match &visit.remote {
            Remote::Oci(oci) => {
                oci::fetch(&mut Registry::connect(session, oci, login, &self.settings).await?, oci, known)
                    .await
            }
            Remote::Git(git) => git::fetch(session, git, login, known).await,
            Remote::Http(http) => download::fetch(session, http, login, known).await,
        }
    }

    fn announce(&self, action: &str, visit: &Visit) {
        if let Mode::Command { progress: true, .. } = self.settings.mode {
            eprintln!("{action} {}", visit.remote.to_string().escape_debug());
        }
    }
}
