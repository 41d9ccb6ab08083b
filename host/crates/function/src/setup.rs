//! From the operator's flags to a [`Function`].

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use fkw_linker::Evaluator;
use fkw_policy::PolicyFile;
use fkw_program::Compatibility;
use fkw_sandbox::{Limits, Precompiled, Sandbox};
use fkw_scheduler::Owner;
use fkw_sources::Resolver;

use crate::Function;
use crate::limit_flags::LimitFlags;
use crate::offload::Offload;
use crate::repeats::Repeats;
use crate::response::{Bounds, OUTPUT_ALLOWANCE};
use crate::source_flags::SourceFlags;
use crate::steps::Steps;

// For all that answers requests.
#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// A namespace whose Secrets the program of any XR may require, or * for all; repeatable
    #[arg(
        long,
        env = "FUNCTION_KCL_ALLOW_SECRET_NAMESPACES",
        value_name = "NAMESPACE",
        value_delimiter = ','
    )]
    allow_secret_namespace: Vec<String>,

    /// What each tenant's calls may run, read and compose
    #[arg(long, env = "FUNCTION_KCL_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,

    #[command(flatten)]
    program: ProgramFlags,
}

// For a command that has no request, and so no tenant.
#[derive(clap::Args)]
#[group(skip)]
pub struct ProgramFlags {
    /// An environment variable that programs may read; repeatable
    #[arg(long, env = "FUNCTION_KCL_ALLOW_ENV", value_name = "NAME", value_delimiter = ',')]
    allow_env: Vec<String>,

    /// Give the resources of this function-kcl release, such as v0.12.1, or none; an input's annotation wins
    #[arg(long, env = "FUNCTION_KCL_COMPATIBILITY", value_name = "RELEASE")]
    compatibility: Option<Compatibility>,

    #[command(flatten)]
    sources: SourceFlags,

    #[command(flatten)]
    limits: LimitFlags,
}

/// The flags, read and checked. No thread has been started yet.
pub struct Setup {
    limits: Limits,
    pub sources: fkw_sources::Settings,
    variables: BTreeMap<String, String>,
    secret_namespaces: BTreeSet<String>,
    pub compatibility: Option<Compatibility>,
    is_server: bool,
    pub policy: Option<Arc<PolicyFile>>,
    /// Whether each call's record names what it composed and required.
    pub lists_resources: bool,
    /// Is told of every slice of a tenant's work.
    pub on_cpu_time: Box<CpuObserver>,
}

type CpuObserver = dyn Fn(&Owner, Duration) + Send + Sync;

impl Setup {
    pub fn for_server(flags: &Flags) -> Result<Self> {
        let (program, limits) = (&flags.program, flags.program.limits.limits());
        Self::new(program, program.sources.settings(limits.memory_budget)?, limits, true).with_tenants(flags)
    }

    pub fn for_command(flags: &Flags) -> Result<Self> {
        Self::for_programs(&flags.program)?.with_tenants(flags)
    }

    /// Local sources may also lie beneath the working directory, and downloads are kept for the next run.
    pub fn for_programs(flags: &ProgramFlags) -> Result<Self> {
        let limits = flags.limits.limits();
        Ok(Self::new(flags, flags.sources.command_settings(limits.memory_budget)?, limits, false))
    }

    fn new(flags: &ProgramFlags, sources: fkw_sources::Settings, limits: Limits, is_server: bool) -> Self {
        let value_of = |name: &String| Some((name.trim().to_owned(), std::env::var(name.trim()).ok()?));
        Self {
            policy: None,
            lists_resources: false,
            limits,
            sources,
            variables: flags.allow_env.iter().filter_map(value_of).collect(),
            secret_namespaces: BTreeSet::new(),
            compatibility: flags.compatibility,
            is_server,
            on_cpu_time: Box::new(|_, _| ()),
        }
    }

    fn with_tenants(self, flags: &Flags) -> Result<Self> {
        let policy = flags.policy.as_deref().map(PolicyFile::open).transpose();
        Ok(Self {
            policy: policy.map_err(|error| anyhow!("--policy: {error}"))?.map(Arc::new),
            secret_namespaces: flags
                .allow_secret_namespace
                .iter()
                .map(|name| name.trim().to_owned())
                .collect(),
            ..self
        })
    }

    /// `before_threads` runs once the sandbox has all that it needs from the system.
    pub fn start(self, before_threads: impl FnOnce()) -> Result<Function> {
        let Self {
            limits, sources, variables, secret_namespaces, compatibility, is_server, on_cpu_time, ..
        } = self;
        let bounds =
            Bounds { max_response_size: limits.max_output_size, max_error_size: limits.max_error_size };
        let limits = Limits { max_output_size: limits.max_output_size * OUTPUT_ALLOWANCE, ..limits };
        let settings = fkw_crossplane::Settings {
            default_source: without_url_secrets(&sources.default_source),
            dependencies: without_url_secrets(&sources.dependencies),
            variables,
            secret_namespaces,
        };
        let sandbox = Sandbox::load(Precompiled::EVALUATOR, limits)?;
        before_threads();
        let scheduler = sandbox.start_scheduler(on_cpu_time)?;
        let steps = Steps {
            resolver: Resolver::new(sources, sandbox.budget.clone())?,
            variables: settings.variables.clone().into_iter().collect(),
            settings: Arc::new(settings),
            offload: Offload::new(sandbox.limits.workers),
            warns_of_undesired: is_server,
            evaluator: Evaluator::new(sandbox),
            compatibility,
            bounds,
        };
        let (policy, lists_resources) = (self.policy, self.lists_resources);
        Ok(Function {
            scheduler,
            policy,
            lists_resources,
            steps: Arc::new(steps),
            repeats: is_server.then(Repeats::new),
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
