//! What an origin sent, before it is unpacked.

use std::fmt;

use bytes::Bytes;
use fkw_program::{Node, Tree, path};
use fkw_scheduler::checkpoint;
use glob::Pattern;
use md5::{Digest as _, Md5};
use ring::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512};
use serde::{Deserialize, Serialize};

use crate::archive::Format;
use crate::error::{Error, Result};
use crate::git;
use crate::meter::Meter;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Payload {
    /// A manifest's digest, a commit, or a download's digest and entity tag.
    pub version: String,
    /// Whether a login was sent for it.
    pub private: bool,
    pub packing: Packing,
    #[serde(skip)]
    pub bytes: Bytes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Packing {
    /// One file, by this name.
    File(String),
    Archive(Format),
    /// A git pack that holds the commit, or the tag, whose id starts with this.
    Pack(String),
}

impl fmt::Display for Packing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(name) => write!(formatter, "file {name}"),
            Self::Archive(format) => write!(formatter, "archive {format:?}"),
            Self::Pack(commit) => write!(formatter, "pack {commit}"),
        }
    }
}

impl Payload {
    /// Keeps only `subdirectory`.
    pub fn unpack(&self, subdirectory: &str, meter: &Meter<'_>) -> Result<Tree> {
        let whole = match &self.packing {
            Packing::File(name) => {
                let file = meter.read_file(&*self.bytes, self.bytes.len() as u64);
                let file = file.map_err(|error| {
                    error.downcast().unwrap_or_else(|error| Error::unavailable(error.to_string()))
                })?;
                Tree::new([(name.clone(), Node::File(file))])
            }
            Packing::Archive(format) => format.unpack(&self.bytes, meter)?,
            Packing::Pack(commit) => return git::check_out(&self.bytes, commit, subdirectory, meter),
        };
        descend(whole, subdirectory, meter, |tree| {
            let directories = tree.entries().filter_map(|(name, node)| match node {
                Node::Directory(directory) => Some((name.to_owned(), directory.clone())),
                _ => None,
            });
            Ok(directories.collect())
        })
    }
}

/// The one directory beneath `top` that `pattern` matches. `list` returns a directory's directories.
pub(crate) fn descend<D>(
    top: D,
    pattern: &str,
    meter: &Meter<'_>,
    mut list: impl FnMut(&D) -> Result<Vec<(String, D)>>,
) -> Result<D> {
    let mut matches = vec![top];
    for segment in path::segments(pattern) {
        let glob = Pattern::new(segment).ok();
        let is_match = |name: &str| name == segment || glob.as_ref().is_some_and(|glob| glob.matches(name));
        for directory in std::mem::take(&mut matches) {
            for (name, inner) in list(&directory)? {
                meter.checkpoint()?;
                matches.extend(is_match(&name).then_some(inner));
            }
        }
    }
    match <[D; 1]>::try_from(matches) {
        Ok([only]) => Ok(only),
        Err(matches) if matches.is_empty() => Err(Error::not_found(format!("it has no directory {pattern}"))),
        Err(matches) => {
            Err(Error::invalid(format!("{pattern} matches {} directories, not one", matches.len())))
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha512,
}

/// Each with its name and its length in hexadecimal digits.
const ALGORITHMS: [(Algorithm, &str, usize); 4] = [
    (Algorithm::Md5, "md5", 32),
    (Algorithm::Sha1, "sha1", 40),
    (Algorithm::Sha256, "sha256", 64),
    (Algorithm::Sha512, "sha512", 128),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    algorithm: Algorithm,
    /// `TYPE:HEX`, in lower case.
    text: String,
}

impl Checksum {
    /// Reads `TYPE:HEX`, or bare `HEX`, whose length then gives the type.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let text = text.to_ascii_lowercase();
        let (given, hex) =
            text.split_once(':').map_or((None, text.as_str()), |(name, hex)| (Some(name), hex));
        let fits = |(_, name, digits): &&(_, &str, usize)| {
            *digits == hex.len() && given.is_none_or(|given| given == *name)
        };
        match ALGORITHMS.iter().find(fits).filter(|_| hex.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            Some((algorithm, name, _)) => Ok(Self { algorithm: *algorithm, text: format!("{name}:{hex}") }),
            None => Err(Error::invalid("expected a checksum such as sha256: and 64 hexadecimal digits")),
        }
    }

    /// An OCI digest, which is never of a weak type.
    pub(crate) fn parse_digest(text: &str) -> Result<Self> {
        let digest = Self::parse(text).ok().filter(Self::resists_collisions);
        digest.ok_or_else(|| Error::invalid("expected a digest: sha256: and 64 hexadecimal digits"))
    }

    pub(crate) async fn sha256(bytes: &[u8]) -> Self {
        Self::of(Algorithm::Sha256, bytes).await
    }

    pub(crate) fn resists_collisions(&self) -> bool {
        matches!(self.algorithm, Algorithm::Sha256 | Algorithm::Sha512)
    }

    /// `what` names the bytes in the error.
    pub(crate) async fn verify(&self, bytes: &[u8], what: &str) -> Result<()> {
        if Self::of(self.algorithm, bytes).await == *self {
            return Ok(());
        }
        Err(Error::invalid(format!("{what} does not match its digest")).quoting(self))
    }

    async fn of(algorithm: Algorithm, bytes: &[u8]) -> Self {
        let (name, mut sha) = match algorithm {
            Algorithm::Md5 => ("md5", None),
            Algorithm::Sha1 => ("sha1", Some(digest::Context::new(&SHA1_FOR_LEGACY_USE_ONLY))),
            Algorithm::Sha256 => ("sha256", Some(digest::Context::new(&SHA256))),
            Algorithm::Sha512 => ("sha512", Some(digest::Context::new(&SHA512))),
        };
        let mut md5 = Md5::new();
        for chunk in bytes.chunks(64 << 10) {
            checkpoint().await;
            sha.as_mut().map_or_else(|| md5.update(chunk), |sha| sha.update(chunk));
        }
        let sum = sha.map_or_else(|| md5.finalize().to_vec(), |sha| sha.finish().as_ref().to_vec());
        let hex: String = sum.iter().map(|byte| format!("{byte:02x}")).collect();
        Self { algorithm, text: format!("{name}:{hex}") }
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
