//! The operator's rules for remote sources: allowed prefixes and pinning.

use fkw_program::path;
use reqwest::Url;

use crate::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::location::{Git, Http, Remote, authority};
use crate::reference::GIT_HOSTS;

pub struct Policy {
    prefixes: Vec<Prefix>,
    require_pinned: bool,
    /// A command acts for the owner of the machine, who may well run a registry on it.
    pub(crate) serves_tenants: bool,
}

/// A place, as whole segments. `git::` and a final `.git` are no part of it.
#[derive(Debug, PartialEq)]
struct Prefix {
    scheme: String,
    host: String,
    segments: Vec<String>,
}

impl Prefix {
    fn new(scheme: &str, host: &str, path: &str) -> Self {
        let segments =
            path::segments(path).map(|segment| segment.trim_end_matches(".git").to_owned()).collect();
        Self { scheme: scheme.to_owned(), host: host.to_ascii_lowercase(), segments }
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches("git::");
        let is_shorthand = GIT_HOSTS.contains(&text.split('/').next()?);
        let url = Url::parse(&if is_shorthand { format!("https://{text}") } else { text.to_owned() }).ok()?;
        let is_plain = url.has_host() && url.query().is_none() && !text.contains(['@', '*']);
        let has_tag = url.scheme() == "oci" && url.path().contains(':');
        (is_plain && !has_tag && ["oci", "https", "http"].contains(&url.scheme())).then(|| Self::of_url(&url))
    }

    fn of_url(url: &Url) -> Self {
        Self::new(url.scheme(), &authority(url), url.path())
    }

    fn covers(&self, remote: &Remote) -> bool {
        self.holds(&match remote {
            Remote::Oci(oci) => Self::new("oci", &oci.host, &oci.repository),
            Remote::Git(Git { url, .. }) | Remote::Http(Http { url, .. }) => Self::of_url(url),
        })
    }

    fn holds(&self, other: &Self) -> bool {
        self.scheme == other.scheme
            && self.host == other.host
            && other.segments.starts_with(&self.segments)
            && !other.segments.iter().any(|segment| may_traverse(segment))
    }
}

/// Whether `--allow-source` would take it.
pub fn is_prefix(text: &str) -> bool {
    Prefix::parse(text).is_some()
}

/// Whether `remote` lies under a prefix that is written as for `--allow-source`.
pub fn is_under(prefix: &str, remote: &Remote) -> bool {
    Prefix::parse(prefix).is_some_and(|prefix| prefix.covers(remote))
}

/// Fails unless a redirect's target lies under one of a tenant's prefixes.
pub(crate) fn check_redirect(url: &Url, prefixes: &[String]) -> Result<()> {
    let place = Prefix::of_url(url);
    if prefixes.iter().filter_map(|text| Prefix::parse(text)).any(|prefix| prefix.holds(&place)) {
        return Ok(());
    }
    let cause = "it redirects to a place that is not under any allowed prefix";
    Err(Error::new(ErrorKind::Forbidden("sources.allow"), cause))
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let parse = |text: &String| {
            let expected =
                "expected a prefix such as oci://HOST/PATH/, https://HOST/PATH/ or github.com/OWNER/";
            Prefix::parse(text).ok_or_else(|| Error::invalid(format!("--allow-source {text}: {expected}")))
        };
        Ok(Self {
            prefixes: settings.allowed_sources.iter().map(parse).collect::<Result<_>>()?,
            require_pinned: settings.require_pinned,
            serves_tenants: settings.serves_tenants,
        })
    }

    pub fn check(&self, remote: &Remote) -> Result<()> {
        let is_allowed = self.prefixes.iter().any(|prefix| prefix.covers(remote));
        if !self.prefixes.is_empty() && !is_allowed {
            return Err(Error::refused("it is not under any prefix that --allow-source allows"));
        }
        if self.require_pinned && !remote.is_pinned() {
            let needed = match remote {
                Remote::Oci(_) => "a digest, as in @sha256:...",
                Remote::Git(_) => "a commit of 40 digits",
                Remote::Http(_) => "?checksum=sha256:...",
            };
            return Err(Error::refused(format!("--require-pinned-sources is set, so it must have {needed}")));
        }
        Ok(())
    }

    /// Whether a prefix has this host and port.
    pub(crate) fn names(&self, host: &str) -> bool {
        self.prefixes.iter().any(|prefix| prefix.host == host)
    }

    /// Whether the addresses of `url` are limited to a scope.
    pub(crate) fn guards(&self, url: &Url) -> bool {
        self.serves_tenants && !self.names(&authority(url))
    }
}

/// Whether some servers would read a segment as a step up, out of its prefix.
fn may_traverse(segment: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(segment).decode_utf8_lossy();
    decoded.split(['/', '\\', ';']).any(|part| part == "..")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reference;

    fn allows(settings: &Settings, source: &str) -> bool {
        let reference = Reference::from_source(source, settings).unwrap().unwrap();
        Policy::new(settings).unwrap().check(&reference.remote).is_ok()
    }

    #[test]
    fn a_prefix_matches_whole_hosts_and_segments() {
        let prefixes = ["oci://example.org:5000/team/", "github.com/org/repo", "https://example.org/kcl"];
        let settings = Settings { allowed_sources: prefixes.map(String::from).into(), ..Settings::default() };
        for (source, allowed) in [
            ("oci://example.org:5000/team/app:1", true),
            ("oci://example.org:5000/team2/app:1", false),
            ("oci://example.org:5000/team/../other/app", false),
            ("oci://example.org:50000/team/app", false),
            ("oci://example.org/team/app", false),
            ("oci://example.org:5000@other.example/team/app", false),
            ("git::https://github.com/org/repo.git//sub?ref=main", true),
            ("github.com/org/repo/sub", true),
            ("github.com/org/repository", false),
            ("https://example.org:443/kcl/a.k", true),
            ("http://example.org/kcl/a.k", false),
            ("https://example.org.other.example/kcl/a.k", false),
            ("https://example.org/kcl/%2e%2e/a.k", false),
            ("https://example.org/kcl/..%2fother/a.k", false),
        ] {
            assert_eq!(allows(&settings, source), allowed, "{source}");
        }
    }

    #[test]
    fn only_strong_names_count_as_pinned() {
        let settings = Settings { require_pinned: true, ..Settings::default() };
        for (source, digits, allowed) in [
            ("oci://example.org/app@sha256:", 64, true),
            ("oci://example.org/app:", 8, false),
            ("github.com/org/repo?ref=", 40, true),
            ("github.com/org/repo?ref=", 12, false),
            ("https://example.org/a.k?checksum=sha256:", 64, true),
            ("https://example.org/a.k?checksum=md5:", 32, false),
        ] {
            assert_eq!(allows(&settings, &format!("{source}{}", "a".repeat(digits))), allowed, "{source}");
        }
    }
}
