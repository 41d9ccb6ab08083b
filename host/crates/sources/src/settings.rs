//! The operator's settings for resolving sources.

use std::path::PathBuf;
use std::time::Duration;

use fkw_fetch::{Error, Limits};
use fkw_program::Size;

use crate::local::Roots;

#[derive(Clone, Debug)]
pub struct Settings {
    pub fetch: fkw_fetch::Settings,
    /// What relative paths start from. Absolute.
    pub working_directory: String,
    /// Whether its package is a source root, and local files are read on demand and not as snapshots.
    pub reads_working_directory: bool,
    /// Serves a request that names no source.
    pub default_source: String,
    /// The text of the `--dependencies` file.
    pub dependencies: String,
    /// Local files are read only beneath these, and where the two settings above point.
    pub source_roots: Vec<PathBuf>,
    /// Never read, even beneath a source root: the TLS directory.
    pub forbidden: Vec<PathBuf>,
    pub limits: Limits,
    /// The most memory that cached files and programs may hold.
    pub cache_bytes: usize,
    /// How often a remote source that is in use is checked again.
    pub refresh_interval: Duration,
    /// How long a source is still served while its origin is down.
    pub grace_period: Duration,
    /// `KPM_FEATURE_GATES=SupportMVS=true`: of two versions of a package, the higher one is used.
    pub prefer_higher_versions: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::for_budget(2 << 30)
    }
}

impl Settings {
    /// The defaults under `--memory-budget`. A source must fit the cache, and one lease beside its archive.
    pub fn for_budget(memory_budget: usize) -> Self {
        let limits = Limits::default();
        Self {
            fetch: fkw_fetch::Settings::default(),
            working_directory: "/".to_owned(),
            reads_working_directory: false,
            default_source: String::new(),
            dependencies: String::new(),
            source_roots: Vec::new(),
            forbidden: Vec::new(),
            limits: Limits { bytes: limits.bytes.min(memory_budget / 6), ..limits },
            cache_bytes: memory_budget / 4,
            refresh_interval: Duration::from_secs(60),
            grace_period: Duration::from_secs(3600),
            prefer_higher_versions: false,
        }
    }

    /// The files and directories that a resolver with these settings may read. Some may not exist.
    pub fn readable_paths(&self) -> Vec<PathBuf> {
        Roots::of(self).allowed().iter().map(PathBuf::from).chain(self.fetch.readable_paths()).collect()
    }

    /// The most that one program's trees may hold together. They have to stay cached beside others'.
    pub(crate) fn max_program_bytes(&self) -> usize {
        self.cache_bytes / 4 * 3
    }

    pub(crate) fn program_too_large(&self) -> Error {
        let limit = Size(self.max_program_bytes());
        Error::limit(format!(
            "the program's files need more than {limit} of memory, a part of --memory-budget"
        ))
    }
}
