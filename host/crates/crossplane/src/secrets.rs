//! Keeps Secrets within their namespace.

pub(crate) mod scope;
