//! Turns a source and its dependencies into immutable files.
//!
//! A [`Resolver`] takes a [`Request`] and gives a [`Program`]: [`Tree`]s mounted at absolute paths,
//! and what to run in them. Nothing here reads KCL.
//!
//! From the top down: `resolver` answers a request that it has seen before. For a new one,
//! `assembly` reads manifests and settings (`package`) and asks the `store` for trees, which keeps
//! them current and gets them from the disk (`local`) or the network (`remote`).

mod allowance;
mod archive;
mod assembly;
mod blocking;
mod character;
mod contents;
mod digest;
mod error;
mod file;
mod files;
mod flags;
mod local;
mod lru;
mod package;
pub mod path;
mod program;
mod remote;
mod request;
mod resolver;
mod settings;
mod size;
mod store;
mod tree;
mod tree_builder;
mod version;

pub use character::is_unsafe;
pub use contents::Contents;
pub use digest::{Digest, Hasher};
pub use error::{Error, ErrorKind};
pub use file::File;
pub use files::{Entry, Files};
pub use flags::Flags;
pub use local::is_path;
pub use program::{Layout, Options, Program, Switches};
pub use request::{CommandLine, Config, Credentials, Request};
pub use resolver::Resolver;
pub use settings::{Limits, Mode, Settings};
pub use size::Size;
pub use tree::{Node, Tree};
