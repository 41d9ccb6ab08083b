//! Reads the text that names a remote source.

use fkw_program::{Credentials, path};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::Settings;
use crate::archive::Format;
use crate::error::{Error, Result};
use crate::location::{Git, Http, Oci, Remote, Revision, Target, authority};
use crate::login::login;
use crate::payload::{Checksum, Packing};
use crate::version_range::VersionRange;

/// The hosts whose repositories can be named without a scheme.
pub(crate) const GIT_HOSTS: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];
const MAX_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Reference {
    pub remote: Remote,
    /// `?mod=`
    pub selector: Option<Selector>,
    /// The user information of its URL.
    pub login: Option<Credentials>,
    /// The operator wrote it, as the default source or in `--dependencies`.
    pub is_operators: bool,
}

/// Picks one package out of a tree that may hold many.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub name: String,
    /// None means the highest.
    pub version: Option<String>,
}

impl Reference {
    /// None if `source` is not remote.
    pub fn from_source(source: &str, settings: &Settings) -> Result<Option<Self>> {
        let text = source.trim_end();
        let shorthand =
            GIT_HOSTS.iter().any(|host| text.strip_prefix(host).is_some_and(|rest| rest.starts_with('/')));
        let parsed = if text.starts_with("oci://") {
            Self::oci(text, None, settings)
        } else if text.starts_with("http://") || text.starts_with("https://") {
            Self::http(text, &[".k"])
        } else if shorthand || text.starts_with("git::") {
            Self::git_source(text.trim_start_matches("git::"))
        } else if is_unsupported_url(text) {
            Err(Error::invalid(
                "expected oci://, https://, git::https://, a path that starts with / or ., or KCL code",
            ))
        } else {
            return Ok(None);
        };
        parsed.map(Some).map_err(|error| error.about(format_args!("source {}", redacted(text))))
    }

    /// A provider or a configuration. `version` is a range if it can be read as one, else a tag or a digest.
    pub fn crossplane_package(name: &str, version: &str, settings: &Settings) -> Result<Self> {
        let range = VersionRange::parse(if version.is_empty() { "*" } else { version });
        let is_exact = range.is_none();
        if is_exact && !version.starts_with("sha256:") && Target::tag(version).is_err() {
            return Err(Error::invalid(format!(
                "expected a tag, a digest or a range such as \">=v1.2, <v2\", but found {version:?}"
            )));
        }
        let mut reference = Self::oci(&format!("oci://{name}"), is_exact.then_some(version), settings)?;
        if let (Remote::Oci(Oci { target: target @ Target::Highest, .. }), Some(range)) =
            (&mut reference.remote, range)
        {
            *target = Target::Range(range);
        }
        Ok(reference)
    }

    /// A `tag` that is given beats the URL's own.
    pub fn oci(text: &str, tag: Option<&str>, settings: &Settings) -> Result<Self> {
        let expected = || Error::invalid("expected oci://HOST/REPOSITORY, in lower case");
        let text = checked(text)?.strip_prefix("oci://").ok_or_else(expected)?;
        let default_host = if text.starts_with('/') { &settings.default_registry } else { "" };
        let (mut url, login) = parse_url(&format!("oci://{default_host}{text}"))?;
        let (tag_parameter, selector) = (take_parameter(&mut url, "tag"), take_parameter(&mut url, "mod"));
        // Ignoring `?digest=` would quietly run whatever the tag points to.
        let advice = "write :TAG, ?tag=TAG or @sha256:DIGEST";
        if let Some((name, _)) = url.query_pairs().next() {
            return Err(Error::invalid(format!("the parameter {name} is not supported; {advice}")));
        }
        refuse_fragment(text, advice)?;

        let name = url.path().trim_matches('/');
        let (name, digest) = name.split_once('@').map_or((name, None), |(name, digest)| (name, Some(digest)));
        let (repository, own_tag) =
            name.split_once(':').map_or((name, None), |(name, tag)| (name, Some(tag)));
        let is_segment = |segment: &str| {
            segment.starts_with(|c: char| c.is_ascii_alphanumeric())
                && segment.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        };
        if !repository.split('/').all(is_segment) {
            return Err(expected());
        }
        let target = match (digest, tag.or(tag_parameter.as_deref()).or(own_tag)) {
            (Some(digest), _) => Target::Digest(Checksum::parse_digest(digest)?),
            (None, Some(digest)) if digest.contains(':') => Target::Digest(Checksum::parse_digest(digest)?),
            (None, Some(tag)) => Target::tag(tag)?,
            (None, None) => Target::Highest,
        };
        let selector = selector.map(|text| match text.split_once(':') {
            Some((name, version)) => Selector { name: name.to_owned(), version: Some(version.to_owned()) },
            None => Selector { name: text, version: None },
        });
        let host = authority(&url).to_ascii_lowercase();
        Ok(Self {
            remote: Remote::Oci(Oci { host, repository: repository.to_owned(), target }),
            selector,
            login,
            is_operators: false,
        })
    }

