//! The HTTP exchanges of one fetch: redirects, retries and limits.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use fkw_program::Cloud;
use reqwest::header::{self, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode, Url};

use crate::Policy;
use crate::address::Scope;
use crate::body::Body;
use crate::client::{Clients, root_cause};
use crate::error::{Error, Result};
use crate::location::authority;
use crate::reply::Reply;
use crate::work::Work;

const MAX_REDIRECTS: usize = 10;
/// The pauses before the second and the third attempt.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
/// A longer `Retry-After` fails the request, and the store keeps the pause instead.
const MAX_WAIT: Duration = Duration::from_secs(5);
/// How long an origin is left alone after a 429 that names no time.
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(60);
const MAX_ERROR_PAGE_BYTES: usize = 8 << 10;
/// What the HTTP and TLS libraries buffer for one connection.
const CONNECTION_BYTES: usize = 1 << 20;
/// The most that a manifest, a token or a page of tags may take.
pub(crate) const MAX_DOCUMENT_BYTES: usize = 4 << 20;

/// Which addresses a call may lead to, on hosts that `--allow-source` does not name.
#[derive(Clone)]
pub(crate) enum Access {
    /// For a body that the tenant gets to see, whatever it holds.
    Public,
    /// For the protocols of git and of registries, which no other service speaks.
    MayReachPrivate,
    /// Private addresses at this origin, and elsewhere only over verified HTTPS.
    Near(url::Origin),
    /// For a cloud's identity service, which only the operator's environment can name. It may not redirect.
    CloudService,
    /// The same, on the pod's node, where no proxy leads.
    NodeService,
}

#[derive(Clone)]
pub(crate) struct HttpRequest {
    pub access: Access,
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(HeaderName, String)>,
    /// Sent to the scheme, host and port of `url` alone, never to where it redirects.
    pub authorization: Option<String>,
    /// It may hold a token, so it is not sent elsewhere either.
    pub body: Option<Bytes>,
    /// None means the limit of a whole source.
    pub max_bytes: Option<usize>,
}

impl HttpRequest {
    pub fn get(url: Url, access: Access) -> Self {
        Self {
            access,
            method: Method::GET,
            url,
            headers: Vec::new(),
            authorization: None,
            body: None,
            max_bytes: None,
        }
    }

    /// A call whose reply is a document of limited size.
    pub fn get_document(url: Url, access: Access) -> Self {
        Self { max_bytes: Some(MAX_DOCUMENT_BYTES), ..Self::get(url, access) }
    }

    pub fn post_form(url: Url, access: Access, fields: &[(&str, &str)]) -> Self {
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self {
            method: Method::POST,
            headers: vec![(header::CONTENT_TYPE, "application/x-www-form-urlencoded".to_owned())],
            body: Some(form.into()),
            ..Self::get_document(url, access)
        }
    }
}

/// Why one attempt failed.
pub(crate) struct Failure {
    pub error: Error,
    retry: bool,
    is_rate_limit: bool,
}

impl Failure {
    fn transient(error: Error) -> Self {
        Self { retry: true, ..error.into() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, retry: false, is_rate_limit: false }
    }
}

#[derive(Clone)]
pub(crate) struct Session<'a> {
    pub clients: &'a Clients,
    pub policy: &'a Policy,
    pub work: &'a Work,
    /// The source's own host.
    pub host: String,
    pub insecure: bool,
    /// It carries a login of the operator's that may travel only over verified TLS.
    pub needs_tls: bool,
    /// It carries a token that may go only to this cloud's registries.
    pub cloud: Option<Cloud>,
    /// As in the [`FetchRequest`](crate::FetchRequest).
    pub redirects: Option<&'a [String]>,
    /// Set once the server has dialled a peer that may not be public. Nothing that it sent is quoted.
    pub hides_replies: &'a AtomicBool,
}

