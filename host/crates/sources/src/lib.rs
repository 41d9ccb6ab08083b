//! Turns a source and its dependencies into immutable files.
//!
//! A [`Resolver`] takes a [`Request`] and returns a [`Program`](fkw_program::Program).
//! Nothing here reads KCL.
//!
//! From the top down: `resolver` answers a request that it has seen before. For a new one,
//! `assembly` reads manifests and settings (`package`) and asks the `store` for trees, which keeps
//! them current and gets them from the disk (`local`) or the network (`remote`). The `cache`
//! bounds them. All of it runs in the caller's turns and reserves memory first (`work`, `meter`).

mod archive;
mod assembly;
mod cache;
mod error;
mod flags;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod local;
mod meter;
mod package;
mod remote;
mod request;
mod resolver;
mod settings;
mod store;
mod tree_builder;
mod version;
mod work;

pub use error::{Error, ErrorKind};
pub use fkw_program::Credentials;
pub use flags::Flags;
pub use local::is_path;
pub use request::{CommandLine, Request};
pub use resolver::Resolver;
pub use settings::{Limits, Mode, Settings};
