//! Bytes whose memory goes back to the system when they are dropped.

use std::io;
use std::ops::{Deref, DerefMut};

use bytes::Bytes;
use memmap2::{MmapMut, MmapOptions};

/// The allocator keeps what is freed for later, so anything longer is mapped from the system.
const MAX_HEAP_BYTES: usize = 128 << 10;

/// It never moves, and takes memory only for what has been written. Writing past its capacity fails.
pub struct Buffer {
    storage: Storage,
    capacity: usize,
}

enum Storage {
    Heap(Vec<u8>),
    /// With the length that is in use.
    Mapped(MmapMut, usize),
}

impl Buffer {
    pub fn new(capacity: usize) -> Self {
        Self { storage: Storage::Heap(Vec::new()), capacity }
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let end = self.len() + bytes.len();
        if end > self.capacity {
            return Err(io::Error::other("it is longer than it was said to be"));
        }
        if end > MAX_HEAP_BYTES
            && let Storage::Heap(heap) = &self.storage
        {
            let mut map = MmapOptions::new().len(self.capacity).no_reserve_swap().map_anon()?;
            // A huge page would take up to 2 MiB that nobody has reserved.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::NoHugePage);
            map[..heap.len()].copy_from_slice(heap);
            self.storage = Storage::Mapped(map, heap.len());
        }
        match &mut self.storage {
            Storage::Heap(heap) => heap.extend_from_slice(bytes),
            Storage::Mapped(map, length) => {
                map[*length..end].copy_from_slice(bytes);
                *length = end;
            }
        }
        Ok(())
    }

    pub fn into_bytes(self) -> Bytes {
        match self.storage {
            Storage::Heap(heap) => heap.into_boxed_slice().into(),
            Storage::Mapped(map, length) => Bytes::from_owner(map).slice(..length),
        }
    }
}

impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.storage {
            Storage::Heap(heap) => heap,
            Storage::Mapped(map, length) => &map[..*length],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.storage {
            Storage::Heap(heap) => heap,
            Storage::Mapped(map, length) => &mut map[..*length],
        }
    }
}

#[test]
fn a_buffer_keeps_its_bytes_when_it_outgrows_the_heap_and_stops_at_its_capacity() {
    let bytes: Vec<_> = (0..3 * MAX_HEAP_BYTES).map(|index| (index % 251) as u8).collect();
    let mut buffer = Buffer::new(bytes.len() + 1);
    bytes.chunks(1000).for_each(|chunk| buffer.append(chunk).unwrap());
    assert!(buffer.append(b"ab").is_err());
    assert!(buffer.into_bytes() == bytes);
}
