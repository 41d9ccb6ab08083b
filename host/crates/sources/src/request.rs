//! What one call asks for.

use std::fmt;
use std::time::Instant;

use crate::Switches;

/// The parts of a function's input that decide its program.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// `spec.source`. Empty means the operator's default.
    pub source: &'a str,
    /// `spec.dependencies`: the body of a `[dependencies]` table.
    pub dependencies: &'a str,
    pub config: &'a Config,
    /// `spec.credentials`, with the step's `kcl-registry` credential laid over it.
    pub credentials: &'a Credentials,
    /// The `allow-insecure-source` annotation: plain HTTP and unverified TLS, for this request alone.
    pub insecure: bool,
    pub deadline: Option<Instant>,
}

/// `spec.config`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// Each is `name=value`.
    pub arguments: Vec<String>,
    /// Paths of files like `kcl.yaml`.
    pub settings: Vec<String>,
    pub overrides: Vec<String>,
    pub path_selectors: Vec<String>,
    pub vendor: bool,
    pub switches: Switches,
}

/// A login. An empty field is one that was not given.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Credentials {
    pub url: String,
    pub username: String,
    pub password: String,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Credentials").finish_non_exhaustive()
    }
}
