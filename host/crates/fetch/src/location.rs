//! Where a remote source is, and which version of it is meant.

use std::fmt;

use fkw_program::{Hasher, path};
use reqwest::Url;

use crate::error::{Error, Result};
use crate::payload::{Checksum, Packing};
use crate::version_range::VersionRange;

const MAX_NAME_BYTES: usize = 1024;

/// No part of it is a login. Its text leaves out a URL's query, which may be a signature.
#[derive(Clone, Debug)]
pub enum Remote {
    Oci(Oci),
    Git(Git),
    Http(Http),
}

#[derive(Clone, Debug)]
pub struct Oci {
    /// In lower case, with its port if it has one.
    pub host: String,
    pub repository: String,
    pub target: Target,
}

#[derive(Clone, Debug)]
pub enum Target {
    Highest,
    /// The highest version in the range. Only a project's dependencies have one.
    Range(VersionRange),
    Tag(String),
    Digest(Checksum),
}

#[derive(Clone, Debug)]
pub struct Git {
    pub url: Url,
    pub revision: Revision,
    pub subdirectory: String,
}

#[derive(Clone, Debug)]
pub enum Revision {
    Default,
    /// `?ref=`: a tag, a branch or a commit.
    Any(String),
    Tag(String),
    Branch(String),
    Commit(String),
}

#[derive(Clone, Debug)]
pub struct Http {
    pub url: Url,
    pub packing: Packing,
    pub checksum: Option<Checksum>,
    pub subdirectory: String,
}

impl Target {
    pub(crate) fn tag(tag: &str) -> Result<Self> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if tag.len() <= 128
            && tag.starts_with(is_word)
            && tag.chars().all(|c| is_word(c) || matches!(c, '.' | '-'))
        {
            return Ok(Self::Tag(tag.to_owned()));
        }
        Err(Error::invalid(format!("{tag:?} is not a valid tag; version ranges are not supported")))
    }
}

impl Revision {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Default => "",
            Self::Any(name) | Self::Tag(name) | Self::Branch(name) | Self::Commit(name) => name,
        }
    }

    /// Whether it is the whole id of a commit, in SHA-1 or SHA-256.
    fn is_pinned(&self) -> bool {
        matches!(self, Self::Any(id) | Self::Commit(id) if is_commit_prefix(id) && matches!(id.len(), 40 | 64))
    }

    pub(crate) fn checked(self) -> Result<Self> {
        let name = self.name();
        if name.len() > MAX_NAME_BYTES || name.contains(|c: char| c.is_control() || c == ' ') {
            return Err(Error::invalid(format!("{name:?} is not the name of a branch, tag or commit")));
        } else if matches!(self, Self::Commit(_)) && !is_commit_prefix(name) {
            return Err(Error::invalid(format!(
                "expected a commit of 4 to 64 hexadecimal digits, found {name:?}"
            )));
        }
        Ok(self)
    }
}

impl Remote {
    /// The host, with its port unless that is the scheme's own.
    pub fn host(&self) -> String {
        match self {
            Self::Oci(oci) => oci.host.clone(),
            Self::Git(Git { url, .. }) | Self::Http(Http { url, .. }) => authority(url),
        }
    }

    pub(crate) fn is_plain_url(&self) -> bool {
        match self {
            Self::Oci(_) => false,
            Self::Git(Git { url, .. }) | Self::Http(Http { url, .. }) => url.scheme() == "http",
        }
    }

    /// Whether both have the same host and port, and both or neither ask for plain HTTP.
    pub fn is_same_origin(&self, other: &Self) -> bool {
        self.host() == other.host() && self.is_plain_url() == other.is_plain_url()
    }

    /// The bytes of memory that it holds, at most.
    pub(crate) fn size(&self) -> usize {
        let query = match self {
            Self::Http(http) => http.url.as_str().len() + http.packing.to_string().len(),
            Self::Oci(_) | Self::Git(_) => 0,
        };
        self.to_string().len() + query
    }

    /// A query may be a signature, which is as good as a login.
    pub fn may_be_signed(&self) -> bool {
        match self {
            Self::Http(http) => http.url.query().is_some(),
            Self::Oci(_) | Self::Git(_) => false,
        }
    }

    /// Whether it names its content, and not something that can move.
    pub fn is_pinned(&self) -> bool {
        match self {
            Self::Oci(oci) => matches!(oci.target, Target::Digest(_)),
            Self::Git(git) => git.revision.is_pinned(),
            Self::Http(http) => http.checksum.as_ref().is_some_and(Checksum::resists_collisions),
        }
    }

    /// The tag, digest, branch or commit, if it names one.
    pub fn revision_name(&self) -> String {
        match self {
            Self::Oci(Oci { target: Target::Tag(tag), .. }) => tag.clone(),
            Self::Oci(Oci { target: Target::Digest(digest), .. }) => digest.to_string(),
            Self::Oci(Oci { target: Target::Range(range), .. }) => range.to_string(),
            Self::Git(git) => git.revision.name().to_owned(),
            Self::Oci(_) | Self::Http(_) => String::new(),
        }
    }

