//! Strings.
//!
//! A string is the start of a buffer, whose bytes never change once they are written. Adding to the string that
//! ends where the written bytes do writes on in the same buffer, so `text += more` costs as much as `more` does.

#![expect(unsafe_code, reason = "`Rc<str>` has no spare room, and `Rc<String>` doubles every allocation")]

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::ptr::NonNull;

/// A shorter sum gets no spare room, as copying it costs little.
const SHORTEST_WITH_ROOM: usize = 256;

/// Immutable, and cheap to clone.
pub struct Str {
    /// Lives as long as any holder does. Its bytes follow it.
    buffer: NonNull<Buffer>,
    /// This many of those are written, and are UTF-8.
    length: usize,
}

struct Buffer {
    /// It cannot overflow, since each holder takes up memory.
    holders: Cell<usize>,
    written: Cell<usize>,
    capacity: usize,
}

impl Str {
    /// `self + more`
    pub fn joined(&self, more: &str) -> Str {
        let length = self.length + more.len();
        let is_extendable = self.length == self.buffer().written.get() && length <= self.buffer().capacity;
        let mut sum = match length {
            _ if is_extendable => self.clone(),
            ..SHORTEST_WITH_ROOM => Str::with_capacity(self, length),
            _ => Str::with_capacity(self, length.saturating_add(length / 4)),
        };
        // SAFETY: `sum` is as long as what is written, and has room for `length`.
        unsafe { sum.write(more) };
        sum
    }

    #[inline]
    pub(crate) fn is_same(&self, other: &Str) -> bool {
        self.buffer == other.buffer && self.length == other.length
    }

    /// `capacity` is at least the length of `text`.
    #[inline]
    fn with_capacity(text: &str, capacity: usize) -> Str {
        let layout = layout(capacity);
        // SAFETY: the layout starts with a `Buffer`, so it is not empty, and then has room for `text`.
        unsafe {
            let Some(buffer) = NonNull::new(alloc(layout).cast::<Buffer>()) else {
                handle_alloc_error(layout)
            };
            buffer.write(Buffer { holders: Cell::new(1), written: Cell::new(0), capacity });
            let mut new = Str { buffer, length: 0 };
            new.write(text);
            new
        }
    }

    /// # Safety
    ///
    /// The string has to end where the written bytes do, and its buffer has to have room for `more`.
    #[inline]
    unsafe fn write(&mut self, more: &str) {
        // SAFETY: no string reaches past the written bytes, so nothing refers to those that change.
        unsafe { self.bytes().add(self.length).copy_from_nonoverlapping(more.as_ptr(), more.len()) };
        self.length += more.len();
        self.buffer().written.set(self.length);
    }

    #[inline(always)]
    fn buffer(&self) -> &Buffer {
        // SAFETY: this holder keeps it alive, and nothing borrows it mutably.
        unsafe { self.buffer.as_ref() }
    }

    #[inline(always)]
    fn bytes(&self) -> *mut u8 {
        self.buffer.as_ptr().wrapping_add(1).cast()
    }

    #[inline(never)]
    fn free(buffer: NonNull<Buffer>) {
        // SAFETY: its last holder has let go, and this is the layout that it was made with.
        unsafe { dealloc(buffer.as_ptr().cast(), layout(buffer.as_ref().capacity)) };
    }
}

#[inline]
fn layout(capacity: usize) -> Layout {
    let layout = Layout::from_size_align(size_of::<Buffer>().saturating_add(capacity), align_of::<Buffer>());
    layout.unwrap_or_else(|_| handle_alloc_error(Layout::new::<Buffer>()))
}

impl std::ops::Deref for Str {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        // SAFETY: these bytes are whole strings, end to end, and never change while this holder lives.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(self.bytes(), self.length)) }
    }
}

impl Clone for Str {
    #[inline(always)]
    fn clone(&self) -> Str {
        self.buffer().holders.update(|holders| holders + 1);
        Str { ..*self }
    }
}

impl Drop for Str {
    #[inline(always)]
    fn drop(&mut self) {
        self.buffer().holders.update(|holders| holders - 1);
        if self.buffer().holders.get() == 0 {
            Str::free(self.buffer);
        }
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Str {
        Str::with_capacity(text, text.len())
    }
}

impl From<String> for Str {
    fn from(text: String) -> Str {
        text.as_str().into()
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Str) -> bool {
        **self == **other
    }
}

impl Eq for Str {}

impl std::fmt::Debug for Str {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(formatter)
    }
}

impl std::fmt::Display for Str {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(formatter)
    }
}

#[test]
fn a_string_stays_as_it_is_whatever_is_added_to_it() {
    let random = &mut fastrand::Rng::with_seed(1);
    let mut strings = vec![(Str::from(""), String::new()), (Str::from("é"), "é".to_owned())];
    for round in 0..2000 {
        let mut pick = || strings[strings.len() - 1 - random.usize(..strings.len().min(3))].clone();
        let ((left, expected_left), (other, _)) = (pick(), pick());
        let right = if other.len() < 300 && round % 7 == 0 { other } else { round.to_string().into() };
        strings.push((left.joined(&right), expected_left + &right));
        if round % 5 == 0 {
            strings.remove(random.usize(..strings.len()));
        }
    }
    assert!(strings.iter().all(|(text, expected)| **text == **expected));
    assert!(strings.windows(2).any(|pair| pair[0].0.buffer == pair[1].0.buffer));
}
