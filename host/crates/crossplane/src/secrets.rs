//! Keeps Secrets within their namespace, and their values out of messages.

mod encodings;
mod index;
mod mask;
pub(crate) mod scope;
mod values;

pub use mask::Masker;
