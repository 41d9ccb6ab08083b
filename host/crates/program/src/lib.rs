//! Immutable trees of files, and the programs made of them. Nothing here does I/O or reads KCL.
//!
//! A [`Program`] is [`Tree`]s mounted at absolute paths, and what to run in them.

mod buffer;
mod character;
mod compatibility;
mod config;
mod credentials;
mod digest;
mod file;
mod file_writer;
mod files;
mod origin;
pub mod path;
mod problem;
mod program;
mod size;
mod tree;

pub use buffer::Buffer;
pub use character::is_unsafe;
pub use compatibility::Compatibility;
pub use config::{Config, Options, Switches, split_pair};
pub use credentials::Credentials;
pub use digest::{Digest, Hasher};
pub use file::File;
pub use file_writer::FileWriter;
pub use files::{Entry, Files, LiveMount, MANIFEST};
pub use origin::Origin;
pub use problem::{Place, Problem};
pub use program::{Layout, Program};
pub use size::Size;
pub use tree::{Node, Tree};
