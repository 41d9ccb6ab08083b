//! What a file holds, once it is in memory.

use bytes::Bytes;

use crate::Digest;

/// Cloning it copies no bytes.
#[derive(Clone, Debug)]
pub struct Contents {
    bytes: Bytes,
    digest: Digest,
}

impl Contents {
    pub(crate) fn new(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of(&bytes), bytes }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }
}
