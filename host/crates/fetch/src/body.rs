//! The body of a reply, with the reservation for its memory.

use std::ops::{Deref, DerefMut};

use bytes::Bytes;
use fkw_program::Buffer;
use fkw_scheduler::{Reservation, checkpoint};

use crate::error::{Error, Result};
use crate::work::{Work, grow};

/// It reserves for what has arrived, so an origin gains nothing by announcing more.
pub(crate) struct Body {
    buffer: Buffer,
    reservation: Reservation,
}

impl Body {
    pub fn new(work: &Work, max_bytes: usize) -> Self {
        Self { buffer: Buffer::new(max_bytes), reservation: work.lease.reservation() }
    }

    pub async fn append(&mut self, chunk: &[u8]) -> Result<()> {
        checkpoint().await;
        grow(&mut self.reservation, self.buffer.len() + chunk.len()).await?;
        self.buffer
            .append(chunk)
            .map_err(|error| Error::unavailable(format!("cannot hold the download: {error}")))
    }

    /// The reservation lasts as long as the bytes do.
    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

impl Deref for Body {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer
    }
}

impl DerefMut for Body {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer
    }
}
