//! The operator's settings for fetching.

use std::path::PathBuf;
use std::time::Duration;

use fkw_program::{Credentials, Size};

use crate::error::Error;

/// What the C library reads to look up a name, and where systems keep their certificate authorities.
const SYSTEM_PATHS: &str = "/etc/hosts /etc/host.conf /etc/resolv.conf /etc/nsswitch.conf /etc/gai.conf \
    /etc/ssl /etc/pki /usr/lib/ssl /usr/share/ca-certificates /usr/local/share/ca-certificates";

/// The most that one source or dependency may hold, unpacked.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: usize,
    pub files: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { bytes: 256 << 20, files: 50_000 }
    }
}

impl Limits {
    /// The most that a source may take with the headers of its archive or pack.
    pub fn packed_bytes(&self) -> usize {
        self.bytes.saturating_add(self.bytes / 4 + (64 << 10))
    }

    pub fn too_large(&self) -> Error {
        Error::limit(format!("it is larger than {} (--max-source-size)", Size(self.bytes)))
    }

    pub fn too_many(&self) -> Error {
        Error::limit(format!("it has more than {} files (--max-source-files)", self.files))
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether addresses are restricted and private peers' replies hidden. A command's user needs neither.
    pub serves_tenants: bool,
    /// Where downloads are kept for the next run.
    pub cache_directory: Option<PathBuf>,
    /// Called with a line of text for each download.
    pub on_progress: fn(&str),
    /// The `--allow-source` prefixes. With none, any remote source is allowed.
    pub allowed_sources: Vec<String>,
    /// Whether a remote source must name a digest, a commit or a checksum.
    pub require_pinned: bool,
    /// How long an origin may send nothing.
    pub stall_timeout: Duration,
    /// `KPM_REG` and `KPM_REPO`: where `name = "version"` is looked for.
    pub default_registry: String,
    pub default_repository: String,
    /// `OCI_REG_PLAIN_HTTP`: forces plain HTTP, or HTTPS, on every registry.
    pub plain_http: Option<bool>,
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
            serves_tenants: true,
            cache_directory: None,
            on_progress: |_| (),
            allowed_sources: Vec::new(),
            require_pinned: false,
            stall_timeout: Duration::from_secs(20),
            default_registry: "ghcr.io".to_owned(),
            default_repository: "kcl-lang".to_owned(),
            plain_http: None,
            credentials: Credentials::default(),
            docker_config: None,
            certificate_file: None,
        }
    }
}

impl Settings {
    /// The files and directories that a fetch may read. Some may not exist.
    pub fn readable_paths(&self) -> Vec<PathBuf> {
        // A mounted Secret is updated by swapping a link beside the file, so its directory is needed.
        let mounted = [&self.docker_config, &self.certificate_file].into_iter().flatten().map(|file| {
            file.parent().filter(|directory| directory.parent().is_some()).unwrap_or(file).to_owned()
        });
        let certificates = std::env::var_os("SSL_CERT_DIR").unwrap_or_default();
        let certificates = std::env::split_paths(&certificates).filter(|directory| directory.is_absolute());
        SYSTEM_PATHS.split(' ').map(PathBuf::from).chain(mounted).chain(certificates).collect()
    }
}
