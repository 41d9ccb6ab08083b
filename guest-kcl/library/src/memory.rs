//! Large results, built so that the host can interrupt the work and name the limit that ends it.

/// The host cannot interrupt a single fill or copy, so none is longer than this.
const PIECE: usize = 1 << 20;
/// More than an instance may have, yet small enough that a 32-bit allocator asks the host for it.
const LARGEST_REQUEST: u64 = 1 << 30;

/// The capacity to ask for, given a number of items that may not even fit in the address space.
pub(crate) fn capacity<T>(count: u64) -> usize {
    count.min(LARGEST_REQUEST / size_of::<T>() as u64) as usize
}

pub(crate) fn push_repeated(out: &mut String, filler: char, count: u64) {
    out.reserve(capacity::<u8>(count));
    let per_piece = count.min((PIECE / filler.len_utf8()) as u64);
    let piece = filler.to_string().repeat(per_piece as usize);
    let mut remaining = count;
    while remaining > 0 {
        let taken = remaining.min(per_piece);
        out.push_str(&piece[..taken as usize * filler.len_utf8()]);
        remaining -= taken;
    }
}

pub(crate) fn push_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.reserve(bytes.len());
    bytes.chunks(PIECE).for_each(|piece| out.extend_from_slice(piece));
}
