//! Decides which login, if any, a host is sent.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;

use super::Policy;
use super::location::Remote;
use super::reference::{GIT_HOSTS, Reference};
use crate::error::{Error, Result};
use crate::package::decode_text;
use crate::{Credentials, Settings};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Login {
    username: String,
    password: String,
}

impl Login {
    /// A token may come as the user name alone.
    pub(super) fn new(username: &str, password: &str) -> Option<Self> {
        // A Secret made from a file usually ends in a newline.
        let [username, password] =
            [username, password].map(|text| text.trim_end_matches(['\r', '\n']).to_owned());
        (!username.is_empty() || !password.is_empty()).then_some(Self { username, password })
    }

    /// The value of an `Authorization` header.
    pub(super) fn basic(&self) -> String {
        format!("Basic {}", BASE64.encode(format!("{}:{}", self.username, self.password)))
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Login").finish_non_exhaustive()
    }
}

impl Reference {
    /// The URL's own login; else the operator's, filled in from the request's, where each is for this host.
    pub fn login_for(
        &self,
        request: &Credentials,
        is_source: bool,
        settings: &Settings,
        policy: &Policy,
    ) -> Option<Login> {
        if self.login.is_some() {
            return self.login.clone();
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

        let layers =
            [(operator_applies && !is_downgraded).then_some(operator), request_applies.then_some(request)];
        let field = |read: fn(&Credentials) -> &str| {
            layers.into_iter().flatten().map(read).find(|text| !text.is_empty())
        };
        Login::new(field(|layer| &layer.username).unwrap_or_default(), field(|layer| &layer.password)?)
    }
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
pub(super) fn docker_login(file: &Path, host: &str) -> Result<Option<Login>> {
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
    let config: DockerConfig = serde_json::from_str(text).map_err(|error| Error::invalid(invalid(error)))?;
    let mut entries =
        config.auths.into_iter().flatten().filter(|(url, _)| canonical_host(url) == canonical_host(host));
    Ok(entries.find_map(|(_, entry)| {
        let pair = BASE64
            .decode(entry.auth.trim())
            .ok()
            .and_then(|pair| String::from_utf8(pair).ok())
            .unwrap_or_default();
        let (username, password) = pair.split_once(':').unwrap_or((&entry.username, &entry.password));
        Login::new(username, password)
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
            let login = reference.login_for(
                &credentials(request, "tenant"),
                is_source,
                &settings,
                &Policy::new(&settings).unwrap(),
            );
            assert_eq!(
                login.as_ref().map(|login| &*login.password),
                expected,
                "{source} {request:?} {operator:?}"
            );
        }
    }
}
