//! From a request to a program.

use std::sync::Arc;

use fkw_fetch::{Error, ErrorKind, Fetcher, Policy, Reference, Result};
use fkw_program::{Program, Tree, path};
use fkw_scheduler::Budget;

use crate::assembly::{self, Context};
use crate::package::parse_dependencies;
use crate::store::{CallTrees, Store};
use crate::{CommandLine, Request, Scope, Settings, local};

/// Resolves requests, and remembers the answers. Cloning it copies a pointer.
#[derive(Clone)]
pub struct Resolver(Arc<Context>);

impl Resolver {
    /// Fails if the settings are wrong, with a line that names the flag.
    ///
    /// All that it parses and loads is reserved from `budget`. The cache is no part of that.
    pub fn new(settings: Settings, budget: Budget) -> Result<Self> {
        if settings.refresh_interval.is_zero() {
            return Err(Error::invalid("--source-refresh-interval must be more than zero"));
        }
        let mut dependencies =
            parse_dependencies(&settings.dependencies).map_err(|error| error.about("--dependencies"))?;
        dependencies.iter_mut().for_each(|declaration| declaration.is_operators = true);
        let roots = local::Roots::of(&settings);
        let operators_roots = local::OperatorsRoots::of(&settings);
        let source = path::join(&settings.working_directory, settings.default_source.trim_end());
        if local::is_path(&settings.default_source) && source == "/" {
            return Err(Error::invalid("FUNCTION_KCL_DEFAULT_SOURCE cannot be the top directory, /"));
        }
        let settings = Arc::new(settings);
        let policy = Arc::new(Policy::new(&settings.fetch)?);
        let fetcher = Fetcher::new(settings.fetch.clone().into(), policy.clone(), settings.refresh_interval);
        let store = Store::new(settings.clone(), budget.clone(), fetcher);
        let (roots, read_paths) = (Arc::new(roots), Arc::default());
        Ok(Self(Arc::new(Context {
            settings,
            budget,
            dependencies,
            roots,
            operators_roots,
            policy,
            store,
            read_paths,
        })))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The memory that cached files and programs hold now, with evicted files that calls still use.
    pub fn cached_bytes(&self) -> usize {
        self.0.store.bytes()
    }

    /// The local paths that a command's programs have depended on so far, missing ones included.
    pub fn local_paths(&self) -> Vec<String> {
        self.0.read_paths.paths()
    }

    /// Dropping the future abandons the wait, but not a download that others share.
    pub async fn resolve(&self, request: Request<'_>) -> Result<Arc<Program>> {
        self.resolve_in(request, Scope::default()).await
    }

    /// As `resolve`, under a tenant's rules.
    pub async fn resolve_in(&self, request: Request<'_>, scope: Scope<'_>) -> Result<Arc<Program>> {
        let key = request.digest(scope);
        match self.0.store.program(&key) {
            Some(program) => Ok(program),
            // Boxed, so that a warm request does not carry the state of a cold one.
            None => {
                let (program, inputs) =
                    Box::pin(self.assemble(|wanted| assembly::for_request(&self.0, wanted, request, scope)))
                        .await?;
                let program = Arc::new(program);
                self.0.store.remember(key, program.clone(), inputs);
                Ok(program)
            }
        }
    }

    /// The program of an `eval` command line, without the dependencies of its `kcl.mod`.
    pub async fn resolve_command(&self, command: &CommandLine) -> Result<Program> {
        self.assemble(|wanted| assembly::for_command(&self.0, wanted, command)).await
    }

    /// Adds those dependencies, but for any that the command line supplied. None if that adds nothing.
    pub async fn add_dependencies(&self, program: &Program) -> Result<Option<Program>> {
        self.assemble(|wanted| assembly::with_dependencies(&self.0, wanted, program)).await
    }

    /// Returns a remote source's files. They need not be KCL.
    pub async fn download(&self, reference: &Reference) -> Result<Tree> {
        self.assemble(|wanted| assembly::download(&self.0, wanted, reference)).await
    }

    /// Starts again, with no tree in hand, for as long as other calls' trees are in the way.
    async fn assemble<T, F: Future<Output = Result<T>>>(
        &self,
        attempt: impl Fn(Arc<CallTrees>) -> F,
    ) -> Result<T> {
        loop {
            let wanted = Arc::new(CallTrees::default());
            match attempt(wanted.clone()).await {
                Err(error) if error.kind() != ErrorKind::CacheFull => return Err(error),
                Err(_) if wanted.is_too_large() => return Err(self.0.settings.program_too_large()),
                Err(_) => {}
                Ok(value) => return Ok(value),
            }
        }
    }
}
