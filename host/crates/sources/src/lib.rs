//! Turns a source and its dependencies into immutable in-memory files.
//!
//! A [`Resolver`] takes a [`Request`] and gives a [`Program`]: [`Tree`]s mounted at absolute paths,
//! and what to run in them. Nothing here reads KCL.

mod digest;
mod error;
mod files;
pub mod path;
mod program;
mod request;
mod resolver;
mod tree;

pub use digest::{Digest, Hasher};
pub use error::{Error, ErrorKind};
pub use files::{Entry, Files};
pub use program::{Layout, Options, Program, Switches};
pub use request::{Config, Credentials, Request};
pub use resolver::{Resolver, Settings};
pub use tree::{File, Node, Tree};
