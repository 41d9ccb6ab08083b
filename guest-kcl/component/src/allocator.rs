//! An allocator for a heap that one thread uses briefly and then throws away.
//!
//! Small blocks are cut from a slab and recycled by size, which takes a few instructions. Large
//! ones go to dlmalloc, so that a program that builds and drops big strings can reuse the room.

#![expect(unsafe_code, reason = "an allocator hands out raw memory; evaluation is mostly small allocations")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;

use dlmalloc::Dlmalloc;

use crate::memory_grow;

/// Small blocks are multiples of this, and aligned to it.
const GRANULE: usize = 8;
const MAX_SMALL_BYTES: usize = 512;
const SLAB_BYTES: usize = 32 << 10;
const PAGE_BYTES: usize = 64 << 10;
/// Once any call has touched a page of the first chunk, the host zeroes it after every later call.
const FIRST_CHUNK_BYTES: usize = 384 << 10;
/// Each growth is a call to the host, so the heap doubles until it is this large, and then adds this much.
const STEADY_GROWTH_BYTES: usize = 1 << 20;

#[cfg_attr(target_family = "wasm", global_allocator)]
pub static ALLOCATOR: Allocator = Allocator(UnsafeCell::new(Heap {
    free: [null_mut(); MAX_SMALL_BYTES / GRANULE + 1],
    slab: null_mut(),
    slab_left: 0,
    large: Dlmalloc::new_with_allocator(Pages { taken: Cell::new(0) }),
}));

pub struct Allocator(UnsafeCell<Heap>);

struct Heap {
    /// For each size in granules, a list of freed blocks. Each holds the address of the next.
    free: [*mut u8; MAX_SMALL_BYTES / GRANULE + 1],
    slab: *mut u8,
    slab_left: usize,
    large: Dlmalloc<Pages>,
}

// SAFETY: the component has one thread.
unsafe impl Sync for Allocator {}

/// The size in granules, if the block is small.
#[inline]
fn granules(size: usize, align: usize) -> Option<usize> {
    (size <= MAX_SMALL_BYTES && align <= GRANULE).then(|| size.div_ceil(GRANULE))
}

// SAFETY: there is one thread and no method calls another while it holds the heap, so each has it
// to itself. A small block is a part of a slab that only its owner or one free list refers to, and
// it is large enough for that list's pointer. A block's layout says which kind it is.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe {
            let heap = &mut *self.0.get();
            let Some(granules) = granules(layout.size(), layout.align()) else {
                return or_out_of_memory(heap.large.malloc(layout.size(), layout.align()));
            };
            let recycled = heap.free[granules];
            if !recycled.is_null() {
                heap.free[granules] = recycled.cast::<*mut u8>().read();
                return recycled;
            }
            let size = granules * GRANULE;
            if heap.slab_left < size {
                (heap.slab, heap.slab_left) =
                    (or_out_of_memory(heap.large.malloc(SLAB_BYTES, GRANULE)), SLAB_BYTES);
            }
            let block = heap.slab;
            (heap.slab, heap.slab_left) = (block.add(size), heap.slab_left - size);
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe {
            let heap = &mut *self.0.get();
            match granules(layout.size(), layout.align()) {
                Some(granules) => {
                    block.cast::<*mut u8>().write(std::mem::replace(&mut heap.free[granules], block))
                }
                None => heap.large.free(block, layout.size(), layout.align()),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as above. The caller promises that the new size makes a valid layout.
        unsafe {
            match (granules(layout.size(), layout.align()), granules(new_size, layout.align())) {
                (None, None) => or_out_of_memory((*self.0.get()).large.realloc(
                    block,
                    layout.size(),
                    layout.align(),
                    new_size,
                )),
                (old, new) if old == new => block,
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
                    moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                    self.dealloc(block, layout);
                    moved
                }
            }
        }
    }
}

/// Asks for all of memory, so that the host ends the call and names the memory limit.
fn or_out_of_memory(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        memory_grow::<0>(u16::MAX.into());
    }
    block
}

/// Most calls need no more than this, and so are spared the two `mprotect` calls of a growth.
static mut FIRST_CHUNK: [u64; FIRST_CHUNK_BYTES / size_of::<u64>()] = [0; _];

/// Supplies dlmalloc with the first chunk, and then with new pages of linear memory.
struct Pages {
    /// The number of bytes supplied so far.
    taken: Cell<usize>,
}

// SAFETY: the first chunk is handed out once. It and the pages from `memory.grow` are zeroed,
// nothing else uses them, and they are never taken back.
unsafe impl dlmalloc::Allocator for Pages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        if self.taken.get() == 0 && size <= FIRST_CHUNK_BYTES {
            self.taken.set(FIRST_CHUNK_BYTES);
            return ((&raw mut FIRST_CHUNK).cast(), FIRST_CHUNK_BYTES, 0);
        }
        let pages = size.max(self.taken.get().min(STEADY_GROWTH_BYTES)).div_ceil(PAGE_BYTES);
        self.taken.update(|taken| taken.saturating_add(pages.saturating_mul(PAGE_BYTES)));
        match memory_grow::<0>(pages) {
            usize::MAX => (null_mut(), 0, 0),
            first => (std::ptr::with_exposed_provenance_mut(first * PAGE_BYTES), pages * PAGE_BYTES, 0),
        }
    }

    fn remap(&self, _block: *mut u8, _old_size: usize, _new_size: usize, _can_move: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, _block: *mut u8, _old_size: usize, _new_size: usize) -> bool {
        false
    }

    fn free(&self, _block: *mut u8, _size: usize) -> bool {
        false
    }

    fn can_release_part(&self, _flags: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        PAGE_BYTES
    }
}
