//! Decides which login, if any, a host is sent.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use fkw_program::{Cloud, Credentials, Hasher};

use crate::Policy;
use crate::Settings;
use crate::cloud::is_registry_of;
use crate::location::Remote;
use crate::reference::{GIT_HOSTS, Reference};

/// Docker's user name for a login whose password is an OAuth refresh token.
pub(crate) const IDENTITY_TOKEN: &str = "<token>";

/// What one request may send to one host.
#[derive(Clone, Default)]
pub struct Logins {
    /// It is preferred. Its `url` is what the operator wrote beside it.
    pub(crate) operators: Option<Credentials>,
    /// The request's own.
    pub(crate) own: Option<Credentials>,
    /// A git URL's `NAME@`, which may be a token. It is tried first, and hides no other login.
    pub(crate) bare_name: Option<Credentials>,
    /// The pod's identity there is used, in place of all others.
    pub(crate) cloud: Option<Cloud>,
}

impl Logins {
    /// Keeps only what the request itself gave.
    pub fn without_operators(self) -> Self {
        Self { operators: None, cloud: None, ..self }
    }

    pub(crate) fn size(&self) -> usize {
        let size = |login: &Credentials| login.url.len() + login.username.len() + login.password.len();
        self.operators.iter().chain(&self.own).chain(&self.bare_name).map(size).sum()
    }

    pub(crate) fn hash_into(&self, hasher: &mut Hasher) {
        hasher.field(self.cloud.map_or("", Cloud::name));
        for login in [&self.operators, &self.own, &self.bare_name] {
            hasher.list(&login.as_ref().map_or(Vec::new(), |login| vec![login.url.clone(), basic(login)]));
        }
    }
}

/// Returns `None` if there is nothing to send. A token may come as the user name alone.
pub(crate) fn login(url: &str, username: &str, password: &str) -> Option<Credentials> {
    // A Secret made from a file usually ends in a newline.
    let [url, username, password] =
        [url, username, password].map(|text| text.trim_end_matches(['\r', '\n']).to_owned());
    (!username.is_empty() || !password.is_empty()).then_some(Credentials {
        url,
        username,
        password,
        cloud: None,
    })
}

/// The value of an `Authorization` header.
pub(crate) fn basic(login: &Credentials) -> String {
    format!("Basic {}", BASE64.encode(format!("{}:{}", login.username, login.password)))
}

/// Whether the operator has not allowed this login of theirs to travel without verified TLS.
pub(crate) fn needs_tls(operators: &Credentials, remote: &Remote, settings: &Settings) -> bool {
    let is_plain_registry = match remote {
        Remote::Oci(oci) => {
            settings.plain_http == Some(true)
                || !settings.serves_tenants && oci.host.starts_with("localhost:")
        }
        Remote::Git(_) | Remote::Http(_) => false,
    };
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
        let (bare_name, in_url) = match &self.login {
            Some(login) if login.password.is_empty() => (Some(login), None),
            login => (None, login.clone()),
        };
        if in_url.is_some() && !self.is_operators {
            return Logins { own: in_url, ..Logins::default() };
        }
        let host = self.remote.host();
        let (is_registry, is_git) = match self.remote {
            Remote::Oci(_) => (true, false),
            Remote::Git(_) => (false, true),
            Remote::Http(_) => (false, false),
        };
        let operator = &settings.credentials;
        let is_for_host = |url: &str| canonical_host(url) == canonical_host(&host);
        let operator_names_host = is_for_host(&operator.url);
        let is_requests_host = if request.url.is_empty() {
            // Without a URL it can only be meant for the source, or for the operator's host.
            operator_names_host || (is_source && (is_registry || is_git))
        } else {
            is_for_host(&request.url)
        };
        // Whoever wrote a dependency or a submodule cannot have the request's login sent in the clear.
        let named_url = if request.url.is_empty() { &operator.url } else { &request.url };
        let request_applies = is_requests_host
            && (is_source || !self.remote.is_plain_url() || named_url.trim().starts_with("http://"));
        // The operator's password never goes to a host that only a tenant has chosen.
        let is_git_host = is_git && !self.remote.is_plain_url() && GIT_HOSTS.contains(&&*host);
        let operator_applies = operator_names_host
            || (operator.url.is_empty()
                && (is_git_host && is_source || is_for_host(&request.url) && policy.names(&host)));
        // Nor in the clear, because a tenant wrote `http://`.
        let is_downgraded = self.remote.is_plain_url() && !operator.url.starts_with("http://");

        let cloud = request.cloud.filter(|cloud| {
            let is_meant =
                if request.url.is_empty() { is_registry_of(*cloud, &host) } else { request_applies };
            // On a laptop, the user's own logins stand in for the pod's.
            let is_at_hand = settings.serves_tenants || settings.cloud.has_identity(*cloud);
            is_meant && is_at_hand && in_url.is_none() && is_registry
        });
        let request = request_applies.then_some(request);
        // The operator's bare name may be a token, so it never becomes part of the request's login.
        let (operators_name, own_name) =
            if self.is_operators { (bare_name, None) } else { (None, bare_name) };
        let own = layered("", &[request, own_name]);
        let has_login = !(operator.username.is_empty() && operator.password.is_empty());
        let from_variables = layered(&operator.url, &[Some(operator), request, bare_name])
            .filter(|_| operator_applies && has_login && !is_downgraded);
        let operators = in_url.or(from_variables).or(operators_name.filter(|_| own.is_none()).cloned());
        match own_name.filter(|_| own.is_none()).cloned() {
            // Only git asks before a login is sent, and so lets several be tried.
            Some(name) if !is_git && cloud.is_none() => Logins { own: Some(name), ..Logins::default() },
            bare_name => Logins { operators, own, bare_name, cloud },
        }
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
pub(crate) fn canonical_host(url: &str) -> String {
    let rest = url.trim().split_once("://").map_or(url.trim(), |(_, rest)| rest);
    let host = rest.split('/').next().unwrap_or_default().trim_end_matches(":443").to_ascii_lowercase();
    if matches!(&*host, "index.docker.io" | "registry-1.docker.io") { "docker.io".to_owned() } else { host }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_to_the_host_that_it_is_for() {
        let credentials = |url: Option<&str>, name: &str| match url {
            Some(url) => login(url, name, name).unwrap(),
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
            ("git::https://name@a.example/r", true, Some("a.example"), None, Some("tenant")),
            ("oci://name@a.example/x", true, Some(""), None, Some("tenant")),
            ("oci://token@a.example/x", true, None, Some("a.example"), Some("")),
            ("git::https://name:url@a.example/r", true, Some("a.example"), Some("a.example"), Some("url")),
            ("git::http://a.example/r", true, None, Some("a.example"), None),
            ("git::http://a.example/r", true, Some("a.example"), None, Some("tenant")),
            ("git::http://a.example/r", false, Some("http://a.example"), None, Some("tenant")),
            ("git::http://a.example/r", false, Some("https://a.example"), None, None),
            ("git::http://a.example:443/r", false, Some("a.example"), None, None),
            ("git::http://a.example/r", false, Some(""), Some("a.example"), None),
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
