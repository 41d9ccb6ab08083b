//! Runs the component's `unsafe` code natively, so that Miri can check it. See `CONTRIBUTING.md`.

#![expect(unsafe_code, reason = "the code under test takes raw pointers")]

#[path = "../src/allocator.rs"]
mod allocator;
#[path = "../src/bulk_memory.rs"]
mod bulk_memory;
#[path = "../src/compare_memory.rs"]
mod compare_memory;

use std::alloc::{GlobalAlloc, Layout, alloc_zeroed};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use allocator::ALLOCATOR;
use fastrand::Rng;

const PAGE_BYTES: usize = 64 << 10;
const MAX_PAGES: usize = 256;
/// Each special case of `copy`, and a length that takes three pieces.
const LENGTHS: [usize; 16] = [0, 1, 2, 3, 4, 7, 8, 15, 16, 32, 33, 63, 64, 65, 1 << 20, (2 << 20) + 5];

static PAGES_TAKEN: AtomicUsize = AtomicUsize::new(0);

/// Stands in for the WebAssembly instruction, over one contiguous block.
fn memory_grow<const MEMORY: u32>(pages: usize) -> usize {
    static START: OnceLock<usize> = OnceLock::new();
    let layout = Layout::from_size_align(MAX_PAGES * PAGE_BYTES, PAGE_BYTES).unwrap();
    // SAFETY: the layout is not empty.
    let start = START.get_or_init(|| unsafe { alloc_zeroed(layout) }.expose_provenance());
    let grow = |taken| Some(taken + pages).filter(|&total| total <= MAX_PAGES);
    let taken = PAGES_TAKEN.try_update(Ordering::Relaxed, Ordering::Relaxed, grow);
    taken.map_or(usize::MAX, |taken| start / PAGE_BYTES + taken)
}

/// Bytes with a prime period, so that a misplaced piece shows.
fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = (0..251).collect::<Vec<u8>>().repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

/// The only test that uses the allocator, which needs a single thread.
#[test]
fn allocated_blocks_are_aligned_and_keep_their_contents() {
    let random = &mut Rng::with_seed(1);
    let size = |random: &mut Rng| match random.u8(..10) {
        0 => random.usize(1..200_000),
        1..3 => random.usize(500..530),
        _ => random.usize(1..100),
    };
    let mut live: Vec<(*mut u8, Layout, u8)> = Vec::new();
    // SAFETY: each block is used with its own layout, and only until it is freed or moved.
    unsafe {
        for _ in 0..1500 {
            let (block, layout) = if live.len() < 50 {
                let layout = Layout::from_size_align(size(random), 1 << random.u8(..6)).unwrap();
                (ALLOCATOR.alloc(layout), layout)
            } else {
                let (block, old, byte) = live.swap_remove(random.usize(..live.len()));
                assert!(std::slice::from_raw_parts(block, old.size()) == vec![byte; old.size()]);
                if random.bool() {
                    ALLOCATOR.dealloc(block, old);
                    continue;
                }
                let new = Layout::from_size_align(size(random), old.align()).unwrap();
                let (moved, kept) = (ALLOCATOR.realloc(block, old, new.size()), old.size().min(new.size()));
                assert!(std::slice::from_raw_parts(moved, kept) == vec![byte; kept]);
                (moved, new)
            };
            assert!(!block.is_null() && block.addr() % layout.align() == 0);
            let byte = random.u8(..);
            block.write_bytes(byte, layout.size());
            live.push((block, layout, byte));
        }
        assert!(PAGES_TAKEN.load(Ordering::Relaxed) > 0, "the heap never left its first chunk");
        assert!(ALLOCATOR.alloc(Layout::from_size_align(2 * MAX_PAGES * PAGE_BYTES, 8).unwrap()).is_null());
    }
}

#[test]
fn a_copy_may_overlap_in_either_direction() {
    for length in LENGTHS {
        for (to, from) in [(0, 3), (3, 0), (length, 0)] {
            let mut expected = pattern(length + to.max(from));
            let mut actual = expected.clone();
            expected.copy_within(from..from + length, to);
            let start = actual.as_mut_ptr();
            // SAFETY: both ranges lie within `actual`.
            unsafe { bulk_memory::copy(start.add(to), start.add(from), length) };
            assert!(actual == expected, "{length} bytes from {from} to {to}");
        }
    }
}

#[test]
fn a_fill_writes_exactly_its_range() {
    for length in LENGTHS {
        let mut bytes = vec![0; length + 2];
        // SAFETY: the range lies within `bytes`.
        unsafe { bulk_memory::fill(bytes.as_mut_ptr().add(1), 0x107, length) };
        assert!(bytes == [vec![0], vec![7; length], vec![0]].concat(), "{length} bytes");
    }
}

#[test]
fn the_first_differing_byte_decides_a_comparison() {
    // SAFETY: both slices have that length.
    let compare = |a: &[u8], b: &[u8]| unsafe { compare_memory::memcmp(a.as_ptr(), b.as_ptr(), a.len()) };
    for length in 0..26 {
        let low = pattern(length);
        assert_eq!(compare(&low, &low.clone()), 0);
        for position in 0..length {
            let mut high = low.clone();
            high[position..].fill(0);
            high[position] = 200;
            assert!(compare(&low, &high) < 0 && compare(&high, &low) > 0);
        }
    }
}
