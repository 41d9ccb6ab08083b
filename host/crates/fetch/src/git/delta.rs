//! Applies a git delta as it is inflated, so that neither it nor its result is held whole.

use std::io::{self, Read, Write};

pub(super) fn read_byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte)?;
    Ok(byte[0])
}

/// Reads a number that has seven bits in each byte, the lowest first.
pub(super) fn read_size(input: &mut impl Read) -> io::Result<u64> {
    let mut size = 0;
    for shift in (0..56).step_by(7) {
        let byte = read_byte(input)?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(size);
        }
    }
    Err(io::Error::other("a size is too large"))
}

/// Reads the start of a delta, and returns the length of its result.
pub(super) fn read_header(delta: &mut impl Read, base: &[u8]) -> io::Result<u64> {
    if read_size(delta)? != base.len() as u64 {
        return Err(io::Error::other("a delta is for another base"));
    }
    read_size(delta)
}

/// Follows the instructions after the header, to the end of `delta`.
pub(super) fn apply(delta: &mut impl Read, base: &[u8], result: &mut dyn Write) -> io::Result<()> {
    let mut literal = [0; 0x7f];
    loop {
        if delta.read(&mut literal[..1])? == 0 {
            return Ok(());
        }
        match literal[0] {
            0 => return Err(io::Error::other("a delta has an unknown instruction")),
            length @ 1..0x80 => {
                let literal = &mut literal[..length.into()];
                delta.read_exact(literal)?;
                result.write_all(literal)?;
            }
            // Each bit says whether one byte follows: four of the offset, then three of the length.
            present => {
                let mut bytes = [0; 8];
                for bit in (0..7).filter(|bit| present >> bit & 1 == 1) {
                    bytes[bit] = read_byte(delta)?;
                }
                let both = u64::from_le_bytes(bytes);
                let (offset, length) = (both as u32 as usize, (both >> 32) as usize);
                let copied = base
                    .get(offset..)
                    .and_then(|rest| rest.get(..if length == 0 { 0x10000 } else { length }));
                result.write_all(
                    copied.ok_or_else(|| io::Error::other("a delta copies from beyond its base"))?,
                )?;
            }
        }
    }
}
