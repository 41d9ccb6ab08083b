//! Fetches a remote source and unpacks it into a tree: OCI registries, git, HTTP and archives.
//!
//! A [`Reference`] is parsed from text and checked against the [`Policy`]. The [`Fetcher`] downloads it
//! with the right [`Logins`]. All of it runs in the caller's turns and reserves memory first ([`Work`]).

mod address;
mod archive;
mod body;
mod challenge;
mod client;
mod cloud;
mod disk_cache;
mod download;
mod error;
mod fetched;
mod fetcher;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod git;
mod location;
mod login;
mod meter;
mod oci;
mod oci_auth;
mod payload;
mod policy;
mod reference;
mod reply;
mod session;
mod settings;
mod signature;
mod stored_login;
mod subdirectory;
mod text;
mod tree_builder;
mod trust;
mod version;
mod version_range;
mod work;

pub use archive::Format;
pub use cloud::CloudEnvironment;
pub use error::{Error, ErrorKind, Result};
pub use fetched::Metadata;
pub use fetcher::{FetchRequest, Fetcher, Loaded};
pub use git::{MAX_SUBMODULES, Submodule};
pub use location::{Remote, Revision};
pub use login::Logins;
pub use meter::{Counter, Meter};
pub use policy::{Policy, is_prefix, is_under};
pub use reference::{Reference, Selector};
pub use settings::{Limits, Settings};
pub use signature::PublicKey;
pub use text::{MAX_TOML_BYTES, TOML_GROWTH, decode_text, line_at};
pub use version::Version;
pub use work::Work;
