//! Keeps a command's downloads on disk, so that it starts quickly and works offline.
//!
//! The server never uses this. Nothing here fails: a cache that cannot be read or written is a miss.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use fkw_program::Digest;

use crate::payload::Payload;

/// One file for each origin and login: a digest of the rest, a line of JSON, and the download.
#[derive(Clone)]
pub(crate) struct CacheFile(PathBuf);

impl CacheFile {
    pub fn new(directory: &Path, key: Digest) -> Self {
        Self(directory.join(key.to_string()))
    }

    /// The download, and how long ago its origin last confirmed it.
    pub fn read(&self) -> Option<(Payload, Duration)> {
        let age = fs::metadata(&self.0).ok()?.modified().ok()?.elapsed().unwrap_or(Duration::MAX);
        let contents = Bytes::from(fs::read(&self.0).ok()?);
        let (digest, rest) = contents.split_first_chunk()?;
        if Digest::of(rest).as_bytes() != digest {
            return None;
        }
        let (header, bytes) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        Some((Payload { bytes: contents.slice_ref(bytes), ..serde_json::from_slice(header).ok()? }, age))
    }

    pub fn write(&self, payload: &Payload) -> Option<()> {
        // Private packages are among them.
        DirBuilder::new().recursive(true).mode(0o700).create(self.0.parent()?).ok()?;
        let rest = [&serde_json::to_vec(payload).ok()?, b"\n".as_slice(), &payload.bytes].concat();
        let draft = self.0.with_extension(std::process::id().to_string());
        let written = fs::write(&draft, [Digest::of(&rest).as_bytes().as_slice(), &rest].concat());
        written.and_then(|()| fs::rename(&draft, &self.0)).or_else(|_| fs::remove_file(&draft)).ok()
    }

    pub fn confirm(&self) -> Option<()> {
        fs::File::open(&self.0).ok()?.set_modified(SystemTime::now()).ok()
    }

    pub fn remove(&self) -> Option<()> {
        fs::remove_file(&self.0).ok()
    }
}
