//! Local files for a command, read when they are first asked for.
//!
//! A working directory can be a whole home folder, of which a program needs three files.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use fkw_fetch::Limits;
use fkw_program::{Digest, Entry, File, Hasher, LiveMount};

use super::roots::{NOT_A_FILE, OpenRoots, Roots, is_missing, read_at_most};

#[derive(Debug)]
pub(crate) struct Disk {
    roots: OpenRoots,
    limits: Limits,
    identity: Digest,
    seen: Mutex<HashMap<String, Entry>>,
    read_paths: Arc<ReadPaths>,
}

/// Every path that a command has looked at, whether or not anything was there.
#[derive(Debug, Default)]
pub(crate) struct ReadPaths(Mutex<BTreeSet<String>>);

impl ReadPaths {
    pub fn add(&self, absolute: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(absolute.to_owned());
    }

    pub fn paths(&self) -> Vec<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

impl Disk {
    pub fn new(roots: &Roots, limits: Limits, read_paths: Arc<ReadPaths>) -> Self {
        static DISKS: AtomicUsize = AtomicUsize::new(0);
        let identity = Hasher::new("disk").number(DISKS.fetch_add(1, Relaxed)).finish();
        Self { roots: roots.open(), limits, identity, seen: Mutex::default(), read_paths }
    }
}

impl LiveMount for Disk {
    fn identity(&self) -> Digest {
        self.identity
    }

    fn find(&self, absolute: &str) -> Entry {
        self.read_paths.add(absolute);
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || match self.read(Path::new(absolute)) {
            Ok(entry) => entry,
            Err(error) if is_missing(&error) => Entry::Missing,
            Err(error) => Entry::Unreadable(error.to_string().into()),
        };
        seen.entry(absolute.to_owned()).or_insert_with(read).clone()
    }
}

impl Disk {
    fn read(&self, path: &Path) -> io::Result<Entry> {
        let (real, metadata) = self.roots.follow(path)?;
        if metadata.is_dir() {
            Ok(Entry::Directory(self.roots.list(&real)?.into_iter().map(|(name, _)| name).collect()))
        } else if !metadata.is_file() {
            Err(io::Error::other(NOT_A_FILE))
        } else if metadata.len() > self.limits.bytes as u64 {
            Err(io::Error::other(self.limits.too_large()))
        } else {
            Ok(Entry::File(File::new(read_at_most(&self.roots.open_file(&real)?, metadata.len())?)))
        }
    }
}
