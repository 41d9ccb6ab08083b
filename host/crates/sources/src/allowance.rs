//! Bounds the memory of a source while it is downloaded and unpacked.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fkw_program::{File, FileWriter, Size};
use tokio::sync::Notify;

use crate::Limits;
use crate::error::{Error, Result};

/// The memory that all loads under way share.
///
/// When it runs out, the load that holds the most is cancelled. So an origin that sends a lot and
/// then stalls cannot keep others from theirs.
pub(crate) struct Pool {
    bytes: usize,
    limits: Limits,
    shares: Mutex<Shares>,
}

#[derive(Default)]
struct Shares {
    next_id: usize,
    held: usize,
    /// One that has been cancelled is no longer here.
    by_id: HashMap<usize, (usize, Arc<Notify>)>,
}

impl Shares {
    fn remove(&mut self, id: usize) {
        if let Some((held, cancellation)) = self.by_id.remove(&id) {
            self.held -= held;
            cancellation.notify_one();
        }
    }
}

impl Pool {
    pub fn new(bytes: usize, limits: Limits) -> Arc<Self> {
        Arc::new(Self { bytes, limits, shares: Mutex::default() })
    }

    pub fn allowance(self: &Arc<Self>) -> Arc<Allowance> {
        let mut shares = self.lock();
        let (id, cancellation) = (shares.next_id, Arc::new(Notify::new()));
        shares.next_id += 1;
        shares.by_id.insert(id, (0, cancellation.clone()));
        Arc::new(Allowance { pool: self.clone(), id, cancellation })
    }

    fn exhausted(&self) -> Error {
        let size = Size(self.bytes);
        Error::unavailable(format!(
            "sources may take {size} while they load, a part of --memory-budget, and this one took the most"
        ))
    }

    fn lock(&self) -> MutexGuard<'_, Shares> {
        self.shares.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One load's part of the pool. Dropping it gives that back.
pub(crate) struct Allowance {
    pool: Arc<Pool>,
    id: usize,
    cancellation: Arc<Notify>,
}

impl Allowance {
    pub fn limits(&self) -> Limits {
        self.pool.limits
    }

    pub fn hold(&self, bytes: usize) -> Result<()> {
        let mut shares = self.pool.lock();
        shares.by_id.get_mut(&self.id).ok_or_else(|| self.pool.exhausted())?.0 += bytes;
        shares.held += bytes;
        while shares.held > self.pool.bytes {
            let largest =
                shares.by_id.iter().max_by_key(|(_, (held, _))| *held).map_or(self.id, |(id, _)| *id);
            shares.remove(largest);
        }
        if shares.by_id.contains_key(&self.id) { Ok(()) } else { Err(self.pool.exhausted()) }
    }

    /// Ends when this load has to give way to others.
    pub async fn cancelled(&self) -> Error {
        self.cancellation.notified().await;
        self.pool.exhausted()
    }

    /// Its refusals are an [`Error`] inside an [`io::Error`].
    pub fn read_file(&self, mut reader: impl Read, max_length: u64) -> io::Result<File> {
        if max_length > self.limits().bytes as u64 {
            return Err(io::Error::other(self.limits().too_large()));
        }
        let mut writer =
            FileWriter::new(max_length as usize, |bytes| self.hold(bytes).map_err(io::Error::other));
        io::copy(&mut reader, &mut writer)?;
        writer.finish()
    }

    /// Fails once `reader` has returned more than `limit` bytes.
    pub fn meter<R: Read>(&self, reader: R, limit: usize) -> Metered<'_, R> {
        Metered { reader, allowance: self, left: limit }
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        self.pool.lock().remove(self.id);
    }
}

/// Its refusals are an [`Error`] inside an [`io::Error`].
pub(crate) struct Metered<'a, R> {
    reader: R,
    allowance: &'a Allowance,
    left: usize,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let too_large = || io::Error::other(self.allowance.limits().too_large());
        self.left = self.left.checked_sub(count).ok_or_else(too_large)?;
        Ok(count)
    }
}

impl Limits {
    pub(crate) fn too_large(&self) -> Error {
        Error::limit(format!("it is larger than {} (--max-source-size)", Size(self.bytes)))
    }

    pub(crate) fn too_many(&self) -> Error {
        Error::limit(format!("it has more than {} files (--max-source-files)", self.files))
    }
}

/// Counts the entries of one source against the limits.
pub(crate) struct Tally {
    limits: Limits,
    bytes: usize,
    files: usize,
}

/// Trees are walked by recursion.
const MAX_DEPTH: usize = 64;

impl Tally {
    pub fn new(limits: Limits) -> Self {
        Self { limits, bytes: 0, files: 0 }
    }

    pub fn count(&mut self, depth: usize, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.files += 1;
        if self.bytes > self.limits.bytes {
            Err(self.limits.too_large())
        } else if self.files > self.limits.files {
            Err(self.limits.too_many())
        } else if depth > MAX_DEPTH {
            Err(Error::limit(format!("its directories are more than {MAX_DEPTH} deep")))
        } else {
            Ok(())
        }
    }
}
