//! A dict's key: a string with its hash, so that a lookup seldom compares text.

use std::cell::Cell;
use std::convert::Infallible;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::Str;

/// The hash is not keyed: a program that makes its keys collide slows only itself.
#[derive(Clone, Eq)]
pub struct Key {
    text: Str,
    hash: u32,
}

thread_local! {
    /// A direct-mapped cache of recently decoded keys.
    static RECENT: [Cell<Option<Key>>; 256] = const { [const { Cell::new(None) }; _] };
}

impl Key {
    /// Code and data repeat their keys, and most of those then share one copy.
    pub fn interned(text: &str) -> Key {
        let Ok(key) = Key::recent_or(text.as_bytes(), || Ok::<_, Infallible>(text));
        key
    }

    /// Like `interned`, but returns None for invalid UTF-8. A cached key is not validated again.
    pub(crate) fn from_utf8(bytes: &[u8]) -> Option<Key> {
        Key::recent_or(bytes, || str::from_utf8(bytes)).ok()
    }

    #[inline(always)]
    fn recent_or<'a, E>(bytes: &[u8], text: impl FnOnce() -> Result<&'a str, E>) -> Result<Key, E> {
        let hash = hash_of(bytes);
        RECENT.with(|recent| {
            let slot = &recent[hash as usize % recent.len()];
            let key = match slot.take() {
                Some(key) if key.hash == hash && key.as_bytes() == bytes => key,
                _ => Key { text: text()?.into(), hash },
            };
            slot.set(Some(key.clone()));
            Ok(key)
        })
    }

    pub fn text(&self) -> &Str {
        &self.text
    }

    /// Whether the output leaves the key out unless hidden keys are asked for.
    pub fn is_hidden(&self) -> bool {
        self.text.starts_with('_')
    }

    pub(crate) fn short_hash(&self) -> u32 {
        self.hash
    }

    pub(crate) fn hash_of(text: &str) -> u32 {
        hash_of(text.as_bytes())
    }

    #[inline]
    pub(crate) fn is_same(&self, other: &Key) -> bool {
        self.text.is_same(&other.text)
    }

    #[inline]
    pub(crate) fn matches(&self, hash: u32, text: &str) -> bool {
        self.hash == hash && (std::ptr::eq(&*self.text, text) || *self.text == *text)
    }
}

#[inline(always)]
fn hash_of(bytes: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish() as u32
}

impl From<Str> for Key {
    fn from(text: Str) -> Key {
        Key { hash: Key::hash_of(&text), text }
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Key {
        Key::from(Str::from(text))
    }
}

impl PartialEq for Key {
    #[inline]
    fn eq(&self, other: &Key) -> bool {
        self.matches(other.hash, &other.text)
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

impl std::ops::Deref for Key {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Key {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl std::fmt::Debug for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text.fmt(formatter)
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}
