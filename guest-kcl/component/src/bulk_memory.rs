//! `memory.copy` and `memory.fill` in pieces, between which the host can interrupt the guest.
//!
//! No Rust code calls these. The precompiler puts calls to them in place of those instructions.

#![expect(unsafe_code, reason = "these stand in for two instructions, and take the same raw addresses")]

const PIECE_BYTES: usize = 1 << 20;

/// Copies the first and the last `T`, which is everything if the length is at most that of two.
#[inline(always)]
unsafe fn copy_ends<T>(to: *mut u8, from: *const u8, length: usize) {
    let last = length - size_of::<T>();
    // SAFETY: both ends lie within the ranges, and both are read before either is written.
    unsafe {
        let ends = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
        to.cast::<T>().write_unaligned(ends.0);
        to.add(last).cast::<T>().write_unaligned(ends.1);
    }
}

/// # Safety
/// Both ranges are valid. They may overlap.
#[unsafe(export_name = "interruptible-copy")]
pub unsafe extern "C" fn copy(to: *mut u8, from: *const u8, length: usize) {
    // SAFETY: the caller's ranges are passed on as they are.
    unsafe {
        // Most copies are of keys and names, and the instruction costs a call into the host.
        match length {
            0 => {}
            1 => to.write(from.read()),
            2..4 => copy_ends::<u16>(to, from, length),
            4..8 => copy_ends::<u32>(to, from, length),
            8..16 => copy_ends::<u64>(to, from, length),
            16..=32 => copy_ends::<u128>(to, from, length),
            33..=64 => {
                let last = length - 32;
                let [a, b, c, d] =
                    [0, 16, last, last + 16].map(|at| from.add(at).cast::<u128>().read_unaligned());
                for (at, part) in [(0, a), (16, b), (last, c), (last + 16, d)] {
                    to.add(at).cast::<u128>().write_unaligned(part);
                }
            }
            65..=PIECE_BYTES => to.copy_from(from, length),
            _ => copy_in_pieces(to, from, length),
        }
    }
}

#[inline(never)]
unsafe fn copy_in_pieces(to: *mut u8, from: *const u8, length: usize) {
    let mut left = length;
    while left > 0 {
        let piece = left.min(PIECE_BYTES);
        let offset = if to.cast_const() <= from { length - left } else { left - piece };
        // SAFETY: every piece lies within the caller's ranges, and the pieces go in the direction in
        // which none overwrites bytes that a later one reads.
        unsafe { copy(to.add(offset), from.add(offset), piece) };
        left -= piece;
    }
}

/// # Safety
/// The range is valid.
#[unsafe(export_name = "interruptible-fill")]
pub unsafe extern "C" fn fill(to: *mut u8, byte: u32, length: usize) {
    let mut left = length;
    while left > 0 {
        let piece = left.min(PIECE_BYTES);
        // SAFETY: the piece lies within the caller's range.
        unsafe { to.add(length - left).write_bytes(byte as u8, piece) };
        left -= piece;
    }
}
