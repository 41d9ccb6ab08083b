//! Puts a program together: mounts its source and dependencies, and finds its entry files and options.

use fkw_fetch::{Error, ErrorKind, Format, Policy, Result, Work};
use fkw_program::{Credentials, Entry, File, Files, MANIFEST, Size, path};
use fkw_scheduler::Budget;

mod command;
mod dependencies;
mod download;
mod entries;
mod function;
mod pins;
mod remote;
mod selection;

use std::collections::BTreeMap;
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
    /// The directories at which remote packages are mounted.
    fetched: Vec<String>,
    submodules: usize,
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
            fetched: Vec::new(),
            submodules: 0,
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
            self.mount(&tree.0.mount.clone(), tree, origin)?;
        } else {
            let disk = Disk::new(&roots, self.context.settings.limits, self.context.read_paths.clone());
            self.files.mount_live(absolute, Arc::new(disk));
        }
        Ok(())
    }

    /// Mounts the packages in `KCL_PKG_PATH` that no dependency replaces, and returns them.
    async fn mount_installed(
        &mut self,
        packages: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>> {
        let mut mounted = BTreeMap::new();
        for (name, root) in
            self.context.settings.installed.iter().filter(|(name, _)| !packages.contains_key(*name))
        {
            match self.mount_package(root).await {
                Ok(root) => _ = mounted.insert(name.clone(), root),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error.about(format_args!("package {name} of KCL_PKG_PATH"))),
            }
        }
        Ok(mounted)
    }

    async fn load(&self, origin: Origin) -> Result<CachedTree> {
        let loading = self.context.store.tree(origin, &self.wanted);
        let Some(deadline) = self.deadline else { return loading.await };
        let margin = (deadline.saturating_duration_since(Instant::now()) / 10).min(MAX_ANSWER_TIME);
        let late = || Error::new(ErrorKind::Deadline, "it had not arrived by the caller's deadline");
        tokio::time::timeout_at((deadline - margin).into(), loading).await.map_err(|_| late())?
    }

    fn mount(
        &mut self,
        directory: &str,
        (loaded, input): CachedTree,
        origin: fkw_program::Origin,
    ) -> Result<()> {
        if !self.inputs.contains(&input) {
            self.origins.push(origin);
            self.inputs.push(input);
            self.bytes += loaded.tree.size();
        }
        if self.bytes > self.context.settings.max_program_bytes() {
            return Err(self.context.settings.program_too_large());
        }
        self.files.mount(directory, loaded.tree.clone());
        Ok(())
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
