//! Finds a string's characters by number, without scanning a long string again for each one.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use kcl_value::Str;

/// A shorter string is scanned each time, so that it does not push a long one out of the cache.
const MIN_CACHED_BYTES: usize = 128;
/// Enough for a loop that compares or interleaves a few strings.
const MAX_CACHED: usize = 4;

thread_local! {
    /// The most recently used is last.
    static RECENT: RefCell<Vec<Characters>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone)]
pub struct Characters {
    text: Str,
    /// Where each character starts, and then the string's end. None if each is one byte.
    starts: Option<Rc<[u32]>>,
}

impl Characters {
    pub fn of(text: &Str) -> Characters {
        if text.len() < MIN_CACHED_BYTES {
            return Characters::scan(text);
        }
        RECENT.with_borrow_mut(|recent| {
            let found = match recent.iter().position(|known| std::ptr::eq(&*known.text, &**text)) {
                Some(position) => recent.remove(position),
                None => Characters::scan(text),
            };
            if recent.len() == MAX_CACHED {
                recent.remove(0);
            }
            recent.push(found.clone());
            found
        })
    }

    fn scan(text: &Str) -> Characters {
        let starts =
            || text.char_indices().map(|(start, _)| start).chain([text.len()]).map(|start| start as u32);
        Characters { text: text.clone(), starts: (!text.is_ascii()).then(|| starts().collect()) }
    }

    pub fn count(&self) -> usize {
        self.starts.as_ref().map_or(self.text.len(), |starts| starts.len() - 1)
    }

    /// The range is within `count`.
    pub fn get(&self, range: Range<usize>) -> &str {
        let start = |number: usize| self.starts.as_ref().map_or(number, |starts| starts[number] as usize);
        &self.text[start(range.start)..start(range.end)]
    }
}
