//! What the operator decides.

use std::path::PathBuf;
use std::time::Duration;

use fkw_program::Size;

use crate::error::Error;
use crate::local::Roots;
use crate::{Credentials, remote};

const MIB: usize = 1 << 20;
const MAX_DEFAULT_BYTES: usize = 256 * MIB;

/// The most that one source or dependency may hold, unpacked.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: usize,
    pub files: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: MAX_DEFAULT_BYTES, files: 50_000 }
    }
}

impl Limits {
    /// The default of `--max-source-size`: what fits the cache, and one lease beside its own archive.
    pub(crate) fn default_bytes(memory_budget: usize) -> usize {
        MAX_DEFAULT_BYTES.min(memory_budget / 6)
    }

    /// The most that a source may take with the headers of its archive or pack.
    pub(crate) fn packed_bytes(&self) -> usize {
        self.bytes.saturating_add(self.bytes / 4 + (64 << 10))
    }

    pub(crate) fn too_large(&self) -> Error {
        Error::limit(format!("it is larger than {} (--max-source-size)", Size(self.bytes)))
    }

    pub(crate) fn too_many(&self) -> Error {
        Error::limit(format!("it has more than {} files (--max-source-files)", self.files))
    }
}

#[derive(Clone, Debug, Default)]
pub enum Mode {
    /// Serves tenants: holds every file in memory, writes nothing, and keeps away from loopback and
    /// link-local addresses.
    #[default]
    Server,
    /// Runs once, for the person at the keyboard: reads local files only when they are needed, and
    /// adds the working directory to the source roots.
    Command {
        /// Where downloads are kept for the next run.
        cache_directory: Option<PathBuf>,
        /// Whether each download is announced on stderr.
        progress: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    /// What relative paths start from. Absolute.
    pub working_directory: String,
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
    /// The `--allow-source` prefixes. With none, any remote source is allowed.
    pub allowed_sources: Vec<String>,
    /// Whether a remote source must name a digest, a commit or a checksum.
    pub require_pinned: bool,
    /// How often a remote source that is in use is checked again.
    pub refresh_interval: Duration,
    /// How long an origin's last answer holds while it is down.
    pub grace_period: Duration,
    /// How long an origin may send nothing.
    pub stall_timeout: Duration,
    /// `KPM_REG` and `KPM_REPO`: where `name = "version"` is looked for.
    pub default_registry: String,
    pub default_repository: String,
    /// `OCI_REG_PLAIN_HTTP`: forces plain HTTP, or HTTPS, on every registry.
    pub plain_http: Option<bool>,
    /// `KPM_FEATURE_GATES=SupportMVS=true`: of two versions of a package, the higher one is used.
    pub prefer_higher_versions: bool,
    /// `KCL_SRC_URL`, `KCL_SRC_USERNAME` and `KCL_SRC_PASSWORD`.
    pub credentials: Credentials,
    /// A Docker `config.json`, which need not exist.
    pub docker_config: Option<PathBuf>,
    /// `SSL_CERT_FILE`: authorities to trust besides the system's.
    pub certificate_file: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Server,
            working_directory: "/".to_owned(),
            default_source: String::new(),
            dependencies: String::new(),
            source_roots: Vec::new(),
            forbidden: Vec::new(),
            limits: Limits::default(),
            cache_bytes: 512 * MIB,
            allowed_sources: Vec::new(),
            require_pinned: false,
            refresh_interval: Duration::from_secs(60),
            grace_period: Duration::from_secs(3600),
            stall_timeout: Duration::from_secs(20),
            default_registry: "ghcr.io".to_owned(),
            default_repository: "kcl-lang".to_owned(),
            plain_http: None,
            prefer_higher_versions: false,
            credentials: Credentials::default(),
            docker_config: None,
            certificate_file: None,
        }
    }
}

impl Settings {
    /// The files and directories that a resolver with these settings may read. Some may not exist.
    pub fn readable_paths(&self) -> Vec<PathBuf> {
        Roots::of(self).allowed().iter().map(PathBuf::from).chain(remote::readable_paths(self)).collect()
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

    pub(crate) fn is_server(&self) -> bool {
        matches!(self.mode, Mode::Server)
    }
}
