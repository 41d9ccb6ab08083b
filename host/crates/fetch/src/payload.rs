//! What an origin sent, before it is unpacked.

use std::fmt;

use bytes::Bytes;
use fkw_program::{Node, Tree};
use fkw_scheduler::checkpoint;
use md5::{Digest as _, Md5};
use ring::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512};

use crate::archive::Format;
use crate::error::{Error, Result};
use crate::fetched::{Fetched, Metadata};
use crate::meter::Meter;
use crate::subdirectory::descend;
use crate::text::hex;

pub(crate) struct Payload {
    pub version: String,
    /// Whether a login was sent for it.
    pub is_private: bool,
    pub packing: Packing,
    pub bytes: Bytes,
}

#[derive(Clone, Debug)]
pub enum Packing {
    /// One file, by this name.
    File(String),
    Archive(Format),
}

impl fmt::Display for Packing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(name) => write!(formatter, "file {name}"),
            Self::Archive(format) => write!(formatter, "archive {format:?}"),
        }
    }
}

impl Payload {
    /// Keeps only `subdirectory`.
    pub fn unpack(self, subdirectory: &str, meter: &Meter<'_>) -> Result<Fetched> {
        let Self { version, is_private, packing, bytes } = self;
        let whole = match packing {
            Packing::File(name) => {
                let file = meter.read_file(&*bytes, bytes.len() as u64).map_err(|error| {
                    error.downcast().unwrap_or_else(|error| Error::unavailable(error.to_string()))
                })?;
                Tree::new([(name, Node::File(file))])
            }
            Packing::Archive(format) => format.unpack(&bytes, meter)?,
        };
        let tree = descend(whole, subdirectory, meter, |tree, segment| {
            let mut matches = Vec::new();
            for (name, node) in tree.entries() {
                meter.checkpoint()?;
                if let Node::Directory(inner) = node
                    && segment.matches(name)
                {
                    matches.push(inner.clone());
                }
            }
            Ok(matches)
        })?;
        Ok(Fetched { version, is_private, tree, metadata: Metadata::default() })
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
        Self { algorithm, text: format!("{name}:{}", hex(&sum)) }
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
