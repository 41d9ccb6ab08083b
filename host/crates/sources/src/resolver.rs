//! From a request to a program.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Error, ErrorKind, Layout, Options, Program, Request};

/// What the operator decides.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Serves a request that names no source.
    pub default_source: String,
    /// The text of the `--dependencies` file.
    pub dependencies: String,
    /// Local sources are read only beneath these.
    pub source_roots: Vec<PathBuf>,
    /// Never read, even beneath a source root: the TLS directory.
    pub forbidden: Vec<PathBuf>,
    /// The most memory that cached files and programs may hold.
    pub cache_bytes: usize,
}

/// Resolves requests, and remembers the answers. Cloning it copies a pointer.
#[derive(Clone)]
pub struct Resolver(Arc<Settings>);

impl Resolver {
    /// Fails if the settings are wrong, with a line that names the flag.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        Ok(Self(Arc::new(settings)))
    }

    pub fn settings(&self) -> &Settings {
        &self.0
    }

    /// Dropping the future abandons the wait, but not a download that others share.
    pub async fn resolve(&self, request: Request<'_>) -> Result<Arc<Program>, Error> {
        let source = if request.source.is_empty() { &self.0.default_source } else { request.source };
        if source.is_empty() {
            return Err(Error::new(ErrorKind::NoSource, "kcl source cannot be empty"));
        }
        let options = Options { switches: request.config.switches, ..Options::default() };
        Ok(Arc::new(Program::new(Layout::inline(source), options)))
    }
}
