//! Decides which login, if any, a host is sent.

use std::collections::BTreeMap;
use std::fs;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use fkw_program::{Credentials, Hasher};
use serde::Deserialize;

use crate::Policy;
use crate::error::{Error, Result};
use crate::location::{Oci, Remote};
use crate::reference::{GIT_HOSTS, Reference};
use crate::{Settings, decode_text};

/// What one request may send to one host.
#[derive(Clone, Default)]
pub struct Logins {
    /// It is preferred. Its `url` is what the operator wrote beside it.
    pub(crate) operators: Option<Credentials>,
    /// The request's own.
    pub(crate) own: Option<Credentials>,
}

impl Logins {
    /// Keeps only what the request itself gave.
    pub fn without_operators(self) -> Self {
        Self { operators: None, ..self }
    }

    pub(crate) fn size(&self) -> usize {
        let size = |login: &Credentials| login.url.len() + login.username.len() + login.password.len();
        self.operators.iter().chain(&self.own).map(size).sum()
    }

    pub(crate) fn hash_into(&self, hasher: &mut Hasher) {
        for login in [&self.operators, &self.own] {
            hasher.list(&login.as_ref().map_or(Vec::new(), |login| vec![login.url.clone(), basic(login)]));
        }
    }
}

/// Returns `None` if there is nothing to send. A token may come as the user name alone.
pub(crate) fn login(url: &str, username: &str, password: &str) -> Option<Credentials> {
    // A Secret made from a file usually ends in a newline.
    let [url, username, password] =
        [url, username, password].map(|text| text.trim_end_matches(['\r', '\n']).to_owned());
    (!username.is_empty() || !password.is_empty()).then_some(Credentials { url, username, password })
}

/// The value of an `Authorization` header.
pub(crate) fn basic(login: &Credentials) -> String {
    format!("Basic {}", BASE64.encode(format!("{}:{}", login.username, login.password)))
}

/// Whether the operator has not allowed this login of theirs to travel without verified TLS.
pub(crate) fn needs_tls(operators: &Credentials, remote: &Remote, settings: &Settings) -> bool {
    let is_plain_registry = matches!(remote, Remote::Oci(oci)
        if settings.plain_http == Some(true) || !settings.serves_tenants && oci.host.starts_with("localhost:"));
    !is_plain_registry && !operators.url.trim().starts_with("http://")
}

impl Reference {
    /// The URL's own login; else the operator's, filled in from the request's, where each is for this host.
    pub fn logins_for(
        &self,
        request: &Credentials,
        is_source: bool,
        settings: &Settings,
        policy: &Policy,
    ) -> Logins {
        if let Some(login) = self.login.clone().filter(|_| !self.is_operators) {
            return Logins { operators: None, own: Some(login) };
        }
        let host = self.remote.host();
        let operator = &settings.credentials;
        let is_for_host = |url: &str| canonical_host(url) == canonical_host(&host);
        let operator_names_host = is_for_host(&operator.url);
        let request_applies = if request.url.is_empty() {
            // Without a URL it can only be meant for the source, or for the operator's host.
            operator_names_host || (is_source && !matches!(self.remote, Remote::Http(_)))
        } else {
            is_for_host(&request.url)
        };
        // The operator's password never goes to a host that only a tenant has chosen.
        let is_git_host = matches!(&self.remote, Remote::Git(git) if git.url.scheme() == "https" && GIT_HOSTS.contains(&&*host));
        let operator_applies = operator_names_host
            || (operator.url.is_empty()
                && (is_git_host && is_source || is_for_host(&request.url) && policy.names(&host)));
        // Nor in the clear, because a tenant wrote `http://`.
        let is_downgraded = self.remote.is_plain_url() && !operator.url.starts_with("http://");

        let request = request_applies.then_some(request);
        let has_login = !(operator.username.is_empty() && operator.password.is_empty());
        let operators = match &self.login {
            None if operator_applies && has_login && !is_downgraded => {
                layered(&operator.url, &[Some(operator), request])
            }
            in_url => in_url.clone(),
        };
        Logins { operators, own: layered("", &[request]) }
    }
}