impl Session<'_> {
    /// What a message may call the host of `url`, which a private peer may have chosen.
    fn name(&self, url: &Url) -> String {
        let host = authority(url);
        if self.hides_replies.load(Relaxed) && host != self.host {
            "the host that it points to".to_owned()
        } else {
            host
        }
    }

    /// Tries again after a broken connection or a reply that asks for it.
    pub async fn send(&self, call: &HttpRequest) -> Result<Reply> {
        let mut pauses = BACK_OFF.into_iter();
        loop {
            let Failure { error, retry, is_rate_limit } = match self.attempt(call).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            match pauses.next().map(|pause| pause.max(error.retry_after().unwrap_or_default())) {
                Some(pause) if retry && pause <= MAX_WAIT => tokio::time::sleep(pause).await,
                _ if is_rate_limit && error.retry_after().is_none() => {
                    return Err(error.with_retry_after(Some(RATE_LIMIT_PAUSE)));
                }
                _ => return Err(error),
            }
        }
    }

    pub async fn attempt(&self, call: &HttpRequest) -> std::result::Result<Reply, Failure> {
        let _connection = self.work.reserve(CONNECTION_BYTES).await?;
        let mut url = call.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let (response, is_private) = self.exchange(call, &url).await?;
            let (status, host) = (response.status(), self.name(&url));
            let location = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
            let location =
                location.filter(|_| !matches!(call.access, Access::CloudService | Access::NodeService));
            if let (301..=303 | 307 | 308, Some(location)) = (status.as_u16(), location) {
                url = self.follow(&url, location)?;
                if call.body.is_some() && url.origin() != call.url.origin() {
                    let error = Error::refused(format!("{host} redirects a POST to another host"));
                    return Err(error.into_outage().into());
                }
            } else if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
                let error = Error::unavailable(format!("{host} answered {status}"))
                    .with_retry_after(retry_after(&response));
                let is_rate_limit = status == StatusCode::TOO_MANY_REQUESTS;
                return Err(Failure { is_rate_limit, ..Failure::transient(error) });
            } else {
                let headers = response.headers().clone();
                let (body, error_page) = if status.is_success() && call.method != Method::HEAD {
                    (self.read(response, call.max_bytes, &host).await?, Vec::new())
                } else {
                    (Body::new(self.work, 0), read_error_page(response).await)
                };
                return Ok(Reply { status, headers, url, host, is_private, body, error_page });
            }
        }
        Err(Error::invalid(format!("it redirects more than {MAX_REDIRECTS} times")).into_outage().into())
    }

    /// Resolves an address that `from` pointed to.
    pub fn follow(&self, from: &Url, location: &str) -> Result<Url> {
        let host = self.name(from);
        let invalid =
            || Error::invalid(format!("{host} points to something that is not an HTTP URL")).into_outage();
        let mut url = from.join(location).map_err(|_| invalid())?;
        url.set_username("").and(url.set_password(None)).map_err(|()| invalid())?;
        match url.scheme() {
            "http" if from.scheme() == "https" && !self.insecure => {
                Err(Error::refused(format!("{host} points from HTTPS to plain HTTP")).into_outage())
            }
            "http" | "https" => Ok(url),
            _ => Err(invalid()),
        }
    }

    /// Also returns whether the peer is known to be private.
    async fn exchange(
        &self,
        call: &HttpRequest,
        url: &Url,
    ) -> std::result::Result<(Response, bool), Failure> {
        let host = self.name(url);
        let route =
            self.clients.route(url, matches!(call.access, Access::NodeService)).await.map_err(|cause| {
                Failure::transient(
                    Error::unavailable(format!("cannot reach {host}: {cause}")).with_unconnected(true),
                )
            })?;
        let scope = route.scope();
        if let Some(scope) = scope.filter(|scope| *scope > self.widest_scope(call, url)) {
            let kind = if scope == Scope::Local { "a loopback or link-local" } else { "a private" };
            let message = format!("{host} is {kind} address, which only --allow-source can allow");
            return Err(Error::refused(message).into_outage().into());
        }
        // Forges redirect to other public hosts, which get no login, and which a tenant could read itself.
        if let Some(prefixes) = self.redirects.filter(|_| *url != call.url)
            && (scope > Some(Scope::Public) || authority(url) == self.host)
        {
            crate::policy::check_redirect(url, prefixes).map_err(Error::into_outage)?;
        }
        if self.policy.serves_tenants && scope != Some(Scope::Public) {
            self.hides_replies.store(true, Relaxed);
        }
        let client = self.clients.client(url, &route, self.insecure).await?;
        // Without this header, a server may choose any encoding.
        let mut request =
            client.request(call.method.clone(), url.clone()).header(header::ACCEPT_ENCODING, "identity");
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        if let Some(authorization) = call.authorization.as_ref().filter(|_| url.origin() == call.url.origin())
        {
            let mut value = HeaderValue::from_str(authorization)
                .map_err(|_| Error::invalid("the token is not valid text"))?;
            value.set_sensitive(true);
            request = request.header(header::AUTHORIZATION, value);
        }
        if let Some(body) = &call.body {
            request = request.body(body.clone());
        }
        let response = request.send().await.map_err(|error| broken(&error, &host, "cannot reach"))?;
        Ok((response, scope > Some(Scope::Public)))
    }

    fn widest_scope(&self, call: &HttpRequest, url: &Url) -> Scope {
        let is_verified = url.scheme() == "https" && !self.insecure;
        match &call.access {
            _ if !self.policy.guards(url) => Scope::Local,
            Access::CloudService | Access::NodeService => Scope::Local,
            Access::MayReachPrivate => Scope::Private,
            Access::Near(origin) if is_verified || url.origin() == *origin => Scope::Private,
            Access::Public | Access::Near(_) => Scope::Public,
        }
    }

    async fn read(
        &self,
        mut response: Response,
        max_bytes: Option<usize>,
        host: &str,
    ) -> std::result::Result<Body, Failure> {
        let limits = self.work.limits;
        let check = |length: u64| match max_bytes {
            Some(max) if length > max as u64 => {
                Err(Error::limit(format!("{host} sent more than was expected")).into_outage())
            }
            None if length > limits.packed_bytes() as u64 => Err(limits.too_large()),
            _ => Ok(()),
        };
        check(response.content_length().unwrap_or(0))?;
        let mut body = Body::new(self.work, max_bytes.unwrap_or(limits.packed_bytes()));
        while let Some(chunk) =
            response.chunk().await.map_err(|error| broken(&error, host, "the download was cut off by"))?
        {
            check((body.len() + chunk.len()) as u64)?;
            body.append(&chunk).await?;
        }
        Ok(body)
    }
}

async fn read_error_page(mut response: Response) -> Vec<u8> {
    let mut page = Vec::new();
    while page.len() < MAX_ERROR_PAGE_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        page.extend(chunk.iter().take(MAX_ERROR_PAGE_BYTES - page.len()));
    }
    page
}

fn broken(error: &reqwest::Error, host: &str, what: &str) -> Failure {
    if error.is_timeout() {
        return Error::unavailable(format!("{host} stalled, and sent nothing for too long")).into();
    }
    // After a semicolon, rustls lists the names in the peer's certificate.
    let cause = crate::trust::explain(root_cause(error));
    let unavailable = |cause| Error::unavailable(format!("{what} {host}: {cause}"));
    let failure = cause
        .split_once("; ")
        .map_or_else(|| unavailable(&*cause), |(cause, names)| unavailable(cause).quoting(names));
    Failure::transient(failure.with_unconnected(error.is_connect()))
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}
