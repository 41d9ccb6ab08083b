//! Connects and logs in to a registry, for one fetch.
//!
//! No token outlives its fetch. So none is shared between requests, and every check of a source
//! also checks that its password is still good.

use std::collections::HashMap;

use fkw_program::Credentials;
use reqwest::{StatusCode, Url, header};
use serde::Deserialize;

use crate::Settings;
use crate::error::{Error, Result};
use crate::location::Oci;
use crate::login::basic;
use crate::oci::parse;
use crate::session::{Access, HttpRequest, MAX_DOCUMENT_BYTES, Reply, Session};
use crate::work::Work;

const MAX_TOKEN_BYTES: usize = 64 << 10;

pub(crate) struct Registry<'a> {
    session: &'a Session<'a>,
    oci: &'a Oci,
    /// The repository's part of the API, ending in a slash.
    base: Url,
    /// A fault in the Docker configuration matters only once the registry asks for a login.
    login: Result<Option<Credentials>>,
    has_login: bool,
    challenge: Option<Challenge>,
    authorization: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Challenge {
    Basic,
    Bearer { realm: String, service: Option<String> },
}

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Registry<'a> {
    pub async fn connect(
        session: &'a Session<'a>,
        oci: &'a Oci,
        login: Result<Option<Credentials>>,
        settings: &Settings,
    ) -> Result<Self> {
        let host = if matches!(&*oci.host, "docker.io" | "index.docker.io") {
            "registry-1.docker.io"
        } else {
            &oci.host
        };
        let url = |scheme, path: &str| {
            Url::parse(&format!("{scheme}://{host}/v2/{path}"))
                .map_err(|error| Error::invalid(format!("not a valid host: {error}")))
        };
        let is_plain = match settings.plain_http {
            Some(true) => true,
            _ if session.needs_tls => false,
            Some(false) if !session.insecure => false,
            _ if session.insecure || host.starts_with("localhost:") => {
                speaks_only_http(session, url("https", "")?, url("http", "")?).await?
            }
            _ => false,
        };
        let base = url(if is_plain { "http" } else { "https" }, &format!("{}/", oci.repository))?;
        Ok(Self { session, oci, base, login, has_login: false, challenge: None, authorization: None })
    }

    pub fn work(&self) -> &'a Work {
        self.session.work
    }

    /// Whether a login has been sent.
    pub fn has_login(&self) -> bool {
        self.has_login
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        self.follow(&self.base, &format!("./{path}"))
    }

    pub fn follow(&self, from: &Url, location: &str) -> Result<Url> {
        self.session.follow(from, location)
    }

    /// Fails unless the reply is a success. `what` names the thing that is asked for.
    pub async fn get(&mut self, call: HttpRequest, what: &str) -> Result<Reply> {
        self.send(call).await?.success(what, self.has_login)
    }

    /// Logs in when asked to, and again when a token has expired, which some registries call a 403.
    pub async fn send(&mut self, mut call: HttpRequest) -> Result<Reply> {
        let origin = self.base.origin();
        if call.url.origin() != origin {
            return self.session.send(&call).await;
        }
        call.authorization.clone_from(&self.authorization);
        let reply = self.session.send(&call).await?;
        // Storage that the registry redirects to has no claim on its login.
        if !matches!(reply.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            || reply.url.origin() != origin
        {
            return Ok(reply);
        }
        let mut offered =
            reply.headers.get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        self.challenge = offered.find_map(Challenge::parse).or(self.challenge.take());
        let Some(challenge) = self.challenge.clone() else { return Ok(reply) };
        self.authorization = self.authorize(challenge, reply.is_private).await?;
        if self.authorization == call.authorization {
            return Ok(reply);
        }
        call.authorization.clone_from(&self.authorization);
        self.session.send(&call).await
    }

    async fn authorize(&mut self, challenge: Challenge, is_private: bool) -> Result<Option<String>> {
        let login = self.login.clone()?;
        self.has_login |= login.is_some();
        let basic = login.as_ref().map(basic);
        let Challenge::Bearer { realm, service } = challenge else { return Ok(basic) };

        let mut url = self.follow(&self.base, &realm)?;
        let scope = format!("repository:{}:pull", self.oci.repository);
        url.query_pairs_mut()
            .extend_pairs(service.map(|service| ("service", service)))
            .append_pair("scope", &scope);
        // The registry is sent the token, so it must not get to read one from any private page.
        let access = if is_private { Access::Near(self.base.origin()) } else { Access::Public };
        let call = HttpRequest {
            authorization: basic,
            max_bytes: Some(MAX_DOCUMENT_BYTES),
            ..HttpRequest::get(url, access)
        };
        let reply = self.session.send(&call).await?.success("token service", self.has_login)?;
        let (Token { token, access_token }, _) = parse(self.work(), reply.body, "token").await?;
        let token =
            token.into_iter().chain(access_token).find(|token| (1..=MAX_TOKEN_BYTES).contains(&token.len()));
        Ok(Some(format!(
            "Bearer {}",
            token.ok_or_else(|| Error::invalid("the registry's token is empty or too long"))?
        )))
    }
}

/// For a registry that may use either. HTTPS is kept unless it cannot connect and plain HTTP answers.
async fn speaks_only_http(session: &Session<'_>, secure: Url, plain: Url) -> Result<bool> {
    let ping =
        |url| HttpRequest { max_bytes: Some(MAX_DOCUMENT_BYTES), ..HttpRequest::get(url, Access::Private) };
    match session.attempt(&ping(secure)).await {
        // A TLS port answers plain text with a 400.
        Err(failure) if failure.error.is_unconnected() => match session.send(&ping(plain)).await {
            Ok(reply) => Ok(reply.status != StatusCode::BAD_REQUEST),
            Err(error) => Err(error),
        },
        _ => Ok(false),
    }
}

impl Challenge {
    fn parse(header: &str) -> Option<Self> {
        let (scheme, mut rest) = header.split_once(' ').unwrap_or((header, ""));
        if scheme.eq_ignore_ascii_case("basic") {
            return Some(Self::Basic);
        }
        let mut parameters = HashMap::new();
        while let Some((name, after)) = rest.split_once('=') {
            let value;
            (value, rest) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"')?,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            parameters
                .entry(name.trim_matches([',', ' ']).to_ascii_lowercase())
                .or_insert_with(|| value.to_owned());
        }
        let realm = parameters.remove("realm").filter(|_| scheme.eq_ignore_ascii_case("bearer"))?;
        Some(Self::Bearer { realm, service: parameters.remove("service") })
    }
}
