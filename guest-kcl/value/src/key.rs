//! A dict's key: a string with its hash, so that a lookup seldom compares text.

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Str;

/// The hash is not keyed: a program that makes its keys collide slows only itself.
#[derive(Clone, Eq)]
pub struct Key {
    text: Str,
    hash: u32,
}

impl Key {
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
        FxBuildHasher.hash_one(text.as_bytes()) as u32
    }

    #[inline]
    pub(crate) fn matches(&self, hash: u32, text: &str) -> bool {
        self.hash == hash && (std::ptr::eq(&*self.text, text) || *self.text == *text)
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
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Key, D::Error> {
        <&str>::deserialize(deserializer).map(Key::from)
    }
}
