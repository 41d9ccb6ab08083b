//! A file of a tree. Its contents never change, though they may still have to be read.

use std::sync::Arc;

use bytes::Bytes;

use crate::error::Result;
use crate::local::Deferred;
use crate::{Contents, Digest};

/// Cloning it copies no bytes.
#[derive(Clone, Debug)]
pub struct File(Storage);

#[derive(Clone, Debug)]
enum Storage {
    Memory(Contents),
    Disk(Arc<Deferred>),
}

impl File {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self(Storage::Memory(Contents::new(bytes)))
    }

    pub(crate) fn deferred(file: Arc<Deferred>) -> Self {
        Self(Storage::Disk(file))
    }

    pub(crate) async fn read(&self) -> Result<Contents> {
        match &self.0 {
            Storage::Memory(contents) => Ok(contents.clone()),
            Storage::Disk(file) => file.read().await,
        }
    }

    /// Spares each of these files a change of threads when it is read.
    pub async fn read_ahead(files: impl IntoIterator<Item = &Self>) {
        Deferred::read_ahead(files.into_iter().filter_map(Self::on_disk).cloned().collect()).await;
    }

    /// As [`Files::read`](crate::Files::read), on this thread.
    pub fn read_blocking(&self) -> Result<Contents> {
        match &self.0 {
            Storage::Memory(contents) => Ok(contents.clone()),
            Storage::Disk(file) => file.read_blocking(),
        }
    }

    /// The bytes of memory that it holds once it has been read.
    pub(crate) fn size(&self) -> usize {
        match &self.0 {
            Storage::Memory(contents) => contents.bytes().len(),
            Storage::Disk(file) => file.size(),
        }
    }

    /// Files with the same one hold the same bytes.
    pub(crate) fn identity(&self) -> Digest {
        match &self.0 {
            Storage::Memory(contents) => contents.digest(),
            Storage::Disk(file) => file.stamp(),
        }
    }

    fn on_disk(&self) -> Option<&Arc<Deferred>> {
        if let Storage::Disk(file) = &self.0 { Some(file) } else { None }
    }
}
