//! Puts a program together: mounts its source and dependencies, and finds its entry files and options.

use fkw_fetch::{Error, ErrorKind, FetchRequest, Format, Policy, Reference, Result, Work};
use fkw_program::{Credentials, Entry, File, Files, MANIFEST, Size, path};
use fkw_scheduler::Budget;

mod command;
mod dependencies;
mod download;
mod entries;
mod function;
mod selection;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use command::{for_command, with_dependencies};
pub(crate) use download::download;
pub(crate) use function::for_request;

use crate::cache::Input;
use crate::local::{self, Disk, OperatorsRoots, ReadPaths, Roots};
use crate::package::{Declaration, Manifest, Syntax, parse_text};
use crate::store::{CachedTree, CallTrees, Origin, Store};
use crate::{Scope, Settings};

/// Waiting ends a little before the deadline, so that the caller is still there to hear the cause.
const MAX_ANSWER_TIME: Duration = Duration::from_millis(500);

/// The most that the paths, names and options of one program may add up to. A short manifest can
/// name a long path many times.
const MAX_TEXT_BYTES: usize = 4 << 20;
/// YAML's aliases can make a short text cost as much as one that is this much longer.
const ALIAS_ALLOWANCE: usize = 128 << 10;

/// What all assemblies share.
pub(crate) struct Context {
    pub settings: Arc<Settings>,
    pub budget: Budget,
    /// Those of `--dependencies`.
    pub dependencies: Vec<Declaration>,
    pub roots: Arc<Roots>,
    pub operators_roots: OperatorsRoots,
    pub policy: Arc<Policy>,
    pub store: Arc<Store>,
    /// It stays empty in the server.
    pub read_paths: Arc<ReadPaths>,
}

/// The files of one program, as they are gathered.
struct Assembly<'a> {
    context: &'a Context,
    roots: Arc<Roots>,
    credentials: &'a Credentials,
    insecure: bool,
    deadline: Option<Instant>,
    scope: Scope<'a>,
    /// The local paths that the scope does not bind.
    exempt: &'a Roots,
    files: Files,
    origins: Vec<fkw_program::Origin>,
    inputs: Vec<Input>,
    wanted: Arc<CallTrees>,
    /// The size of all mounted trees.
    bytes: usize,
    text_bytes: usize,
}

impl<'a> Assembly<'a> {
    fn new(context: &'a Context, wanted: Arc<CallTrees>, credentials: &'a Credentials) -> Self {
        let roots = context.roots.clone();
        Self {
            context,
            roots,
            credentials,
            insecure: false,
            deadline: None,
            scope: Scope::default(),
            exempt: &context.operators_roots.all,
            files: Files::default(),
            origins: Vec::new(),
            inputs: Vec::new(),
            wanted,
            bytes: 0,
            text_bytes: 0,
        }
    }

    /// Counts a text that the program keeps.
    fn count_text(&mut self, length: usize) -> Result<()> {
        self.text_bytes += size_of::<String>() + length;
        if self.text_bytes > MAX_TEXT_BYTES {
            let limit = Size(MAX_TEXT_BYTES);
            return Err(Error::limit(format!("the program's paths and options add up to more than {limit}")));
        }
        Ok(())
    }

    fn absolute(&self, relative: &str) -> String {
        path::join(&self.context.settings.working_directory, relative)
    }

    /// Mounts the package that holds a local path, unless the path can be seen already.
    async fn ensure_mounted(&mut self, absolute: &str) -> Result<()> {
        match self.files.find(absolute) {
            Entry::Outside => self.roots.check(absolute)?,
            Entry::Missing if self.roots.cover(absolute) => {}
            _ => return Ok(()),
        }
        if self.context.settings.reads_working_directory {
            self.context.read_paths.add(absolute);
        }
        let directory = local::package_directory(&*self.roots_for(absolute)?, absolute)?;
        self.mount_local(&directory).await
    }

    /// Checks a local path against the tenant's rules, and returns the roots to read it with.
    fn roots_for(&self, absolute: &str) -> Result<Arc<Roots>> {
        self.roots.check(absolute)?;
        let directories =
            if self.exempt.cover(absolute) { None } else { self.scope.directories_for(absolute)? };
        Ok(directories.map_or_else(|| self.roots.clone(), |it| Arc::new(self.roots.narrowed(it))))
    }