    pub fn git_dependency(text: &str, revision: Revision) -> Result<Self> {
        let text = checked(text)?.trim_start_matches("git::");
        let text =
            text.strip_prefix("git://").map_or_else(|| text.to_owned(), |rest| format!("https://{rest}"));
        let mut reference = Self::git_source(&text)?;
        if let (Remote::Git(git), false) = (&mut reference.remote, matches!(revision, Revision::Default)) {
            git.revision = revision.checked()?;
        }
        Ok(reference)
    }

    fn git_source(text: &str) -> Result<Self> {
        let shorthand = GIT_HOSTS.contains(&checked(text)?.split('/').next().unwrap_or_default());
        if !shorthand && !text.starts_with("https://") && !text.starts_with("http://") {
            return Err(Error::invalid(
                "git is fetched over HTTPS only, not over SSH or from a file; use https://HOST/PATH",
            ));
        }
        let (mut url, login) =
            parse_url(&if shorthand { format!("https://{text}") } else { text.to_owned() })?;
        refuse_fragment(text, "?ref= names a branch, tag or commit")?;
        let has_subdirectory = url.path().contains("//");
        let mut subdirectory = take_subdirectory(&mut url)?;
        if shorthand {
            let whole = url.path().to_owned();
            let segments: Vec<_> = path::segments(&whole).collect();
            // GitLab nests groups, so `.git` or `//` has to show where a repository's name ends.
            let marked = segments.iter().position(|segment| segment.ends_with(".git")).map(|at| at + 1);
            let length = match url.host_str() {
                Some("gitlab.com") => {
                    marked.or(has_subdirectory.then_some(segments.len())).unwrap_or(2).max(2)
                }
                _ => 2,
            };
            let (repository, rest) = segments
                .split_at_checked(length)
                .ok_or_else(|| Error::invalid("expected HOST/OWNER/REPOSITORY"))?;
            subdirectory = path::join(&decoded(&rest.join("/")), &subdirectory)[1..].to_owned();
            url.set_path(&format!("/{}.git", repository.join("/").trim_end_matches(".git")));
        }
        // A query reads `+` as a space, which no ref holds.
        let name = take_parameter(&mut url, "ref").map(|name| name.replace(' ', "+"));
        let revision = name.map_or(Revision::Default, Revision::Any).checked()?;
        take_parameter(&mut url, "depth");
        // Ignoring `?tag=` would quietly run the default branch.
        if let Some((name, _)) = url.query_pairs().next() {
            return Err(Error::invalid(format!(
                "the parameter {name} is not supported; ?ref= names a branch, tag or commit"
            )));
        }
        Ok(Self {
            remote: Remote::Git(Git { url, revision, subdirectory }),
            selector: None,
            login,
            is_operators: false,
        })
    }

