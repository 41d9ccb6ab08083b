//! From a remote source to its tree.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fkw_program::{Digest, Hasher};
use fkw_scheduler::Reservation;

use super::client::Clients;
use super::location::Remote;
use super::login::{Login, Logins, docker_login, needs_tls};
use super::oci_auth::Registry;
use super::payload::Payload;
use super::session::Session;
use super::user_cache::CacheFile;
use super::{Policy, PublicKey, download, git, oci};
use crate::cache::Loaded;
use crate::error::{ErrorKind, Result};
use crate::work::Work;
use crate::{Mode, Settings};

/// A remote source, and how one request asks for it.
pub(crate) struct Visit {
    pub remote: Remote,
    pub logins: Logins,
    pub insecure: bool,
    /// Whether a login that the operator has for the host may be looked up.
    pub operator_logins: bool,
    /// Unless it is empty, one of these must have signed it.
    pub keys: Vec<PublicKey>,
}

impl Visit {
    pub fn size(&self) -> usize {
        self.remote.size() + self.logins.size() + size_of_val(&*self.keys)
    }

    /// Two visits with the same key are entitled to the same answer.
    pub fn key(&self) -> Digest {
        let mut hasher = Hasher::new("remote");
        self.remote.hash_into(&mut hasher);
        self.logins.hash_into(&mut hasher);
        hasher.number(self.insecure.into()).number(self.operator_logins.into()).list(&self.keys).finish()
    }
}

pub(crate) struct Fetcher {
    settings: Arc<Settings>,
    policy: Arc<Policy>,
    clients: Clients,
}

impl Fetcher {
    pub fn new(settings: Arc<Settings>, policy: Arc<Policy>) -> Self {
        Self { clients: Clients::new(settings.clone()), policy, settings }
    }

    /// None means that it is still at version `known`. The reservation covers the tree.
    pub async fn load(
        &self,
        visit: &Visit,
        known: Option<&str>,
        work: &Work,
    ) -> Result<Option<(Loaded, Reservation)>> {
        let is_discreet = AtomicBool::new(false);
        let session = Session {
            clients: &self.clients,
            policy: &self.policy,
            work,
            host: visit.remote.host(),
            insecure: visit.insecure,
            is_discreet: &is_discreet,
        };
        let loaded = self.fetch_and_unpack(&session, visit, known).await;
        loaded.map_err(|error| if is_discreet.load(Relaxed) { error.without_quote() } else { error })
    }

    async fn fetch_and_unpack(
        &self,
        session: &Session<'_>,
        visit: &Visit,
        known: Option<&str>,
    ) -> Result<Option<(Loaded, Reservation)>> {
        let cache = match &self.settings.mode {
            Mode::Command { cache_directory: Some(directory), .. } => {
                Some(CacheFile::new(directory, visit.key()))
            }
            _ => None,
        };
        let fetched = match &cache {
            Some(cache) => self.fetch_through(cache, session, visit).await?,
            None => self.fetch(session, visit, known).await?.map(|payload| (payload, true)),
        };
        let Some((payload, is_new)) = fetched else { return Ok(None) };

        let remote = visit.remote.clone();
        session
            .work
            .decode(move |meter| {
                let tree = payload.unpack(remote.subdirectory(), meter)?;
                cache.filter(|_| is_new).and_then(|cache| cache.write(&payload));
                let settled = remote.is_pinned() && !payload.private;
                Ok(Loaded { mount: remote.mount(), tree, version: payload.version, settled })
            })
            .await
            .map(Some)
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
        let login = match &visit.logins.preferred {
            Some(login) => Ok(Some(login.clone())),
            None if !visit.operator_logins => Ok(None),
            None => docker_login(&visit.remote, &self.settings),
        };
        if !needs_tls(&login) {
            return self.fetch_as(login, session, visit, known).await;
        }
        // The whole exchange is verified, since a forged challenge could send the login anywhere.
        let verified = Session { insecure: false, ..session.clone() };
        let may_fall_back = visit.insecure || session.host.starts_with("localhost:");
        match self.fetch_as(login, &verified, visit, known).await {
            Err(error) if error.is_unconnected() && may_fall_back => {
                let fetched = self.fetch_as(Ok(visit.logins.own.clone()), session, visit, known).await;
                fetched.map_err(|error| match error.kind() {
                    ErrorKind::Refused => {
                        error.with_note("the operator's login is sent only over verified HTTPS")
                    }
                    _ => error,
                })
            }
            fetched => fetched,
        }
    }

    async fn fetch_as(
        &self,
        login: Result<Option<Login>>,
        session: &Session<'_>,
        visit: &Visit,
        known: Option<&str>,
    ) -> Result<Option<Payload>> {
        match &visit.remote {
            Remote::Oci(oci) => {
                oci::fetch(
                    &mut Registry::connect(session, oci, login, &self.settings).await?,
                    oci,
                    &visit.keys,
                    known,
                )
                .await
            }
            Remote::Git(git) => git::fetch(session, git, login?.as_ref(), known).await,
            Remote::Http(http) => download::fetch(session, http, login?.as_ref(), known).await,
        }
    }

    fn announce(&self, action: &str, visit: &Visit) {
        if let Mode::Command { progress: true, .. } = self.settings.mode {
            eprintln!("{action} {}", visit.remote.to_string().escape_debug());
        }
    }
}
