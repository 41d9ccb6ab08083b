//! Connects and logs in to a registry, for one fetch.
//!
//! No token outlives its fetch. So none is shared between requests, and every check of a source
//! also checks that its password is still good.

use fkw_program::Credentials;
use reqwest::{StatusCode, Url, header};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::Settings;
use crate::challenge::Challenge;
use crate::cloud::is_registry_of;
use crate::error::{Error, Result};
use crate::location::{Oci, authority};
use crate::login::{IDENTITY_TOKEN, basic};
use crate::oci::parse;
use crate::reply::Reply;
use crate::session::{Access, HttpRequest, Session};
use crate::work::Work;

const MAX_TOKEN_BYTES: usize = 64 << 10;

pub(crate) struct Registry<'a> {
    session: &'a Session<'a>,
    repository: String,
    /// The repository's part of the API, ending in a slash.
    base: Url,
    login: Option<&'a Credentials>,
    has_login: bool,
    challenge: Option<Challenge>,
    authorization: Option<String>,
}

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Registry<'a> {
    pub async fn connect(
        session: &'a Session<'a>,
        oci: &Oci,
        login: Option<&'a Credentials>,
        settings: &Settings,
    ) -> Result<Self> {
        let (host, repository) = api_address(&oci.host, &oci.repository);
        let url = |scheme, path: &str| {
            Url::parse(&format!("{scheme}://{host}/v2/{path}"))
                .map_err(|error| Error::invalid(format!("not a valid host: {error}")))
        };
        let is_plain = match settings.plain_http {
            _ if session.needs_tls => false,
            Some(true) => true,
            Some(false) if !session.insecure => false,
            _ if session.insecure || host.starts_with("localhost:") => {
                speaks_only_http(session, url("https", "")?, url("http", "")?).await?
            }
            _ => false,
        };
        let base = url(if is_plain { "http" } else { "https" }, &format!("{repository}/"))?;
        Ok(Self { session, repository, base, login, has_login: false, challenge: None, authorization: None })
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
        let reply = self.send(call).await?;
        reply.success(what, self.has_login, |reply| {
            let is_forbidden = reply.status == StatusCode::FORBIDDEN && self.has_login;
            has_error_code(reply)
                || reply.url.origin() == self.base.origin()
                    && (reply.is_challenge(self.has_login) || is_forbidden)
        })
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
        let offered =
            reply.headers.get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        self.challenge = Challenge::choose(offered).or(self.challenge.take());
        let Some(challenge) = self.challenge.clone() else { return Ok(reply) };
        self.authorization = self.authorize(challenge, reply.is_private).await?;
        if self.authorization == call.authorization {
            return Ok(reply);
        }
        call.authorization.clone_from(&self.authorization);
        self.session.send(&call).await
    }

    async fn authorize(&mut self, challenge: Challenge, is_private: bool) -> Result<Option<String>> {
        self.has_login |= self.login.is_some();
        let Challenge::Bearer { realm, service, scope } = challenge else { return Ok(self.login.map(basic)) };

        let mut url = self.follow(&self.base, &realm)?;
        if self.session.cloud.is_some_and(|cloud| !is_registry_of(cloud, &authority(&url))) {
            return Err(Error::refused("its token service is outside the cloud, so it is sent no token"));
        }
        // The registry is sent the token, so it must not get to read one from any private page.
        let access = if is_private { Access::Near(self.base.origin()) } else { Access::Public };
        // Behind a proxy or a path prefix, a repository's scope is not its name in the URL.
        let scope = scope.unwrap_or_else(|| format!("repository:{}:pull", self.repository));
        let mut fields = Vec::from_iter(service.as_deref().map(|service| ("service", service)));
        let call = match self.login {
            Some(login) if login.username == IDENTITY_TOKEN => {
                fields.extend([("scope", &*scope), ("client_id", "function-kcl-wasm")]);
                fields.extend([("grant_type", "refresh_token"), ("refresh_token", &login.password)]);
                HttpRequest::post_form(url, access, &fields)
            }
            login => {
                fields.extend(scope.split_whitespace().map(|scope| ("scope", scope)));
                url.query_pairs_mut().extend_pairs(fields);
                HttpRequest { authorization: login.map(basic), ..HttpRequest::get_document(url, access) }
            }
        };
        let reply = self.session.send(&call).await?;
        // OAuth's way to say that a refresh token is no longer good.
        if reply.status == StatusCode::BAD_REQUEST && error_document(&reply)["error"] == "invalid_grant" {
            return Err(Error::refused(format!("{} refused the identity token", reply.host)));
        }
        let is_refusal = |reply: &Reply| {
            reply.status == StatusCode::UNAUTHORIZED
                || reply.status == StatusCode::FORBIDDEN && error_document(reply).is_object()
                || has_error_code(reply)
        };
        let reply = reply.success("token service", self.has_login, is_refusal)?;
        let (Token { token, access_token }, _) = parse(self.work(), reply.body, "token").await?;
        let token =
            token.into_iter().chain(access_token).find(|token| (1..=MAX_TOKEN_BYTES).contains(&token.len()));
        let token =
            token.ok_or_else(|| Error::invalid("the registry's token is empty or too long").into_outage())?;
        Ok(Some(format!("Bearer {token}")))
    }
}

/// Docker Hub serves its API at another host, and keeps its own images under `library`.
fn api_address<'a>(host: &'a str, repository: &str) -> (&'a str, String) {
    if !matches!(host, "docker.io" | "index.docker.io") {
        return (host, repository.to_owned());
    }
    let owner = if repository.contains('/') { "" } else { "library/" };
    ("registry-1.docker.io", format!("{owner}{repository}"))
}

pub(crate) fn error_document(reply: &Reply) -> Json {
    serde_json::from_slice(&reply.error_page).unwrap_or_default()
}

/// Whether a failure has the body that the distribution specification gives it, and is not a passing one.
pub(crate) fn has_error_code(reply: &Reply) -> bool {
    let document = error_document(reply);
    let code = document["errors"][0]["code"].as_str();
    code.is_some_and(|code| !["UNAVAILABLE", "UNKNOWN", "TOOMANYREQUESTS"].contains(&code))
}

/// For a registry that may use either. HTTPS is kept unless it cannot connect and plain HTTP answers.
async fn speaks_only_http(session: &Session<'_>, secure: Url, plain: Url) -> Result<bool> {
    let ping = |url| HttpRequest::get_document(url, Access::MayReachPrivate);
    match session.attempt(&ping(secure)).await {
        // A TLS port answers plain text with a 400.
        Err(failure) if failure.error.is_unconnected() => match session.send(&ping(plain)).await {
            Ok(reply) => Ok(reply.status != StatusCode::BAD_REQUEST),
            Err(error) => Err(error),
        },
        _ => Ok(false),
    }
}

#[test]
fn only_docker_hubs_names_are_rewritten() {
    for (host, repository, expected) in [
        ("docker.io", "app", ("registry-1.docker.io", "library/app")),
        ("index.docker.io", "team/app", ("registry-1.docker.io", "team/app")),
        ("docker.io.example.org", "app", ("docker.io.example.org", "app")),
    ] {
        let (host, repository) = api_address(host, repository);
        assert_eq!((host, &*repository), expected);
    }
}
