//! Makes the readers of a source take turns, reserve memory before they use it, and keep to the limits.

use std::cell::Cell;
use std::io::{self, BufRead, Read, Seek, SeekFrom};

use fkw_program::{File, FileWriter};

use crate::Limits;
use crate::error::{Error, Result};

/// What a name in a tree costs while the tree is built, with its file's own record.
const ENTRY_BYTES: usize = 512;
/// The most that a decoder is given between two checkpoints.
const STEP_BYTES: usize = 16 << 10;
/// Trees are walked by recursion.
const MAX_DEPTH: usize = 64;

/// The budget and scheduler for reading one source. Both methods may wait, and fail if the work is to end.
pub trait Account {
    fn reserve(&self, bytes: usize) -> Result<()>;

    /// Lets other work run, if its turn has come.
    fn checkpoint(&self) -> Result<()>;
}

/// Where it returns an [`io::Error`], a refusal is an [`Error`] inside that.
pub struct Meter<'a> {
    pub limits: Limits,
    account: &'a dyn Account,
    scratch: Cell<usize>,
}

impl<'a> Meter<'a> {
    pub fn new(limits: Limits, account: &'a dyn Account) -> Self {
        Self { limits, account, scratch: Cell::new(0) }
    }

    pub fn checkpoint(&self) -> Result<()> {
        self.account.checkpoint()
    }

    pub fn reserve(&self, bytes: usize) -> Result<()> {
        self.checkpoint()?;
        self.account.reserve(bytes)
    }

    pub fn reserve_entry(&self, name: &str) -> Result<()> {
        self.reserve(ENTRY_BYTES + 2 * name.len())
    }

    /// Reserves memory that replaces what the last call of this reserved.
    pub fn reserve_scratch(&self, bytes: usize) -> Result<()> {
        self.reserve(bytes.saturating_sub(self.scratch.get()))?;
        self.scratch.set(self.scratch.get().max(bytes));
        Ok(())
    }

    pub fn writer(&self, max_length: u64) -> io::Result<FileWriter<impl FnMut(usize) -> io::Result<()>>> {
        if max_length > self.limits.bytes as u64 {
            return Err(self.limits.too_large().into());
        }
        Ok(FileWriter::new(max_length as usize, |bytes| Ok(self.reserve(bytes)?)))
    }

    pub fn read_file(&self, mut reader: impl Read, max_length: u64) -> io::Result<File> {
        let mut writer = self.writer(max_length)?;
        io::copy(&mut reader, &mut writer)?;
        writer.finish()
    }

    /// A decoder may read a lot and return nothing, so its input needs checkpoints as its output does.
    pub fn yielding<R>(&self, reader: R) -> Yielding<'_, R> {
        Yielding { reader, account: self.account }
    }
}

pub struct Yielding<'a, R> {
    reader: R,
    account: &'a dyn Account,
}

impl<R: Read> Read for Yielding<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.account.checkpoint()?;
        self.reader.read(buffer)
    }
}

impl<R: BufRead> BufRead for Yielding<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.account.checkpoint()?;
        self.reader.fill_buf().map(|bytes| &bytes[..bytes.len().min(STEP_BYTES)])
    }

    fn consume(&mut self, count: usize) {
        self.reader.consume(count);
    }
}

impl<R: Seek> Seek for Yielding<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.reader.seek(position)
    }
}

/// Counts the entries of one source against the limits.
pub struct Counter<'a> {
    meter: &'a Meter<'a>,
    bytes: usize,
    files: usize,
}

impl<'a> Counter<'a> {
    pub fn new(meter: &'a Meter<'a>) -> Self {
        Self { meter, bytes: 0, files: 0 }
    }

    pub fn count(&mut self, depth: usize, bytes: usize) -> Result<()> {
        let limits = self.meter.limits;
        self.bytes = self.bytes.saturating_add(bytes);
        self.files += 1;
        if self.bytes > limits.bytes {
            Err(limits.too_large())
        } else if self.files > limits.files {
            Err(limits.too_many())
        } else if depth > MAX_DEPTH {
            Err(Error::limit(format!("its directories are more than {MAX_DEPTH} deep")))
        } else {
            self.meter.checkpoint()
        }
    }
}