    /// Whether both name the same tag or commit of the same repository.
    pub fn is_same_version(&self, other: &Self) -> bool {
        let repository =
            |git: &Git| git.url.as_str().trim_end_matches('/').trim_end_matches(".git").to_owned();
        let is_same_place = match (self, other) {
            (Self::Oci(one), Self::Oci(other)) => {
                one.host == other.host && one.repository == other.repository
            }
            (Self::Git(one), Self::Git(other)) => {
                repository(one) == repository(other) && one.subdirectory == other.subdirectory
            }
            (Self::Oci(_) | Self::Git(_) | Self::Http(_), _) => false,
        };
        is_same_place && self.revision_name() == other.revision_name()
    }

    pub(crate) fn subdirectory(&self) -> &str {
        match self {
            Self::Oci(_) => "",
            Self::Git(Git { subdirectory, .. }) | Self::Http(Http { subdirectory, .. }) => subdirectory,
        }
    }

    /// Where programs see its files, and so what their messages call them. Only the same content
    /// gets the same directory. A tree `with_neighbours` is more than its subdirectory.
    pub(crate) fn mount(&self, with_neighbours: bool) -> String {
        let (kind, name) = match self {
            Self::Oci(oci) => ("oci", oci.repository.as_str()),
            Self::Git(git) => (git.url.scheme(), git.url.path()),
            Self::Http(http) => (http.url.scheme(), http.url.path()),
        };
        let escaped = |text: &str| text.replace('%', "%25").replace('/', "%2F");
        let revision = escaped(&self.revision_name());
        let revision = match self {
            Self::Git(Git { revision: Revision::Branch(_), .. }) => format!("branch:{revision}"),
            Self::Oci(_) | Self::Git(_) | Self::Http(_) => revision,
        };
        let top = format!("/{kind}/{}/{}@{revision}", self.host(), name.trim_end_matches('/'));
        if with_neighbours {
            return path::join("/", &format!("{top}::{}", escaped(self.subdirectory())));
        }
        path::join(&top, self.subdirectory())
    }

    /// Adds all that decides its content. Each part is a field, since in its text one can pass for another.
    pub(crate) fn hash_into(&self, hasher: &mut Hasher) {
        match self {
            Self::Oci(Oci { host, repository, target }) => {
                hasher.field("oci").field(host).field(repository);
                match target {
                    Target::Highest => hasher.field("highest"),
                    Target::Range(range) => hasher.field("range").field(range.to_string()),
                    Target::Tag(tag) => hasher.field("tag").field(tag),
                    Target::Digest(digest) => hasher.field("digest").field(digest.to_string()),
                };
            }
            Self::Git(Git { url, revision, subdirectory }) => {
                let kind = match revision {
                    Revision::Default => "default",
                    Revision::Any(_) => "any",
                    Revision::Tag(_) => "tag",
                    Revision::Branch(_) => "branch",
                    Revision::Commit(_) => "commit",
                };
                hasher.field("git").field(url.as_str()).field(subdirectory);
                hasher.field(kind).field(revision.name());
            }
            Self::Http(Http { url, packing, checksum, subdirectory }) => {
                hasher.field("http").field(url.as_str()).field(subdirectory).field(packing.to_string());
                hasher.field(checksum.as_ref().map(Checksum::to_string).unwrap_or_default());
            }
        }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Oci(oci) => write!(formatter, "oci://{}/{}", oci.host, oci.repository)?,
            Self::Git(git) => write!(formatter, "git::{}", git.url)?,
            Self::Http(Http { url, .. }) => {
                write!(formatter, "{}://{}{}", url.scheme(), authority(url), url.path())?
            }
        }
        if !self.subdirectory().is_empty() {
            write!(formatter, "//{}", self.subdirectory())?;
        }
        match self {
            Self::Oci(Oci { target: Target::Tag(tag), .. }) => write!(formatter, ":{tag}"),
            Self::Oci(Oci { target: Target::Range(range), .. }) => write!(formatter, ":({range})"),
            Self::Oci(Oci { target: Target::Digest(digest), .. }) => write!(formatter, "@{digest}"),
            Self::Git(Git { revision, .. }) => match revision {
                Revision::Default => Ok(()),
                Revision::Any(name) => write!(formatter, "?ref={name}"),
                Revision::Tag(name) => write!(formatter, " at tag {name}"),
                Revision::Branch(name) => write!(formatter, " at branch {name}"),
                Revision::Commit(name) => write!(formatter, " at commit {name}"),
            },
            Self::Oci(_) | Self::Http(_) => Ok(()),
        }
    }
}

pub(crate) fn is_commit_prefix(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

#[test]
fn sources_that_read_alike_have_different_keys() {
    let parse = |suffix: &str, revision| {
        let url = format!("https://example.org/r.git{suffix}");
        let remote = crate::Reference::git_dependency(&url, revision).unwrap().remote;
        let mut hasher = Hasher::new("test");
        remote.hash_into(&mut hasher);
        (remote.to_string(), hasher.finish())
    };
    for (disguised, revision) in [
        ("//k8s%3Fref=v1", Revision::Any("v1".into())),
        ("//k8s%20at%20tag%20v1", Revision::Tag("v1".into())),
    ] {
        let (one, other) = (parse(disguised, Revision::Default), parse("//k8s", revision));
        assert_eq!(one.0, other.0);
        assert_ne!(one.1, other.1);
    }
}
