//! Strings.

use std::rc::Rc;

/// An immutable string that is cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Str(Rc<str>);

impl Str {
    /// Returns `self + more`. Adding nothing keeps the identity that `Key::is_from_request` tests.
    pub fn joined(&self, more: &str) -> Str {
        if more.is_empty() { self.clone() } else { [self, more].concat().into() }
    }

    #[inline]
    pub(crate) fn is_same(&self, other: &Str) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl std::ops::Deref for Str {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Str {
        Str(text.into())
    }
}

impl From<String> for Str {
    fn from(text: String) -> Str {
        Str(text.into())
    }
}

impl std::fmt::Debug for Str {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::fmt::Display for Str {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}
