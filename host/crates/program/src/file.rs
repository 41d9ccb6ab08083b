//! A file of a tree. It may be kept compressed, in pieces that are read one at a time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::Digest;

/// Every piece but the last holds this many bytes of the file.
pub(crate) const PIECE_BYTES: usize = 64 << 10;
/// What a file costs in memory besides its contents, with its row in a table of shared files.
const FILE_OVERHEAD: usize = 256;

/// Its contents never change. Cloning it copies a pointer.
#[derive(Clone)]
pub struct File(Arc<Stored>);

struct Stored {
    digest: Digest,
    length: usize,
    bytes: Bytes,
    /// Where each piece ends in `bytes`. A piece that is shorter than its contents is an LZ4 block.
    /// Empty if `bytes` is the contents.
    ends: Box<[usize]>,
}

impl File {
    /// Keeps the bytes as they are. A [`FileWriter`](crate::FileWriter) compresses them.
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self::from_pieces(Digest::of(&bytes), bytes.len(), bytes, Vec::new())
    }

    pub(crate) fn from_pieces(digest: Digest, length: usize, bytes: Bytes, ends: Vec<usize>) -> Self {
        let ends = if bytes.len() == length { Box::default() } else { ends.into() };
        Self(Arc::new(Stored { digest, length, bytes, ends }))
    }

    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    /// The length of its contents.
    pub fn len(&self) -> usize {
        self.0.length
    }

    pub fn is_empty(&self) -> bool {
        self.0.length == 0
    }

    /// The bytes of memory that it holds.
    pub fn size(&self) -> usize {
        FILE_OVERHEAD + self.0.bytes.len() + size_of_val(&*self.0.ends)
    }

    /// All of its contents. This may allocate [`len`](Self::len) bytes, so check that first.
    pub fn bytes(&self) -> Bytes {
        self.read(0..self.len())
    }

    /// The part of `range` that lies within the file. Each 64 KiB piece that it touches is decompressed.
    pub fn read(&self, range: Range<usize>) -> Bytes {
        let Stored { length, bytes, ends, .. } = &*self.0;
        let (start, end) = (range.start, range.end.min(*length));
        if start >= end {
            return Bytes::new();
        } else if ends.is_empty() {
            return bytes.slice(start..end);
        }
        let first = start / PIECE_BYTES;
        let offset = first * PIECE_BYTES;
        let mut contents = vec![0; end.next_multiple_of(PIECE_BYTES).min(*length) - offset];
        for (index, piece) in (first..).zip(contents.chunks_mut(PIECE_BYTES)) {
            let stored = &bytes[index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]];
            if stored.len() == piece.len() {
                piece.copy_from_slice(stored);
            } else {
                lz4_flex::block::decompress_into(stored, piece).expect("a FileWriter compressed this piece");
            }
        }
        Bytes::from(contents).slice(start - offset..end - offset)
    }

    /// Its contents in order, in parts of at most 64 KiB.
    pub fn pieces(&self) -> impl Iterator<Item = Bytes> {
        (0..self.len()).step_by(PIECE_BYTES).map(|start| self.read(start..start + PIECE_BYTES))
    }
}

/// Leaves out the contents, which may be private.
impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("File").field("length", &self.len()).finish_non_exhaustive()
    }
}
