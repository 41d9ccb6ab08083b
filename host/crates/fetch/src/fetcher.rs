//! From a remote source to its tree.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fkw_program::{Cloud, Credentials, Digest, Hasher, Tree};
use fkw_scheduler::Reservation;

use crate::Settings;
use crate::client::Clients;
use crate::cloud::Identity;
use crate::disk_cache::CacheFile;
use crate::error::{ErrorKind, Result};
use crate::fetched::{Fetched, Metadata};
use crate::location::Remote;
use crate::login::{Logins, needs_tls};
use crate::meter::Meter;
use crate::oci_auth::Registry;
use crate::session::Session;
use crate::work::Work;
use crate::{Policy, PublicKey, download, git, oci, stored_login};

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
#[derive(Clone)]
pub struct Loaded {
    /// Where programs see the tree.
    pub mount: String,
    pub tree: Tree,
    /// Identifies the content, so that the origin can be asked cheaply whether it has changed.
    pub version: String,
    /// It was fetched, and without a login.
    pub is_public: bool,
    /// Pinned and public: nothing that the origin could say would change it.
    pub is_immutable: bool,
    pub metadata: Metadata,
}

/// `None` if it is still at the known version. The reservation covers the tree.
type Outcome = Result<Option<(Fetched, Reservation)>>;

pub struct Fetcher {
    settings: Arc<Settings>,
    policy: Arc<Policy>,
    clients: Clients,
    identity: Identity,
    /// How long a download on disk is used without a check.
    max_age: Duration,
}

impl Fetcher {
    pub fn new(settings: Arc<Settings>, policy: Arc<Policy>, max_age: Duration) -> Self {
        Self {
            clients: Clients::new(settings.clone()),
            identity: Identity::default(),
            policy,
            settings,
            max_age,
        }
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
            cloud: None,
            redirects: request.redirects.as_deref(),
            hides_replies: &hides_replies,
        };
        let fetched = match &self.settings.cache_directory {
            Some(directory) => {
                self.fetch_through(CacheFile::new(directory, request.key()), &session, request).await
            }
            None => self.fetch(&session, request, known).await,
        };
        let fetched =
            fetched.map_err(|error| if hides_replies.load(Relaxed) { error.without_quote() } else { error });
        Ok(fetched?.map(|(Fetched { version, is_private, tree, metadata }, reservation)| {
            let mount = request.remote.mount(!metadata.root.is_empty());
            let is_immutable = request.remote.is_pinned() && !is_private;
            (Loaded { mount, tree, version, is_public: !is_private, is_immutable, metadata }, reservation)
        }))
    }

    /// Asks the origin only if the copy on disk is due for a check.
    async fn fetch_through(
        &self,
        cache: CacheFile,
        session: &Session<'_>,
        request: &FetchRequest,
    ) -> Outcome {
        let file = cache.clone();
        let (kept, reservation) = session.work.decode(move |meter| Ok(file.read(meter))).await?;
        let kept = kept.map(|kept| (kept, reservation));
        if kept.is_some() && (request.remote.is_pinned() || cache.age().is_some_and(|age| age < self.max_age))
        {
            return Ok(kept);
        }
        match self.fetch(session, request, kept.as_ref().map(|(kept, _)| &*kept.version)).await {
            Ok(Some((fetched, reservation))) => {
                let save = move |meter: &Meter<'_>| Ok((cache.write(&fetched, meter), fetched).1);
                return Ok(Some((session.work.decode(save).await?.0, reservation)));
            }
            Ok(None) => {}
            Err(error) if error.is_outage() && kept.is_some() => {
                self.announce("Using the saved copy of", request)
            }
            Err(error) => {
                cache.remove();
                return Err(error);
            }
        }
        // Offline too, so that not every run waits to find that out.
        cache.confirm();
        Ok(kept)
    }

    async fn fetch(&self, session: &Session<'_>, request: &FetchRequest, known: Option<&str>) -> Outcome {
        self.announce(if known.is_some() { "Checking" } else { "Downloading" }, request);
        let stored = match &request.logins {
            Logins { cloud: Some(cloud), .. } => {
                return self.fetch_as_pod(*cloud, session, request, known).await;
            }
            Logins { operators: None, own: None, .. } if request.operator_logins => {
                stored_login::find(&request.remote, &self.settings).await
            }
            Logins { operators, .. } => Ok(operators.clone()),
        };
        let operators = stored.as_ref().ok().and_then(Option::as_ref);
        match (self.fetch_preferring(operators, session, request, known).await, stored) {
            // A login that cannot be read matters only to a source that needs one.
            (Err(error), Err(fault)) if error.kind() == ErrorKind::Refused => {
                let error = error.with_note(&fault.to_string());
                Err(if fault.is_outage() { error.into_outage() } else { error })
            }
            (fetched, _) => fetched,
        }
    }

    /// Whatever the input or `OCI_REG_PLAIN_HTTP` says, the pod's tokens travel only over verified TLS.
    async fn fetch_as_pod(
        &self,
        cloud: Cloud,
        session: &Session<'_>,
        request: &FetchRequest,
        known: Option<&str>,
    ) -> Outcome {
        let session = Session { insecure: false, needs_tls: true, cloud: Some(cloud), ..session.clone() };
        let login = self.identity.login(&session, &self.settings.cloud, cloud, &session.host).await?;
        let fetched = self.fetch_as(login.as_ref(), &session, request, known).await;
        if fetched.as_ref().is_err_and(|error| error.kind() == ErrorKind::Refused) {
            self.identity.renew_soon(cloud, &session.host);
        }
        fetched
    }

    /// Uses the operator's login where it can travel safely, and else the request's own.
    async fn fetch_preferring(
        &self,
        operators: Option<&Credentials>,
        session: &Session<'_>,
        request: &FetchRequest,
        known: Option<&str>,
    ) -> Outcome {
        let own = request.logins.own.as_ref();
        if !operators.is_some_and(|login| needs_tls(login, &request.remote, &self.settings)) {
            return self.fetch_as(operators.or(own), session, request, known).await;
        }
        // The whole exchange is verified, since a forged challenge could send the login anywhere.
        let verified = Session { insecure: false, needs_tls: true, ..session.clone() };
        let may_fall_back = request.insecure || session.host.starts_with("localhost:");
        match self.fetch_as(operators, &verified, request, known).await {
            Err(error) if error.is_unconnected() && may_fall_back => {
                self.fetch_as(own, session, request, known).await.map_err(|error| match error.kind() {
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
        login: Option<&Credentials>,
        session: &Session<'_>,
        request: &FetchRequest,
        known: Option<&str>,
    ) -> Outcome {
        let payload = match &request.remote {
            Remote::Oci(oci) => {
                let mut registry = Registry::connect(session, oci, login, &self.settings).await?;
                oci::fetch(&mut registry, oci, &request.keys, known).await?
            }
            Remote::Http(http) => download::fetch(session, http, login, known).await?,
            Remote::Git(git) => {
                let logins: Vec<_> = request.logins.bare_name.iter().chain(login).collect();
                return git::fetch(session, git, &logins, known).await;
            }
        };
        let Some(payload) = payload else { return Ok(None) };
        let subdirectory = request.remote.subdirectory().to_owned();
        session.work.decode(move |meter| payload.unpack(&subdirectory, meter)).await.map(Some)
    }

    fn announce(&self, action: &str, request: &FetchRequest) {
        (self.settings.on_progress)(&format!("{action} {}", request.remote.to_string().escape_debug()));
    }
}
