//! Makes a [`File`] from a stream, without ever holding all of it uncompressed.

use std::io::{self, Write};

use crate::file::PIECE_BYTES;
use crate::{Buffer, Digest, File};

/// A shorter piece would save too little to be worth decompressing.
const MIN_COMPRESSED_BYTES: usize = 2 << 10;

pub struct FileWriter<R> {
    reserve: R,
    hasher: blake3::Hasher,
    /// How many more bytes it may be given.
    left: usize,
    piece: Vec<u8>,
    stored: Buffer,
    ends: Vec<usize>,
}

impl<R: FnMut(usize) -> io::Result<()>> FileWriter<R> {
    /// `reserve` is asked before each piece is stored. Writing more than `max_length` bytes fails.
    pub fn new(max_length: usize, reserve: R) -> Self {
        Self {
            reserve,
            hasher: blake3::Hasher::new(),
            left: max_length,
            piece: Vec::with_capacity(max_length.min(PIECE_BYTES)),
            stored: Buffer::new(max_length),
            ends: Vec::new(),
        }
    }

    pub fn finish(mut self) -> io::Result<File> {
        if !self.piece.is_empty() {
            self.store_piece()?;
        }
        let (digest, length) = (Digest(self.hasher.finalize().into()), self.hasher.count() as usize);
        Ok(File::from_pieces(digest, length, self.stored.into_bytes(), self.ends))
    }

    fn store_piece(&mut self) -> io::Result<()> {
        let length = self.piece.len();
        let compressed = (length >= MIN_COMPRESSED_BYTES).then(|| lz4_flex::block::compress(&self.piece));
        let stored =
            compressed.as_ref().filter(|block| block.len() < length - length / 8).unwrap_or(&self.piece);
        (self.reserve)(stored.len() + size_of::<usize>())?;
        self.stored.append(stored)?;
        self.ends.push(self.stored.len());
        self.hasher.update(&self.piece);
        self.piece.clear();
        Ok(())
    }
}

impl<R: FnMut(usize) -> io::Result<()>> Write for FileWriter<R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(PIECE_BYTES - self.piece.len());
        let too_long = || io::Error::other("it is longer than it was said to be");
        self.left = self.left.checked_sub(count).ok_or_else(too_long)?;
        self.piece.extend_from_slice(&bytes[..count]);
        if self.piece.len() == PIECE_BYTES {
            self.store_piece()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        bytes
    }

    #[test]
    fn every_range_reads_as_it_was_written() {
        let text = "schema Bucket:\n".repeat(10_000).into_bytes();
        let mixed = [&text[..], &noise(3 * PIECE_BYTES), &text].concat();
        for contents in [&[][..], b"short", &text, &text[..PIECE_BYTES], &noise(PIECE_BYTES + 1), &mixed] {
            let mut reserved = 0;
            let mut writer = FileWriter::new(contents.len(), |bytes| {
                reserved += bytes;
                Ok(())
            });
            contents.chunks(5000).for_each(|chunk| writer.write_all(chunk).unwrap());
            let file = writer.finish().unwrap();
            assert_eq!((file.digest(), file.len()), (Digest::of(contents), contents.len()));
            assert!(file.size() <= reserved + File::new("").size());
            assert!(file.bytes() == contents && file.pieces().flatten().eq(contents.iter().copied()));
            let marks =
                [0, 1, PIECE_BYTES - 1, PIECE_BYTES, PIECE_BYTES + 1, 3 * PIECE_BYTES + 7, usize::MAX];
            for (start, end) in marks.iter().flat_map(|start| marks.map(|end| (*start, end))) {
                let expected = contents.get(start..end.min(contents.len())).unwrap_or_default();
                assert!(file.read(start..end) == expected, "{start}..{end} of {}", contents.len());
            }
        }
    }

    #[test]
    fn text_is_kept_compressed_and_no_file_outgrows_its_length() {
        let text = "schema Bucket:\n".repeat(10_000);
        let mut writer = FileWriter::new(text.len(), |_| Ok(()));
        writer.write_all(text.as_bytes()).unwrap();
        assert!(writer.write_all(b"x").is_err());
        assert!(writer.finish().unwrap().size() < text.len() / 10);
    }
}