/// Takes each field from the first layer that has it.
fn layered(url: &str, layers: &[Option<&Credentials>]) -> Option<Credentials> {
    let field = |read: fn(&Credentials) -> &str| {
        layers.iter().flatten().map(|layer| read(layer)).find(|text| !text.is_empty())
    };
    login(url, field(|layer| &layer.username).unwrap_or_default(), field(|layer| &layer.password)?)
}

/// The host and port of `host`, `https://host/v1/` or `oci://host/repository`.
fn canonical_host(url: &str) -> String {
    let rest = url.trim().split_once("://").map_or(url.trim(), |(_, rest)| rest);
    let host = rest.split('/').next().unwrap_or_default().trim_end_matches(":443").to_ascii_lowercase();
    if matches!(&*host, "index.docker.io" | "registry-1.docker.io") { "docker.io".to_owned() } else { host }
}

#[derive(Deserialize)]
struct DockerConfig {
    auths: Option<BTreeMap<String, DockerAuth>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerAuth {
    auth: String,
    username: String,
    password: String,
}

/// The file is read each time, because a cloud registry's password is replaced every few hours.
pub(crate) fn docker_login(remote: &Remote, settings: &Settings) -> Result<Option<Credentials>> {
    let (Remote::Oci(Oci { host, .. }), Some(file)) = (remote, &settings.docker_config) else {
        return Ok(None);
    };
    let Ok(bytes) = fs::read(file) else { return Ok(None) };
    let text = decode_text(&bytes).map_err(|error| error.about(file.display()))?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    let invalid = |error: serde_json::Error| match error.is_data() {
        // About a wrong type, the parser's own message quotes the value.
        true => format!("{}: line {} is not valid Docker configuration", file.display(), error.line()),
        false => format!("{}: not valid JSON: {error}", file.display()),
    };
    let config: DockerConfig = serde_json::from_str(&text).map_err(|error| Error::invalid(invalid(error)))?;
    let mut entries =
        config.auths.into_iter().flatten().filter(|(url, _)| canonical_host(url) == canonical_host(host));
    Ok(entries.find_map(|(url, entry)| {
        let pair = BASE64
            .decode(entry.auth.trim())
            .ok()
            .and_then(|pair| String::from_utf8(pair).ok())
            .unwrap_or_default();
        let (username, password) = pair.split_once(':').unwrap_or((&entry.username, &entry.password));
        login(&url, username, password)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_to_the_host_that_it_is_for() {
        let credentials = |url: Option<&str>, name: &str| match url {
            Some(url) => {
                Credentials { url: url.to_owned(), username: name.to_owned(), password: name.to_owned() }
            }
            None => Credentials::default(),
        };
        // The source, whether it is the request's own, the request's URL, the operator's, and whose login is sent.
        for (source, is_source, request, operator, expected) in [
            ("oci://a.example/x", false, Some("https://A.example/"), None, Some("tenant")),
            ("oci://a.example:5000/x", true, Some("a.example"), None, None),
            ("oci://b.example/x", true, Some("a.example"), None, None),
            ("oci://docker.io/x/y", true, Some("https://index.docker.io/v1/"), None, Some("tenant")),
            ("github.com/o/r", true, Some(""), None, Some("tenant")),
            ("oci://a.example/x", false, Some(""), None, None),
            ("oci://a.example/x", true, Some("a.example"), Some("a.example"), Some("operator")),
            ("oci://b.example/x", true, Some("b.example"), Some("a.example"), Some("tenant")),
            ("oci://b.example/x", true, Some("b.example"), Some(""), Some("tenant")),
            ("oci://named.example/x", true, Some("named.example"), Some(""), Some("operator")),
            ("github.com/o/r", true, None, Some(""), Some("operator")),
            ("git::https://github.com.b.example/o/r", true, None, Some(""), None),
            ("git::http://a.example/r", true, None, Some("a.example"), None),
        ] {
            let allowed_sources = vec!["oci://named.example".to_owned()];
            let settings = Settings {
                credentials: credentials(operator, "operator"),
                allowed_sources,
                ..Settings::default()
            };
            let reference = Reference::from_source(source, &settings).unwrap().unwrap();
            let login = reference.logins_for(
                &credentials(request, "tenant"),
                is_source,
                &settings,
                &Policy::new(&settings).unwrap(),
            );
            assert_eq!(
                login.operators.or(login.own).map(|login| login.password).as_deref(),
                expected,
                "{source} {request:?} {operator:?}"
            );
        }
    }
}
