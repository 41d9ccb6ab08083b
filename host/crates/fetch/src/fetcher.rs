//! From a remote source to its tree.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fkw_program::{Credentials, Digest, Hasher, Tree};
use fkw_scheduler::Reservation;

use crate::Settings;
use crate::client::Clients;
use crate::disk_cache::CacheFile;
use crate::error::{ErrorKind, Result};
use crate::location::Remote;
use crate::login::{Logins, docker_login, needs_tls};
use crate::oci_auth::Registry;
use crate::payload::Payload;
use crate::session::Session;
use crate::work::Work;
use crate::{Policy, PublicKey, download, git, oci};

/// A remote source, and how one request asks for it.
pub struct FetchRequest {
    pub remote: Remote,
    pub logins: Logins,
    pub insecure: bool,
    /// Whether a login that the operator has for the host may be looked up.
    pub operator_logins: bool,
    /// Unless it is empty, one of these must have signed it.
    pub keys: Vec<PublicKey>,
    /// If given, a redirect must stay under one of these prefixes, unless it leads to another, public host.
    pub redirects: Option<Vec<String>>,
}

impl FetchRequest {
    pub fn size(&self) -> usize {
        let prefixes: usize = self.redirects.iter().flatten().map(String::len).sum();
        self.remote.size() + self.logins.size() + prefixes + size_of_val(&*self.keys)
    }

    /// Two requests with the same key are entitled to the same reply.
    pub fn key(&self) -> Digest {
        let mut hasher = Hasher::new("remote");
        self.remote.hash_into(&mut hasher);
        self.logins.hash_into(&mut hasher);
        hasher.list(self.redirects.as_deref().unwrap_or_default());
        hasher.number(self.insecure.into()).number(self.operator_logins.into()).list(&self.keys).finish()
    }
}

/// A loaded source.
pub struct Loaded {
    /// Where programs see the tree.
    pub mount: String,
    pub tree: Tree,
    /// Identifies the content, so that the origin can be asked cheaply whether it has changed.
    pub version: String,
    /// Pinned and public: nothing that the origin could say would change it.
    pub is_immutable: bool,
}

pub struct Fetcher {
    settings: Arc<Settings>,
    policy: Arc<Policy>,
    clients: Clients,
    /// How long a download on disk is used without a check.
    max_age: Duration,
}

impl Fetcher {
    pub fn new(settings: Arc<Settings>, policy: Arc<Policy>, max_age: Duration) -> Self {
        Self { clients: Clients::new(settings.clone()), policy, settings, max_age }
    }

    /// Returns `None` if it is still at version `known`. The reservation covers the tree.
    pub async fn load(
        &self,
        request: &FetchRequest,
        known: Option<&str>,
        work: &Work,
    ) -> Result<Option<(Loaded, Reservation)>> {
        let hides_replies = AtomicBool::new(false);
        let session = Session {
            clients: &self.clients,
            policy: &self.policy,
            work,
            host: request.remote.host(),
            insecure: request.insecure,
            needs_tls: false,
            redirects: request.redirects.as_deref(),
            hides_replies: &hides_replies,
        };
        let loaded = self.fetch_and_unpack(&session, request, known).await;
        loaded.map_err(|error| if hides_replies.load(Relaxed) { error.without_quote() } else { error })
    }

    async fn fetch_and_unpack(
        &self,
        session: &Session<'_>,
        request: &FetchRequest,
        known: Option<&str>,
    ) -> Result<Option<(Loaded, Reservation)>> {
        let cache = self.settings.cache_directory.as_ref().map(|path| CacheFile::new(path, request.key()));
        let fetched = match &cache {
            Some(cache) => self.fetch_through(cache, session, request).await?,
            None => self.fetch(session, request, known).await?.map(|payload| (payload, true)),
        };
        let Some((payload, is_new)) = fetched else { return Ok(None) };

        let remote = request.remote.clone();
        session
            .work
            .decode(move |meter| {
                let tree = payload.unpack(remote.subdirectory(), meter)?;
                cache.filter(|_| is_new).and_then(|cache| cache.write(&payload));
                let is_immutable = remote.is_pinned() && !payload.private;
                Ok(Loaded { mount: remote.mount(), tree, version: payload.version, is_immutable })
            })
            .await
            .map(Some)
    }

    /// Asks the origin only if the copy on disk is due for a check. Also says whether the reply is new.
    async fn fetch_through(
        &self,
        cache: &CacheFile,
        session: &Session<'_>,
        request: &FetchRequest,
    ) -> Result<Option<(Payload, bool)>> {
        let Some((kept, age)) = cache.read() else {
            return Ok(self.fetch(session, request, None).await?.map(|payload| (payload, true)));
        };
        if !request.remote.is_pinned() && age >= self.max_age {
            match self.fetch(session, request, Some(&kept.version)).await {
                Ok(Some(payload)) => return Ok(Some((payload, true))),
                Ok(None) => {}
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    self.announce("Using the saved copy of", request)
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
        request: &FetchRequest,
        known: Option<&str>,
    ) -> Result<Option<Payload>> {
        self.announce(if known.is_some() { "Checking" } else { "Downloading" }, request);
        let Logins { operators, own } = request.logins.clone();
        let login = match (operators, &own) {
            (None, None) if request.operator_logins => docker_login(&request.remote, &self.settings),
            (operators, _) => Ok(operators),
        };
        if !matches!(&login, Ok(Some(login)) if needs_tls(login, &request.remote, &self.settings)) {
            return self.fetch_as(login.map(|login| login.or(own)), session, request, known).await;
        }
        // The whole exchange is verified, since a forged challenge could send the login anywhere.
        let verified = Session { insecure: false, needs_tls: true, ..session.clone() };
        let may_fall_back = request.insecure || session.host.starts_with("localhost:");
        match self.fetch_as(login, &verified, request, known).await {
            Err(error) if error.is_unconnected() && may_fall_back => {
                let fetched = self.fetch_as(Ok(own), session, request, known).await;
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
        login: Result<Option<Credentials>>,
        session: &Session<'_>,
        request: &FetchRequest,
        known: Option<&str>,
    ) -> Result<Option<Payload>> {
        match &request.remote {
            Remote::Oci(oci) => {
                let mut registry = Registry::connect(session, oci, login, &self.settings).await?;
                oci::fetch(&mut registry, oci, &request.keys, known).await
            }
            Remote::Git(git) => git::fetch(session, git, login?.as_ref(), known).await,
            Remote::Http(http) => download::fetch(session, http, login?.as_ref(), known).await,
        }
    }

    fn announce(&self, action: &str, request: &FetchRequest) {
        (self.settings.on_progress)(&format!("{action} {}", request.remote.to_string().escape_debug()));
    }
}
