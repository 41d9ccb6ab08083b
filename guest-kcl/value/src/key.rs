//! A dict's key: a string with its hash, so that a lookup seldom compares text.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxBuildHasher;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Str;

/// The hash is not keyed: a program that makes its keys collide slows only itself.
#[derive(Clone, Eq)]
pub struct Key {
    text: Str,
    hash: u32,
}

/// Longer texts are seldom repeated.
const LONGEST_INTERNED: usize = 32;

thread_local! {
    /// Some of the keys that were decoded lately, by their hash.
    static RECENT: [Cell<Option<Key>>; 256] = const { [const { Cell::new(None) }; _] };
}

impl Key {
    /// None if the bytes are not UTF-8. Code and data repeat their keys, and most of those are then
    /// neither checked nor copied again.
    pub(crate) fn interned(bytes: &[u8]) -> Option<Key> {
        let hash = hash_of(bytes);
        let new = || Some(Key { text: std::str::from_utf8(bytes).ok()?.into(), hash });
        if bytes.len() > LONGEST_INTERNED {
            return new();
        }
        RECENT.with(|recent| {
            let slot = &recent[hash as usize % recent.len()];
            let key = slot.take().filter(|key| same_bytes(key.as_bytes(), bytes)).or_else(new)?;
            slot.set(Some(key.clone()));
            Some(key)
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
    pub(crate) fn matches(&self, hash: u32, text: &str) -> bool {
        self.hash == hash && (std::ptr::eq(&*self.text, text) || same_text(&self.text, text))
    }
}

fn hash_of(bytes: &[u8]) -> u32 {
    FxBuildHasher.hash_one(bytes) as u32
}

/// `==`, but with no call for the short texts that most keys are.
#[inline]
pub fn same_text(left: &str, right: &str) -> bool {
    same_bytes(left.as_bytes(), right.as_bytes())
}

#[inline]
fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    #[inline]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }

    left.len() == right.len()
        && match left.len() {
            2..4 => same_ends::<2>(left, right),
            4..8 => same_ends::<4>(left, right),
            8..=16 => same_ends::<8>(left, right),
            _ => left == right,
        }
}

impl From<Str> for Key {
    fn from(text: Str) -> Key {
        Key { hash: Key::hash_of(&text), text }
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Key {
        Key::from(Rc::from(text))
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

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.as_bytes())
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Key, D::Error> {
        Key::interned(Deserialize::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("not UTF-8"))
    }
}

#[test]
fn texts_of_any_length_differ_if_any_byte_does() {
    for length in 0..40 {
        let text = "a".repeat(length);
        assert!(same_text(&text, &text.clone()) && !same_text(&text, &format!("{text}a")));
        for position in 0..length {
            assert!(!same_text(&text, &format!("{}b{}", &text[..position], &text[position + 1..])));
        }
    }
}
