//! A local file that is read when it is first needed, and must then be as it was found.
//!
//! A program uses a few of a large package's files, and reading them all costs far more than it does.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cap_std::fs::{Metadata, MetadataExt};
use tokio::runtime::Handle;

use super::roots::{OpenRoots, Roots, read_at_most};
use crate::blocking::blocking_on;
use crate::error::{Error, ErrorKind, Result};
use crate::{Contents, Digest, Hasher};

#[derive(Debug)]
pub(crate) struct Deferred {
    reader: Arc<Reader>,
    real: PathBuf,
    length: u64,
    stamp: Digest,
    contents: OnceLock<Contents>,
}

/// What the files of one tree share.
#[derive(Debug)]
pub(crate) struct Reader {
    roots: Arc<Roots>,
    /// Those who wait for a file are not always on a runtime's threads.
    runtime: Handle,
    /// One at a time, so that a file which many ask for at once takes its memory once.
    turn: Mutex<()>,
    /// Set when a file turns out to have changed.
    pub doubted: Arc<AtomicBool>,
}

impl Reader {
    pub fn new(roots: Arc<Roots>) -> Arc<Self> {
        Arc::new(Self { roots, runtime: Handle::current(), turn: Mutex::default(), doubted: Arc::default() })
    }
}

impl Deferred {
    pub fn new(reader: Arc<Reader>, real: PathBuf, metadata: &Metadata) -> Self {
        Self {
            reader,
            length: metadata.len(),
            stamp: stamp(&real, metadata),
            real,
            contents: OnceLock::new(),
        }
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.real.as_os_str().len() + self.length as usize
    }

    /// Changes whenever the file does.
    pub fn stamp(&self) -> Digest {
        self.stamp
    }

    pub async fn read(self: &Arc<Self>) -> Result<Contents> {
        if let Some(contents) = self.contents.get() {
            return Ok(contents.clone());
        }
        let file = self.clone();
        blocking_on(&self.reader.runtime, move || file.read_blocking()).await
    }

    /// A failure is left for `read` to report.
    pub async fn read_ahead(mut files: Vec<Arc<Self>>) {
        files.retain(|file| file.contents.get().is_none());
        if let Some(reader) = files.first().map(|file| file.reader.clone()) {
            let roots = reader.roots.clone();
            _ = reader.runtime.spawn_blocking(move || Self::read_all(&files, &roots.open())).await;
        }
    }

    /// As `read_ahead`, on this thread.
    pub fn read_all(files: &[Arc<Self>], roots: &OpenRoots) {
        files.iter().for_each(|file| _ = file.read_in(roots));
    }

    pub fn read_blocking(&self) -> Result<Contents> {
        self.contents.get().cloned().map_or_else(|| self.read_in(&self.reader.roots.open()), Ok)
    }

    fn read_in(&self, roots: &OpenRoots) -> Result<Contents> {
        let _turn = self.reader.turn.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(contents) = self.contents.get() {
            return Ok(contents.clone());
        }
        let is_as_found = |metadata: Metadata| stamp(&self.real, &metadata) == self.stamp;
        let read = || -> io::Result<_> {
            let file = roots.open_file(&self.real)?;
            let bytes = read_at_most(&file, self.length)?;
            Ok(is_as_found(file.metadata()?).then_some(bytes))
        };
        match read() {
            Ok(Some(bytes)) => Ok(self.contents.get_or_init(|| Contents::new(bytes)).clone()),
            Err(error) if roots.inspect(&self.real).is_ok_and(is_as_found) => {
                Err(Error::refused(error.to_string()))
            }
            Ok(None) | Err(_) => {
                self.reader.doubted.store(true, Relaxed);
                Err(Error::new(ErrorKind::Outdated, "it keeps changing while it is read"))
            }
        }
    }
}

fn stamp(real: &Path, metadata: &Metadata) -> Digest {
    let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
    let (times, numbers) =
        (times.map(i64::to_le_bytes), [metadata.ino(), metadata.len()].map(u64::to_le_bytes));
    let mut hasher = Hasher::new("stamp");
    hasher.field(times.as_flattened()).field(numbers.as_flattened());
    hasher.field(real.as_os_str().as_encoded_bytes()).finish()
}
