//! The HTTP exchanges of one fetch: redirects, retries and limits.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode, Url};

use super::client::{Clients, causes, root_cause};
use super::location::authority;
use crate::allowance::Allowance;
use crate::error::{Error, Result};

const MAX_REDIRECTS: usize = 10;
/// The pauses before the second and the third attempt.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(400)];
/// A longer `Retry-After` fails the request, and the store keeps the pause instead.
const MAX_WAIT: Duration = Duration::from_secs(5);
/// The most that a manifest, a token or a page of tags may take.
pub(super) const MAX_DOCUMENT_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct Call {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(HeaderName, String)>,
    /// Sent to the scheme, host and port of `url` alone, never to where it redirects.
    pub authorization: Option<String>,
    pub body: Option<Bytes>,
    /// None means the limit of a whole source.
    pub max_bytes: Option<usize>,
}

impl Call {
    pub fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            headers: Vec::new(),
            authorization: None,
            body: None,
            max_bytes: None,
        }
    }
}

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Who answered, after any redirects.
    pub url: Url,
    /// Empty unless the call succeeded: an error page may be anything that the pod can reach.
    pub body: Bytes,
}

impl Answer {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// `what` names the thing that was asked for.
    pub fn success(self, what: &str, had_login: bool) -> Result<Self> {
        let (host, status) = (authority(&self.url), self.status);
        match status.as_u16() {
            200 | 203 => Ok(self),
            401 | 403 if had_login => {
                Err(Error::refused(format!("{host} refused the credentials ({status})")))
            }
            401 | 403 => {
                Err(Error::refused(format!("{host} wants credentials, and none are given for it ({status})")))
            }
            404 | 410 => Err(Error::not_found(format!("{host} has no {what} ({status})"))),
            _ => Err(Error::invalid(format!("{host} answered {status}"))),
        }
    }
}

/// Why one attempt failed.
pub(super) struct Failure {
    pub error: Error,
    /// No connection was made, or its TLS failed.
    pub unconnected: bool,
    retry: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, unconnected: false, retry: false }
    }
}

pub(super) struct Session<'a> {
    pub clients: &'a Clients,
    pub allowance: Arc<Allowance>,
    pub insecure: bool,
}

impl Session<'_> {
    /// Tries again after a broken connection or an answer that asks for it.
    pub async fn send(&self, call: &Call) -> Result<Answer> {
        let mut pauses = BACK_OFF.into_iter();
        loop {
            let Failure { error, retry, .. } = match self.attempt(call).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            match pauses.next().map(|pause| pause.max(error.retry_after().unwrap_or_default())) {
                Some(pause) if retry && pause <= MAX_WAIT => tokio::time::sleep(pause).await,
                _ => return Err(error),
            }
        }
    }

    pub async fn attempt(&self, call: &Call) -> std::result::Result<Answer, Failure> {
        let mut url = call.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(call, &url).await?;
            let (status, host) = (response.status(), authority(&url));
            let location = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
            if let (301..=303 | 307 | 308, Some(location)) = (status.as_u16(), location) {
                url = self.follow(&url, location)?;
            } else if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
                let error = Error::unavailable(format!("{host} answered {status}"))
                    .with_retry_after(retry_after(&response));
                return Err(Failure { error, unconnected: false, retry: true });
            } else {
                let headers = response.headers().clone();
                let has_body = status.is_success() && call.method != Method::HEAD;
                let body =
                    if has_body { self.read(response, call.max_bytes, &host).await? } else { Bytes::new() };
                return Ok(Answer { status, headers, url, body });
            }
        }
        Err(Error::invalid(format!("it redirects more than {MAX_REDIRECTS} times")).into())
    }

    /// Resolves an address that `from` pointed to.
    pub fn follow(&self, from: &Url, location: &str) -> Result<Url> {
        let invalid =
            || Error::invalid(format!("{} points to something that is not an HTTP URL", authority(from)));
        let mut url = from.join(location).map_err(|_| invalid())?;
        url.set_username("").and(url.set_password(None)).map_err(|()| invalid())?;
        match url.scheme() {
            "http" if from.scheme() == "https" && !self.insecure => {
                Err(Error::refused(format!("{} points from HTTPS to plain HTTP", authority(from))))
            }
            "http" | "https" => Ok(url),
            _ => Err(invalid()),
        }
    }

    async fn exchange(&self, call: &Call, url: &Url) -> std::result::Result<Response, Failure> {
        let mut request =
            self.clients.for_url(url, self.insecure).await?.request(call.method.clone(), url.clone());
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
        request.send().await.map_err(|error| broken(&error, &authority(url), "cannot reach"))
    }

    async fn read(
        &self,
        mut response: Response,
        max_bytes: Option<usize>,
        host: &str,
    ) -> std::result::Result<Bytes, Failure> {
        let limits = self.allowance.limits();
        let check = |length: u64| match max_bytes {
            Some(max) if length > max as u64 => {
                Err(Error::limit(format!("{host} sent more than the {max} bytes expected")))
            }
            _ if length > limits.bytes as u64 => Err(limits.too_large()),
            _ => Ok(()),
        };
        check(response.content_length().unwrap_or(0))?;
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| broken(&error, host, "the download was cut off by"))?
        {
            check((body.len() + chunk.len()) as u64)?;
            self.allowance.hold(chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        Ok(body.into_boxed_slice().into())
    }
}

fn broken(error: &reqwest::Error, host: &str, what: &str) -> Failure {
    if let Some(refusal) = causes(error).find_map(|cause| cause.downcast_ref::<Error>()) {
        return refusal.clone().into();
    }
    if error.is_timeout() {
        return Error::unavailable(format!("{host} stalled, and sent nothing for too long")).into();
    }
    let unconnected = error.is_connect();
    Failure {
        error: Error::unavailable(format!("{what} {host}: {}", root_cause(error))),
        unconnected,
        retry: true,
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}
