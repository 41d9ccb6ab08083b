//! Bounds the memory of a source while it is downloaded and unpacked.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Limits;
use crate::error::{Error, Result};

/// The memory that all downloads under way share.
pub(crate) struct Pool {
    free: AtomicUsize,
    limits: Limits,
}

impl Pool {
    pub fn new(bytes: usize, limits: Limits) -> Arc<Self> {
        Arc::new(Self { free: AtomicUsize::new(bytes), limits })
    }

    pub fn allowance(self: &Arc<Self>) -> Arc<Allowance> {
        Arc::new(Allowance { pool: self.clone(), held: AtomicUsize::new(0) })
    }
}

/// One download's part of the pool. Dropping it gives that back.
pub(crate) struct Allowance {
    pool: Arc<Pool>,
    held: AtomicUsize,
}

impl Allowance {
    pub fn limits(&self) -> Limits {
        self.pool.limits
    }

    pub fn hold(&self, bytes: usize) -> Result<()> {
        let taken = self.pool.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes));
        taken.map_err(|_| {
            Error::unavailable("the downloads under way need more memory than is set aside for them")
        })?;
        self.held.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// Holds every byte that `reader` gives, and fails past `limit`.
    pub fn meter<R: Read>(&self, reader: R, limit: usize) -> Metered<'_, R> {
        Metered { reader, allowance: self, left: limit }
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        self.pool.free.fetch_add(*self.held.get_mut(), Relaxed);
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
        self.allowance.hold(count).map_err(io::Error::other)?;
        Ok(count)
    }
}

impl Limits {
    pub(crate) fn too_large(&self) -> Error {
        let size = match self.bytes {
            bytes if bytes % (1 << 20) == 0 => format!("{} MiB", bytes >> 20),
            bytes => format!("{bytes} bytes"),
        };
        Error::limit(format!("it is larger than {size} (--max-source-size)"))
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