    /// A URL that names no archive must end in one of `extensions`.
    pub fn http(text: &str, extensions: &[&str]) -> Result<Self> {
        let (mut url, login) = parse_url(checked(text)?)?;
        let subdirectory = take_subdirectory(&mut url)?;
        let checksum = take_parameter(&mut url, "checksum").map(|text| Checksum::parse(&text)).transpose()?;
        let own_name = decoded(path::name(url.path()));
        let name = take_parameter(&mut url, "filename").unwrap_or_else(|| own_name.clone());
        let format = match take_parameter(&mut url, "archive").as_deref() {
            None => Format::of_file(&own_name),
            Some("false" | "0") => None,
            Some(name) => Some(
                Format::named(name)
                    .ok_or_else(|| Error::invalid(format!("unknown archive format {name}")))?,
            ),
        };
        let packing = match format {
            Some(format) => Packing::Archive(format),
            None if extensions.iter().any(|it| name.ends_with(it)) && !name.contains('/') => {
                Packing::File(name)
            }
            None if name.ends_with(".git") => {
                return Err(Error::invalid("to clone a repository, put git:: before its URL"));
            }
            None => {
                return Err(Error::invalid(format!(
                    "expected a {0} file or an archive; ?filename=NAME{0} or ?archive=FORMAT says which",
                    extensions[0]
                )));
            }
        };
        Ok(Self {
            remote: Remote::Http(Http { url, packing, checksum, subdirectory }),
            selector: None,
            login,
            is_operators: false,
        })
    }
}

/// One word that can only be meant as an address. As KCL it would fail, but quote its password.
fn is_unsupported_url(text: &str) -> bool {
    let text = text.trim_start();
    let starts = [
        "git@", "git://", "git::", "ssh://", "file://", "s3::", "gcs::", "hg::", "oci://", "http://",
        "https://",
    ];
    starts.iter().any(|start| text.starts_with(start)) && !text.contains(char::is_whitespace)
}

fn checked(text: &str) -> Result<&str> {
    if text.len() > MAX_BYTES {
        return Err(Error::limit(format!("the URL is longer than {MAX_BYTES} bytes")));
    } else if text.contains(char::is_control) {
        return Err(Error::invalid("the URL has a line break or another control character in it"));
    }
    Ok(text)
}

/// Other tools name a revision after `#`.
fn refuse_fragment(text: &str, advice: &str) -> Result<()> {
    if text.contains('#') {
        return Err(Error::invalid(format!("a # in the URL is not supported; {advice}")));
    }
    Ok(())
}

/// Returns the URL without its user information and fragment.
fn parse_url(text: &str) -> Result<(Url, Option<Credentials>)> {
    let mut url = Url::parse(text).map_err(|error| Error::invalid(format!("not a valid URL: {error}")))?;
    let scheme = format!("{}://", url.scheme());
    let login = login(&scheme, &decoded(url.username()), &decoded(url.password().unwrap_or_default()));
    let cleared = url.set_username("").and(url.set_password(None));
    cleared.map_err(|()| Error::invalid("not a valid URL: it has no host"))?;
    url.set_fragment(None);
    Ok((url, login))
}

/// Removes a parameter, and leaves the others byte for byte, as a signed URL needs.
fn take_parameter(url: &mut Url, name: &str) -> Option<String> {
    let value = url.query_pairs().find(|(key, _)| key == name)?.1.into_owned();
    let others: Vec<_> =
        url.query()?.split('&').filter(|pair| pair.split('=').next() != Some(name)).collect();
    let query = others.join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Some(value).filter(|value| !value.is_empty())
}

