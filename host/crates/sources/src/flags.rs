//! The flags and variables that make [`Settings`].

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use clap::builder::BoolishValueParser;
use fkw_program::Size;

use crate::error::{Error, Result};
use crate::package::decode_text;
use crate::{Credentials, Limits, Mode, Settings};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Sources", about = None, long_about = None)]
#[group(id = "sources")]
pub struct Flags {
    /// A file of dependencies that every program gets: the body of a [dependencies] table
    #[arg(long, value_name = "FILE", env = "FUNCTION_KCL_DEPENDENCIES")]
    dependencies: Option<PathBuf>,

    /// A directory that local sources may be read from; repeatable
    #[arg(
        long = "source-root",
        value_name = "DIR",
        env = "FUNCTION_KCL_SOURCE_ROOTS",
        value_delimiter = ':',
        default_value = "/src:/templates:/kcl"
    )]
    source_roots: Vec<String>,

    /// Allow only remote sources and dependencies that start with a prefix, such as
    /// oci://registry.example.org/team/; repeatable
    #[arg(
        long = "allow-source",
        value_name = "PREFIX",
        env = "FUNCTION_KCL_ALLOW_SOURCES",
        value_delimiter = ','
    )]
    allowed_sources: Vec<String>,

    /// Allow only remote sources and dependencies that name a digest, a full commit or a checksum
    #[arg(long, env = "FUNCTION_KCL_REQUIRE_PINNED_SOURCES", value_parser = BoolishValueParser::new())]
    require_pinned_sources: bool,

    /// How often the tag, branch and credentials of a remote source in use are checked again
    #[arg(
        long,
        value_name = "TIME",
        env = "FUNCTION_KCL_SOURCE_REFRESH_INTERVAL",
        default_value = "1m",
        value_parser = humantime::parse_duration
    )]
    source_refresh_interval: Duration,

    /// How long a remote source is still served while its origin is down
    #[arg(
        long,
        value_name = "TIME",
        env = "FUNCTION_KCL_SOURCE_GRACE_PERIOD",
        default_value = "1h",
        value_parser = humantime::parse_duration
    )]
    source_grace_period: Duration,

    /// The most that one source or dependency may hold, unpacked [default: a sixth of
    /// --memory-budget, and at most 256MiB]
    #[arg(long, value_name = "SIZE", env = "FUNCTION_KCL_MAX_SOURCE_SIZE")]
    max_source_size: Option<Size>,

    /// The most files and directories that one source or dependency may hold
    #[arg(long, value_name = "COUNT", env = "FUNCTION_KCL_MAX_SOURCE_FILES", default_value_t = Limits::default().files)]
    max_source_files: usize,
}

impl Flags {
    /// The server's settings: these flags, and the variables that function-kcl reads.
    ///
    /// The cache takes a quarter of `memory_budget`, which is the value of `--memory-budget`.
    pub fn settings(&self, memory_budget: usize) -> Result<Settings> {
        let defaults = Settings::default();
        let docker_directory = variable("DOCKER_CONFIG").map(PathBuf::from).or_else(|| home(".docker"));
        let gates = variable("KPM_FEATURE_GATES").unwrap_or_default();
        Ok(Settings {
            working_directory: working_directory()?,
            default_source: variable("FUNCTION_KCL_DEFAULT_SOURCE").unwrap_or_default(),
            dependencies: self.read_dependencies()?,
            source_roots: given(&self.source_roots).map(PathBuf::from).collect(),
            limits: Limits {
                bytes: self.max_source_size.map_or(Limits::default_bytes(memory_budget), |size| size.0),
                files: self.max_source_files,
            },
            cache_bytes: memory_budget / 4,
            allowed_sources: given(&self.allowed_sources).map(str::to_owned).collect(),
            require_pinned: self.require_pinned_sources,
            refresh_interval: self.source_refresh_interval,
            grace_period: self.source_grace_period,
            default_registry: variable("KPM_REG").unwrap_or(defaults.default_registry),
            default_repository: variable("KPM_REPO").unwrap_or(defaults.default_repository),
            plain_http: plain_http()?,
            prefer_higher_versions: gates.split(',').any(|gate| gate.trim() == "SupportMVS=true"),
            credentials: Credentials {
                url: variable("KCL_SRC_URL").unwrap_or_default(),
                username: variable("KCL_SRC_USERNAME").unwrap_or_default(),
                password: variable("KCL_SRC_PASSWORD").unwrap_or_default(),
            },
            docker_config: docker_directory.map(|directory| directory.join("config.json")),
            certificate_file: variable("SSL_CERT_FILE").map(PathBuf::from),
            ..defaults
        })
    }

    /// The settings of `eval` and `render`.
    pub fn command_settings(&self, memory_budget: usize) -> Result<Settings> {
        let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| home(".cache"));
        let cache_directory = caches.map(|caches| caches.join("function-kcl-wasm"));
        Ok(Settings {
            mode: Mode::Command { cache_directory, progress: io::stderr().is_terminal() },
            ..self.settings(memory_budget)?
        })
    }

    fn read_dependencies(&self) -> Result<String> {
        let Some(file) = &self.dependencies else { return Ok(String::new()) };
        let bytes = fs::read(file).map_err(|error| Error::not_found(error.to_string()));
        let text = bytes.and_then(|bytes| decode_text(&bytes).map(str::to_owned));
        text.map_err(|error| error.about(format_args!("--dependencies {}", file.display())))
    }
}

fn given(values: &[String]) -> impl Iterator<Item = &str> {
    values.iter().map(|value| value.trim()).filter(|value| !value.is_empty())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn home(name: &str) -> Option<PathBuf> {
    variable("HOME").map(|home| PathBuf::from(home).join(name))
}

fn working_directory() -> Result<String> {
    let directory =
        env::current_dir().map_err(|error| Error::not_found(format!("the working directory: {error}")))?;
    directory
        .into_os_string()
        .into_string()
        .map_err(|_| Error::invalid("the working directory's name is not UTF-8"))
}

fn plain_http() -> Result<Option<bool>> {
    match variable("OCI_REG_PLAIN_HTTP").map(|value| value.to_ascii_lowercase()).as_deref() {
        None => Ok(None),
        Some("on") => Ok(Some(true)),
        Some("off") => Ok(Some(false)),
        Some(other) => {
            Err(Error::invalid(format!("OCI_REG_PLAIN_HTTP: expected on or off, found {other:?}")))
        }
    }
}
