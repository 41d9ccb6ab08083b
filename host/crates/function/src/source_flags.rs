//! The flags and variables that make [`Settings`].

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::BoolishValueParser;
use fkw_fetch::{Limits, decode_text};
use fkw_program::{Credentials, Size};
use fkw_sources::Settings;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Sources", about = None, long_about = None)]
#[group(id = "sources")]
pub struct SourceFlags {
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

impl SourceFlags {
    /// The server's settings: these flags, and the variables that function-kcl reads.
    pub fn settings(&self, memory_budget: usize) -> Result<Settings> {
        let defaults = Settings::for_budget(memory_budget);
        let docker_directory = variable("DOCKER_CONFIG").map(PathBuf::from).or_else(|| home(".docker"));
        let gates = variable("KPM_FEATURE_GATES").unwrap_or_default();
        let fetch = fkw_fetch::Settings {
            allowed_sources: given(&self.allowed_sources).map(str::to_owned).collect(),
            require_pinned: self.require_pinned_sources,
            default_registry: variable("KPM_REG").unwrap_or(defaults.fetch.default_registry),
            default_repository: variable("KPM_REPO").unwrap_or(defaults.fetch.default_repository),
            plain_http: plain_http()?,
            credentials: Credentials {
                url: variable("KCL_SRC_URL").unwrap_or_default(),
                username: variable("KCL_SRC_USERNAME").unwrap_or_default(),
                password: variable("KCL_SRC_PASSWORD").unwrap_or_default(),
            },
            docker_config: docker_directory.map(|directory| directory.join("config.json")),
            certificate_file: variable("SSL_CERT_FILE").map(PathBuf::from),
            ..defaults.fetch
        };
        Ok(Settings {
            fetch,
            working_directory: working_directory()?,
            default_source: variable("FUNCTION_KCL_DEFAULT_SOURCE").unwrap_or_default(),
            dependencies: self.read_dependencies()?,
            source_roots: given(&self.source_roots).map(PathBuf::from).collect(),
            limits: Limits {
                bytes: self.max_source_size.map_or(defaults.limits.bytes, |size| size.0),
                files: self.max_source_files,
            },
            refresh_interval: self.source_refresh_interval,
            grace_period: self.source_grace_period,
            prefer_higher_versions: gates.split(',').any(|gate| gate.trim() == "SupportMVS=true"),
            ..defaults
        })
    }

    /// The settings of `eval` and `render`.
    pub fn command_settings(&self, memory_budget: usize) -> Result<Settings> {
        let mut settings = Settings { reads_working_directory: true, ..self.settings(memory_budget)? };
        let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| home(".cache"));
        settings.fetch.serves_tenants = false;
        settings.fetch.cache_directory = caches.map(|caches| caches.join("function-kcl-wasm"));
        if io::stderr().is_terminal() {
            settings.fetch.on_progress = |line| eprintln!("{line}");
        }
        Ok(settings)
    }

    fn read_dependencies(&self) -> Result<String> {
        let Some(file) = &self.dependencies else { return Ok(String::new()) };
        let read = || anyhow::Ok(decode_text(&fs::read(file)?)?.into_owned());
        read().map_err(|error| anyhow!("--dependencies {}: {error}", file.display()))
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
    let directory = env::current_dir().map_err(|error| anyhow!("the working directory: {error}"))?;
    Ok(directory.to_str().context("the working directory's name is not UTF-8")?.to_owned())
}

fn plain_http() -> Result<Option<bool>> {
    match variable("OCI_REG_PLAIN_HTTP").map(|value| value.to_ascii_lowercase()).as_deref() {
        None => Ok(None),
        Some("on") => Ok(Some(true)),
        Some("off") => Ok(Some(false)),
        Some(other) => bail!("OCI_REG_PLAIN_HTTP: expected on or off, found {other:?}"),
    }
}
