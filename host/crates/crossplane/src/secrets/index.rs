//! The secret values of a request as sorted pieces of fixed size, and the search for them in a text.
//!
//! A position in a text costs a few binary searches at most, however many values there are and however long.

use std::ops::Range;

use super::values;
use crate::Request;

/// Shorter values would match ordinary words and numbers.
pub(super) const MIN_BYTES: usize = 4;
/// A longer value is matched by pieces of this length.
const PIECE_BYTES: usize = 15;
/// Up to this many bytes of secrets, a piece starts at every byte. Past it, pieces overlap less and less.
const DENSE_BYTES: usize = 64 << 10;
/// 32 MiB of pieces, which is enough for a 16 MiB request unless it is made of very short lines.
const MAX_PIECES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Index {
    /// Each short value, and the first piece of each long one.
    heads: Vec<Piece>,
    /// The other pieces of the long values.
    tails: Vec<Piece>,
    /// A Bloom filter of every piece's first bytes, which spares most positions the search.
    filter: Vec<u64>,
}

impl Index {
    /// Returns `None` if the request's secrets cannot all be found, or do not fit.
    pub fn build(request: &Request) -> Option<Self> {
        let mut total = 0;
        values::for_each(request, &mut |secret| total += secret.size()).then_some(())?;
        let step = total.div_ceil(DENSE_BYTES).clamp(1, PIECE_BYTES);

        let (mut index, mut fits) = (Self::default(), true);
        values::for_each(request, &mut |secret| fits = fits && index.add_lines(&secret.bytes(), step));
        fits.then(|| index.finish())
    }

    /// Lines are added one by one, because YAML indents them and a program may split them.
    fn add_lines(&mut self, value: &[u8], step: usize) -> bool {
        let lines = value.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
        let mut lines = lines.filter(|line| !line.is_empty());
        let has_short_line = lines.clone().any(|line| line.len() < MIN_BYTES);
        lines.all(|line| self.add(line, step)) && (!has_short_line || self.add(value, step))
    }

    /// Returns false if the value does not fit.
    fn add(&mut self, value: &[u8], step: usize) -> bool {
        if value.len() < MIN_BYTES {
            return true;
        }
        let last = value.len().saturating_sub(PIECE_BYTES);
        let tails = last.div_ceil(step);
        let fits = self.heads.len() + self.tails.len() + tails < MAX_PIECES;
        if fits {
            self.heads.push(Piece::at_start_of(value));
            self.tails.extend((1..=tails).map(|n| Piece::at_start_of(&value[last.min(n * step)..])));
        }
        fits
    }

    fn finish(mut self) -> Self {
        for pieces in [&mut self.heads, &mut self.tails] {
            pieces.sort_unstable();
            pieces.dedup();
        }
        self.filter = vec![0; (self.heads.len() + self.tails.len()).div_ceil(4).next_power_of_two()];
        for piece in self.heads.iter().chain(&self.tails) {
            let (word, bit) = self.filter_slot(&piece.0.to_be_bytes());
            self.filter[word] |= bit;
        }
        self
    }

    fn filter_slot(&self, bytes: &[u8]) -> (usize, u64) {
        let start = bytes.first_chunk().copied().map_or(0, u32::from_be_bytes);
        let hash = (u64::from(start).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        ((hash / 64) & (self.filter.len() - 1), 1 << (hash % 64))
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// The parts of the text that are a short value or a piece of a long one, by their start.
    pub fn matches(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        (0..text.len().saturating_sub(MIN_BYTES - 1))
            .filter_map(|start| Some(start..start + self.longest_match(&text[start..])?))
    }

    fn longest_match(&self, text: &[u8]) -> Option<usize> {
        let (word, bit) = self.filter_slot(text);
        if self.filter[word] & bit == 0 {
            return None;
        }
        let mut wanted = Piece::at_start_of(text);
        if self.tails.binary_search(&wanted).is_ok() {
            return Some(PIECE_BYTES);
        }
        // Any head that starts `wanted` also starts the nearest head before it in the order.
        loop {
            let nearest = *self.heads[..self.heads.partition_point(|&head| head <= wanted)].last()?;
            match nearest.common_length(wanted) {
                ..MIN_BYTES => return None,
                length if length == nearest.len() => return Some(length),
                length => wanted = Piece::at_start_of(&text[..length]),
            }
        }
    }

    /// Where the remains of a value start, if the text ends with one that was cut short.
    pub fn cut_value_start(&self, text: &[u8]) -> Option<usize> {
        // What follows a long value's last whole piece is too short to match.
        let near = text.len().saturating_sub(2 * PIECE_BYTES - 1);
        if let Some(piece) = self.matches(&text[near..]).find(|found| found.len() == PIECE_BYTES) {
            return Some(near + piece.start);
        }
        let mut starts = text.len().saturating_sub(PIECE_BYTES)..text.len().saturating_sub(MIN_BYTES - 1);
        starts.find(|&start| {
            let prefix = Piece::at_start_of(&text[start..]);
            let next = self.heads.get(self.heads.partition_point(|&head| head < prefix));
            next.is_some_and(|head| head.common_length(prefix) == prefix.len())
        })
    }
}

/// Up to `PIECE_BYTES` bytes, padded with zeros and followed by their count. So it sorts as the bytes do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Piece(u128);

impl Piece {
    fn at_start_of(bytes: &[u8]) -> Self {
        let length = bytes.len().min(PIECE_BYTES);
        let mut packed = [0; PIECE_BYTES + 1];
        packed[..length].copy_from_slice(&bytes[..length]);
        packed[PIECE_BYTES] = length as u8;
        Self(u128::from_be_bytes(packed))
    }

    fn len(self) -> usize {
        usize::from(self.0 as u8)
    }

    fn common_length(self, other: Self) -> usize {
        ((self.0 ^ other.0).leading_zeros() as usize / 8).min(self.len()).min(other.len())
    }
}
