//! From the operator's flags to a [`Function`].

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use fkw_sandbox::{Limits, Sandbox};
use fkw_sources::Resolver;

use super::response::{Bounds, OUTPUT_ALLOWANCE};
use super::warnings::Repeats;
use super::{Audience, Function};
use crate::limits::LimitFlags;

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// An environment variable that programs may read; repeatable
    #[arg(long, env = "FUNCTION_KCL_ALLOW_ENV", value_name = "NAME", value_delimiter = ',')]
    allow_env: Vec<String>,

    #[command(flatten)]
    sources: fkw_sources::Flags,

    #[command(flatten)]
    limits: LimitFlags,
}

/// The flags, read and checked. No thread has been started yet.
pub struct Setup {
    limits: Limits,
    pub sources: fkw_sources::Settings,
    variables: BTreeMap<String, String>,
    audience: Audience,
}

impl Setup {
    pub fn for_server(flags: &Flags) -> Result<Self> {
        Ok(Self::new(flags, flags.sources.settings()?, Audience::Log(Repeats::new())))
    }

    /// Local sources may also lie beneath the working directory, and downloads are kept for the next run.
    pub fn for_command(flags: &Flags) -> Result<Self> {
        Ok(Self::new(flags, flags.sources.command_settings()?, Audience::Terminal))
    }

    fn new(flags: &Flags, sources: fkw_sources::Settings, audience: Audience) -> Self {
        let limits = flags.limits.limits();
        let half = limits.source_cache_size() / 2;
        let sources = fkw_sources::Settings { cache_bytes: half, loading_bytes: half, ..sources };
        let value_of = |name: &String| Some((name.trim().to_owned(), std::env::var(name.trim()).ok()?));
        Self { limits, sources, variables: flags.allow_env.iter().filter_map(value_of).collect(), audience }
    }

    /// `before_threads` runs once the sandbox has all that it needs from the system.
    pub fn start(self, before_threads: impl FnOnce()) -> Result<Function> {
        let Self { limits, sources, variables, audience } = self;
        let bounds =
            Bounds { max_response_size: limits.max_output_size, max_error_size: limits.max_error_size };
        let limits = Limits { max_output_size: limits.max_output_size * OUTPUT_ALLOWANCE, ..limits };
        let settings = fkw_crossplane::Settings {
            default_source: without_url_secrets(&sources.default_source),
            dependencies: without_url_secrets(&sources.dependencies),
            variables,
        };
        let prepared = Sandbox::prepare(limits)?;
        before_threads();
        Ok(Function {
            sandbox: prepared.start()?,
            resolver: Resolver::new(sources)?,
            variables: settings.variables.clone().into_iter().collect(),
            settings: Arc::new(settings),
            bounds,
            audience,
        })
    }
}

/// Programs can see the operator's default source and dependencies, so their URLs lose login and query.
fn without_url_secrets(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|c: char| c.is_whitespace() || "\"'".contains(c)).unwrap_or(part.len());
        let url = part[..end].split('?').next().unwrap_or_default();
        let authority = url.split('/').next().unwrap_or_default();
        clean.extend(["://", &url[authority.rfind('@').map_or(0, |at| at + 1)..], &part[end..]]);
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::without_url_secrets;

    #[test]
    fn urls_lose_their_login_and_query() {
        let text = "a = { git = \"https://me:p@ss@example.org/a@1\" }\nb = 'https://example.org/b?token=t'";
        let clean = "a = { git = \"https://example.org/a@1\" }\nb = 'https://example.org/b'";
        assert_eq!(without_url_secrets(text), clean);
    }
}