    /// Mounts a local directory, or what a local archive holds.
    async fn mount_local(&mut self, absolute: &str) -> Result<()> {
        let roots = self.roots_for(absolute)?;
        if !self.context.settings.reads_working_directory || Format::of_file(absolute).is_some() {
            let tree = self.load(Origin::Local { roots, path: absolute.to_owned() }).await?;
            let origin = fkw_program::Origin::of_files(&tree.0.mount, tree.0.tree.digest());
            self.mount_as(tree, origin)?;
        } else {
            let disk = Disk::new(&roots, self.context.settings.limits, self.context.read_paths.clone());
            self.files.mount_live(absolute, Arc::new(disk));
        }
        Ok(())
    }

    /// `is_source` tells the request's own source from a dependency.
    async fn fetch(&self, reference: &Reference, is_source: bool) -> Result<CachedTree> {
        let Context { settings, policy, .. } = self.context;
        policy.check(&reference.remote)?;
        let scope = if reference.is_operators { Scope::default() } else { self.scope };
        let redirects = scope.prefixes_for(&reference.remote)?;
        let (keys, operator_logins) = (scope.keys_for(&reference.remote)?, scope.has_operator_logins());
        let logins = reference.logins_for(self.credentials, is_source, &settings.fetch, policy);
        let logins = if operator_logins { logins } else { logins.without_operators() };
        let insecure = self.insecure && !(reference.is_operators && reference.remote.may_be_signed());
        let request = FetchRequest {
            remote: reference.remote.clone(),
            logins,
            insecure,
            operator_logins,
            keys,
            redirects,
        };
        self.load(Origin::Remote(Box::new(request))).await.map_err(|error| match error.kind() {
            ErrorKind::Refused if !operator_logins => error
                .with_kind(ErrorKind::Forbidden("sources.operatorLogins"))
                .with_note("the operator's logins are not used for this tenant"),
            _ => error,
        })
    }

    async fn load(&self, origin: Origin) -> Result<CachedTree> {
        let loading = self.context.store.tree(origin, &self.wanted);
        let Some(deadline) = self.deadline else { return loading.await };
        let margin = (deadline.saturating_duration_since(Instant::now()) / 10).min(MAX_ANSWER_TIME);
        let late = || Error::new(ErrorKind::Deadline, "it had not arrived by the caller's deadline");
        tokio::time::timeout_at((deadline - margin).into(), loading).await.map_err(|_| late())?
    }

    /// Returns the directory at which the tree can now be seen.
    fn mount(&mut self, remote: CachedTree) -> Result<String> {
        // A download's version goes on with its ETag.
        let digest = remote.0.version.split(' ').next().unwrap_or_default().to_owned();
        let origin = fkw_program::Origin { name: remote.0.mount.clone(), digest };
        self.mount_as(remote, origin)
    }

    fn mount_as(&mut self, (loaded, input): CachedTree, origin: fkw_program::Origin) -> Result<String> {
        if !self.inputs.contains(&input) {
            self.origins.push(origin);
            self.inputs.push(input);
            self.bytes += loaded.tree.size();
        }
        if self.bytes > self.context.settings.max_program_bytes() {
            return Err(self.context.settings.program_too_large());
        }
        self.files.mount(&loaded.mount, loaded.tree.clone());
        Ok(loaded.mount.clone())
    }

    /// Reads and parses a text file. None if there is no such file.
    async fn parse<T: Send + 'static>(
        &self,
        absolute: &str,
        syntax: Syntax,
        parse: impl FnOnce(&str) -> Result<T> + Clone + Send + 'static,
    ) -> Result<Option<T>> {
        let parsed = match self.files.find(absolute) {
            Entry::File(file) => self.parse_file(file, syntax, parse).await.map(Some),
            Entry::Missing | Entry::Outside => Ok(None),
            Entry::Directory(_) => Err(Error::invalid("expected a file, found a directory")),
            Entry::Unreadable(reason) => Err(Error::refused(&*reason)),
        };
        parsed.map_err(|error| error.about(absolute))
    }

    async fn parse_file<T: Send + 'static>(
        &self,
        file: File,
        syntax: Syntax,
        parse: impl FnOnce(&str) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        syntax.check_length(file.len())?;
        let may_have_aliases = syntax == Syntax::Yaml
            && [b'&', b'*'].iter().all(|mark| file.pieces().any(|piece| piece.contains(mark)));
        let length = file.len() + if may_have_aliases { ALIAS_ALLOWANCE } else { 0 };
        let parse = move || parse_text(&file.bytes(), parse);
        Work::parse_alone(&self.context.budget, length, length * syntax.growth(), parse).await
    }

    async fn manifest(&self, root: &str) -> Result<Option<Manifest>> {
        self.parse(&path::join(root, MANIFEST), Syntax::Toml, Manifest::parse).await
    }
}

fn cannot_find(absolute: &str) -> Error {
    Error::not_found(format!("cannot find {absolute}: no such file or directory"))
}
