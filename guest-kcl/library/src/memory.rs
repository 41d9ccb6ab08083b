//! Sizes large results so that the host names the memory limit that ends them.

/// More than an instance may have, yet small enough that a 32-bit allocator asks the host for it.
const MAX_ALLOCATION_BYTES: u64 = 1 << 30;

/// The capacity to ask for, given a number of items that may not even fit in the address space.
pub(crate) fn capacity<T>(count: u64) -> usize {
    count.min(MAX_ALLOCATION_BYTES / size_of::<T>() as u64) as usize
}

pub(crate) fn push_repeated(out: &mut String, filler: char, count: u64) {
    out.reserve(capacity::<u8>(count));
    (0..count).for_each(|_| out.push(filler));
}
