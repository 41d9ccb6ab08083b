//! The operator's settings for resolving sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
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
    /// The roots of the packages in `KCL_PKG_PATH`, by name. They serve imports that nothing else supplies.
    pub installed: BTreeMap<String, String>,
    /// Never read, even beneath a source root: the TLS directory.
    pub forbidden: Vec<PathBuf>,
    pub limits: Limits,
    /// The most memory that cached files and programs may hold.
    pub cache_bytes: usize,
    /// How often a remote source that is in use is checked again.
    pub refresh_interval: Duration,
    /// How long a source that needed a login is still served while its origin is down.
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
            installed: BTreeMap::new(),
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
        let roots = Roots::of(self);
        let roots = roots.allowed().iter().map(Path::new);
        roots.flat_map(with_link_holders).chain(self.fetch.readable_paths()).collect()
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

/// A root, and each directory that updates it by pointing a link at another of its own subdirectories,
/// as git-sync does.
fn with_link_holders(root: &Path) -> impl Iterator<Item = PathBuf> {
    let holder = |link: &Path| {
        let parent = link.parent()?.canonicalize().ok().filter(|parent| parent.parent().is_some())?;
        link.canonicalize().ok()?.starts_with(&parent).then_some(parent)
    };
    root.ancestors().filter(|part| part.is_symlink()).filter_map(holder).chain([root.to_owned()])
}
