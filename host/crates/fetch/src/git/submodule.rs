//! Submodules: where a repository has them, and where they are fetched from.

use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::location::{Remote, Revision};
use crate::reference::Reference;

/// Of one program.
pub const MAX_SUBMODULES: usize = 64;
const MAX_URL_BYTES: usize = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submodule {
    /// Its place in the tree.
    pub path: String,
    /// As `.gitmodules` has it.
    pub(crate) url: String,
    pub(crate) commit: String,
}

impl Submodule {
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.path.len() + self.url.len() + self.commit.len()
    }

    /// None if it cannot be fetched over HTTPS. On the parent's own server, it keeps the parent's login.
    pub fn reference(&self, parent: &Reference) -> Option<Reference> {
        let Remote::Git(repository) = &parent.remote else { return None };
        let base = Url::parse(&format!("{}/", repository.url.as_str().trim_end_matches('/'))).ok()?;
        let url = match ssh_address(&self.url) {
            // A forge serves the same repositories over both.
            Some((host, path)) if base.host_str() == Some(host) => {
                base.join(&format!("/{path}")).ok()?.into()
            }
            None if self.url.starts_with("./") || self.url.starts_with("../") => {
                base.join(&self.url).ok()?.into()
            }
            _ => self.url.clone(),
        };
        let mut reference = Reference::git_dependency(&url, Revision::Commit(self.commit.clone())).ok()?;
        let Remote::Git(git) = &reference.remote else { return None };
        if git.url.origin() == base.origin() && reference.login.is_none() {
            (reference.login, reference.is_operators) = (parent.login.clone(), parent.is_operators);
        }
        git.subdirectory.is_empty().then_some(reference)
    }
}

/// The host and path of `ssh://USER@HOST:PORT/PATH` or `USER@HOST:PATH`.
fn ssh_address(url: &str) -> Option<(&str, &str)> {
    let (authority, path) = match url.split_once("://") {
        Some((scheme, rest)) => rest.split_once('/').filter(|_| scheme == "ssh")?,
        None => url.split_once(':')?,
    };
    Some((authority.rsplit('@').next()?.split(':').next()?, path.trim_start_matches('/')))
}

/// The URL that a `.gitmodules` file gives the submodule at `path`, unless it says `update = none`.
pub(super) fn url_of<'a>(gitmodules: &'a str, path: &str) -> Option<&'a str> {
    let mut section = [None; 3];
    for line in gitmodules.lines().map(str::trim).chain(["["]) {
        if line.starts_with('[') {
            if let [Some(own), url, update] = std::mem::take(&mut section)
                && str::trim_end_matches(own, '/') == path
            {
                return url.filter(|url| url.len() <= MAX_URL_BYTES && update != Some("none"));
            }
        } else if let Some((key, value)) = line.split_once('=')
            && let Some(index) =
                ["path", "url", "update"].iter().position(|it| key.trim().eq_ignore_ascii_case(it))
        {
            section[index] = match value.trim().strip_prefix('"') {
                Some(quoted) => quoted.split('"').next(),
                None => value.split(['#', ';']).next().map(str::trim),
            };
        }
    }
    None
}

#[test]
fn a_submodule_is_fetched_from_where_git_would_fetch_it() {
    let parent =
        Reference::git_dependency("https://a:b@example.org/team/app.git", Revision::Default).unwrap();
    for (written, expected) in [
        ("../lib.git", Some(("https://example.org/team/lib.git", true))),
        ("\"./lib\" # note", Some(("https://example.org/team/app.git/lib", true))),
        ("git@example.org:other/lib.git", Some(("https://example.org/other/lib.git", true))),
        ("ssh://git@example.org:2222/other/lib", Some(("https://example.org/other/lib", true))),
        ("https://other.example/lib ; note", Some(("https://other.example/lib", false))),
        ("http://example.org/lib", Some(("http://example.org/lib", false))),
        ("git@other.example:lib.git", None),
        ("/srv/lib.git", None),
        ("../lib.git\r\n\tupdate = none", None),
    ] {
        let file =
            format!("[submodule \"a\"]\r\n\tURL = {written}\r\n\tpath = lib\r\n[submodule \"b\"]\nurl = x");
        let reference = url_of(&file, "lib").and_then(|url| {
            Submodule { path: String::new(), url: url.to_owned(), commit: "a".repeat(40) }.reference(&parent)
        });
        let found = reference.as_ref().map(|reference| match &reference.remote {
            Remote::Git(git) => (git.url.as_str(), reference.login.is_some()),
            other => panic!("{other}"),
        });
        assert_eq!(found, expected, "{written}");
    }
}
