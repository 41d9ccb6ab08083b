//! Tells the `_` keys that came from the request, which are data, from those that a program hides.
//!
//! A key is from the request if it is that very string, not just an equal one. So it stays one through
//! a loop or a merge, and no request can uncover a program's hidden name by using it as a key.

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Key;

thread_local! {
    static KEYS: RefCell<FxHashSet<Key>> = const { RefCell::new(FxHashSet::with_hasher(FxBuildHasher)) };
}

#[cold]
pub(crate) fn register(text: &str) -> Key {
    let key = Key::from(text);
    KEYS.with_borrow_mut(|keys| {
        keys.get(&key).cloned().unwrap_or_else(|| {
            keys.insert(key.clone());
            key
        })
    })
}

impl Key {
    /// For a key that `is_hidden`.
    pub fn is_from_request(&self) -> bool {
        KEYS.with_borrow(|keys| keys.get(self).is_some_and(|known| known.is_same(self)))
    }
}