/// Removes what follows `//` in the path.
fn take_subdirectory(url: &mut Url) -> Result<String> {
    let whole = url.path().to_owned();
    let Some((own, subdirectory)) = whole.split_once("//") else { return Ok(String::new()) };
    url.set_path(own);
    let subdirectory = decoded(subdirectory);
    if path::segments(&subdirectory).any(|segment| segment == "..") {
        return Err(Error::invalid("the subdirectory may not hold .."));
    }
    Ok(path::join("/", &subdirectory)[1..].to_owned())
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Text that may not be a URL at all, without anything that could be a password or a signature.
fn redacted(text: &str) -> String {
    let (scheme, rest) = text.split_at(text.find("://").map_or(0, |start| start + 3));
    let login_end =
        rest.rmatch_indices('@').map(|(at, _)| at + 1).find(|end| !rest[*end..].starts_with("sha"));
    let rest = &rest[login_end.unwrap_or(0)..];
    format!("{scheme}{}", rest.split(['?', '\n']).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> std::result::Result<String, String> {
        let parsed =
            Reference::from_source(source, &Settings::default()).map_err(|error| error.to_string())?;
        Ok(parsed.map_or("inline".to_owned(), |reference| reference.remote.to_string()))
    }

    #[test]
    fn reads_every_form() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        for (source, expected) in [
            ("oci://Example.org:5000/team/app:1.0\n", "oci://example.org:5000/team/app:1.0"),
            ("oci://example.org/app:1?tag=2&mod=a:1", "oci://example.org/app:2"),
            ("oci:///team/app", "oci://ghcr.io/team/app"),
            (&format!("oci://example.org/app:1@{digest}"), &format!("oci://example.org/app@{digest}")),
            ("github.com/org/repo", "git::https://github.com/org/repo.git"),
            (
                "gitlab.com/org/repo.git/a/b?ref=v1&depth=1",
                "git::https://gitlab.com/org/repo.git//a/b?ref=v1",
            ),
            ("gitlab.com/g/sub/repo.git//dir", "git::https://gitlab.com/g/sub/repo.git//dir"),
            ("gitlab.com/g/sub/repo.git/dir?ref=1+a", "git::https://gitlab.com/g/sub/repo.git//dir?ref=1+a"),
            ("gitlab.com/g/sub/deep/repo//a/b", "git::https://gitlab.com/g/sub/deep/repo.git//a/b"),
            ("gitlab.com/g/repo/dir", "git::https://gitlab.com/g/repo.git//dir"),
            ("bitbucket.org/org/repo//a?ref=x/y", "git::https://bitbucket.org/org/repo.git//a?ref=x/y"),
            ("git::https://u:secret@example.org/a/b/c.git//d", "git::https://example.org/a/b/c.git//d"),
            ("https://example.org/a.tar.gz//sub?token=secret", "https://example.org/a.tar.gz//sub"),
            ("github.com.example.org/x", "inline"),
            ("main.k", "inline"),
            ("url = \"oci://example.org/app\"", "inline"),
        ] {
            assert_eq!(parse(source).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn refuses_without_quoting_a_secret() {
        for (source, cause) in [
            ("git::ssh://git:secret@example.org/repo", "HTTPS only"),
            ("git::git@example.org:repo?sshkey=secret", "HTTPS only"),
            ("ssh://git:secret@example.org/repo", "expected oci://"),
            ("git@example.org:repo", "expected oci://"),
            ("s3::https://example.org/a?key=secret", "expected oci://"),
            ("gcs::https://example.org/a", "expected oci://"),
            ("hg::https://example.org/a", "expected oci://"),
            ("git::https://example.org/repo?sshkey=secret", "sshkey is not supported"),
            ("git::https://example.org/repo?tag=v1", "?ref="),
            ("git::https://user:sec/secret@example.org/repo", "not a valid URL"),
            (" https://user:secret@example.org/a.k", "expected oci://"),
            ("https://example.org/repo.git", "put git::"),
            ("https://example.org/dir/", "expected a .k file"),
            ("https://example.org/a.k?checksum=sha256:12", "hexadecimal"),
            ("oci://user:secret@example.org/App", "lower case"),
            ("oci://example.org/app?tag=../x", "not a valid tag"),
            ("oci://example.org/app:1?digest=sha256:ab", "digest is not supported"),
            ("github.com/org/repo#v1", "a # in the URL"),
            ("gitlab.com/org.git", "OWNER/REPOSITORY"),
            ("github.com/org", "OWNER/REPOSITORY"),
        ] {
            let message = parse(source).unwrap_err();
            assert!(message.contains(cause) && !message.contains("secret"), "{message}");
        }
    }

    #[test]
    fn passes_other_parameters_on_untouched() {
        let reference =
            Reference::http("https://example.org/get?sig=a%2Fb+c&archive=zip&x", &[".k"]).unwrap();
        let Remote::Http(http) = reference.remote else { panic!("expected a download") };
        assert_eq!(http.url.as_str(), "https://example.org/get?sig=a%2Fb+c&x");
    }
}
