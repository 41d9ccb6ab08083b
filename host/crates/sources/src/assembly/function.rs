//! The program of a function's input, as function-kcl would run it.

use std::collections::BTreeMap;
use std::sync::Arc;

use fkw_fetch::{Error, ErrorKind, Format, Reference, Remote, Result, Work};
use fkw_program::{
    Config, Digest, Entry, Layout, MANIFEST, Options, Origin, Program, Switches, path, split_pair,
};

use super::entries::EntryBase;
use super::{Assembly, Context, cannot_find};
use crate::cache::Input;
use crate::package::{DEFAULT_SETTINGS, Declaration, Dialect, SettingsFile, Syntax, parse_dependencies};
use crate::store::CallTrees;
use crate::{Request, Scope, local};

const MAX_SETTINGS_FILES: usize = 32;

pub(crate) async fn for_request(
    context: &Context,
    wanted: Arc<CallTrees>,
    request: Request<'_>,
    scope: Scope<'_>,
) -> Result<(Program, Vec<Input>)> {
    let source = if request.source.is_empty() { &context.settings.default_source } else { request.source };
    if source.is_empty() {
        return Err(Error::new(ErrorKind::NoSource, "kcl source cannot be empty"));
    }
    let Context { settings, operators_roots, .. } = context;
    // Code from the cluster gets in a command no more than it gets in the server.
    let is_operators =
        scope.files.is_none() && (source == settings.default_source || settings.reads_working_directory);
    let assembly = Assembly {
        scope,
        exempt: if is_operators { &operators_roots.all } else { &operators_roots.dependencies },
        insecure: request.insecure,
        deadline: request.deadline,
        ..Assembly::new(context, wanted, request.credentials)
    };
    let mut run =
        Run { assembly, options: Options::default(), packages: BTreeMap::new(), config: request.config };

    let (root, entries) = run.gather(source, request.dependencies).await?;

    let Run { assembly, mut options, packages, config } = run;
    options.extend(Options {
        arguments: config.arguments.iter().filter_map(|pair| split_pair(pair)).collect(),
        overrides: config.overrides.clone(),
        selectors: config.path_selectors.clone(),
        switches: config.switches,
    });
    let working_directory = context.settings.working_directory.clone();
    let layout = Layout { files: assembly.files, root, entries, packages, working_directory };
    Ok((Program::new(layout, options).with_origins(assembly.origins), assembly.inputs))
}

struct Run<'a> {
    assembly: Assembly<'a>,
    config: &'a Config,
    options: Options,
    packages: BTreeMap<String, String>,
}

/// Entry files as they were written, each with the directory of the file that lists it.
type Listed = Vec<(String, String)>;

impl Run<'_> {
    /// Mounts the source and its dependencies, and returns the root with the entry files.
    async fn gather(&mut self, source: &str, dependencies: &str) -> Result<(String, Vec<String>)> {
        Ok(if let Some(tree) = self.assembly.scope.files {
            let Layout { files, root, .. } = Layout::of_package(tree.clone());
            self.assembly.files = files;
            self.assembly.origins.push(Origin::of_files(source, tree.digest()));
            self.add_own_dependencies(dependencies, &root).await?;
            self.package(root.clone(), &root).await?
        } else if local::is_path(source) {
            // A YAML block ends its text with a newline.
            let source = self.assembly.absolute(source.trim_end());
            let root = self.mount_local(&source).await?;
            self.add_own_dependencies(dependencies, &root).await?;
            self.package(root, &source).await?
        } else if let Some(reference) = Reference::from_source(source, &self.assembly.context.settings.fetch)?
        {
            let is_operators = source == self.assembly.context.settings.default_source;
            let reference = Reference { is_operators, ..reference };
            let mounted = self.mount_remote(&reference).await;
            let root = mounted.map_err(|error| error.about(format_args!("source {}", reference.remote)))?;
            self.add_own_dependencies(dependencies, &root).await?;
            self.package(root.clone(), &root).await?
        } else {
            if source != self.assembly.context.settings.default_source {
                self.assembly.scope.check_inline()?;
            }
            self.assembly.origins.push(Origin::of_files("inline", Digest::of(source.as_bytes())));
            let Layout { files, root, entries, .. } = Layout::inline(source);
            self.assembly.files = files;
            self.add_own_dependencies(dependencies, &root).await?;
            self.apply_named_settings(&root).await?;
            (root, entries)
        })
    }

    /// Returns the root of the source's package.
    async fn mount_local(&mut self, source: &str) -> Result<String> {
        if Format::of_file(source).is_some() {
            self.assembly
                .mount_local(source)
                .await
                .map_err(|error| error.about(format_args!("source {source}")))?;
            self.require_manifest(source).map_err(|error| error.about(format_args!("source {source}")))?;
            return Ok(source.to_owned());
        }
        self.assembly.ensure_mounted(source).await.map_err(|error| match error.kind() {
            ErrorKind::Limit => error.about(format_args!("the package of source {source}")),
            _ => error,
        })?;
        let files = &self.assembly.files;
        let own = if let Entry::Directory(_) = files.find(source) {
            source
        } else {
            path::parent(source).unwrap_or("/")
        };
        Ok(files.package_root(own).unwrap_or(own).to_owned())
    }

    async fn mount_remote(&mut self, reference: &Reference) -> Result<String> {
        let tree = self.assembly.fetch(reference, true).await?;
        let mount = self.assembly.mount(tree)?;
        let root = self.assembly.select(mount, reference.selector.clone()).await?;
        if let Remote::Oci(_) = reference.remote {
            self.require_manifest(&root)?;
        }
        Ok(root)
    }

    fn require_manifest(&self, root: &str) -> Result<()> {
        match self.assembly.files.find(&path::join(root, MANIFEST)) {
            Entry::File(_) => Ok(()),
            _ => Err(Error::invalid("expected a kcl.mod at the top of the package")),
        }
    }

    /// Adds those of `--dependencies` and `spec.dependencies`.
    async fn add_own_dependencies(&mut self, text: &str, root: &str) -> Result<()> {
        let mut declarations = self.assembly.context.dependencies.clone();
        if !text.trim().is_empty() {
            let own =
                self.parse_dependencies(text).await.map_err(|error| error.about("spec.dependencies"))?;
            let is_taken = |own: &&Declaration| {
                declarations.iter().any(|given| given.import_name() == own.import_name())
            };
            if let Some(twice) = own.iter().find(is_taken) {
                return Err(Error::invalid(format!(
                    "spec.dependencies: {} is already given by --dependencies",
                    twice.key
                )));
            }
            declarations.extend(own);
            declarations.sort_by(|a, b| a.key.cmp(&b.key));
        }
        let vendor = self.config.vendor.then_some(root);
        let base = self.assembly.context.settings.working_directory.clone();
        self.packages.extend(self.assembly.dependencies(declarations, &base, vendor).await?);
        Ok(())
    }

    async fn parse_dependencies(&self, text: &str) -> Result<Vec<Declaration>> {
        Syntax::Toml.check_length(text.len())?;
        let (length, text) = (text.len(), Arc::<str>::from(text));
        let parse = move || parse_dependencies(&text);
        Work::parse_alone(&self.assembly.context.budget, length, length * Syntax::Toml.growth(), parse).await
    }

    /// Applies the manifest and settings at `root`, and returns the root with the entry files.
    async fn package(&mut self, root: String, source: &str) -> Result<(String, Vec<String>)> {
        let manifest = self.assembly.manifest(&root).await?.unwrap_or_default();
        let vendor = self.config.vendor.then_some(root.as_str());
        self.packages.extend(self.assembly.dependencies(manifest.dependencies, &root, vendor).await?);

        let mut from_manifest = Listed::new();
        check_settings_count(manifest.entries.iter().filter(|entry| entry.ends_with(".yaml")).count())?;
        for entry in manifest.entries {
            if entry.ends_with(".yaml") {
                let file = EntryBase { root: Some(&root), packages: &self.packages }.locate(&root, &entry)?;
                from_manifest.extend(self.apply_settings(&file).await?);
            } else {
                self.assembly.count_text(root.len() + entry.len())?;
                from_manifest.push((root.clone(), entry));
            }
        }
        self.options.extend(manifest.options);

        let default_settings = path::join(&root, DEFAULT_SETTINGS);
        let from_settings = match self.assembly.files.find(&default_settings) {
            _ if !self.config.settings.is_empty() => self.apply_named_settings(&root).await?,
            Entry::Missing => Listed::new(),
            _ => self.apply_settings(&default_settings).await?,
        };

        let listed =
            [from_settings, from_manifest].into_iter().find(|listed| source == root && !listed.is_empty());
        let base = EntryBase { root: Some(&root), packages: &self.packages };
        let located = match listed {
            Some(listed) => listed
                .iter()
                .map(|(directory, entry)| {
                    let located = base.locate(directory, entry)?;
                    self.assembly.count_text(located.len()).map(|()| located)
                })
                .collect::<Result<_>>()?,
            None => vec![source.to_owned()],
        };
        Ok((root, self.assembly.entry_files(located).await?))
    }

    /// Applies `config.settings`. A relative path that the working directory lacks is the package's.
    async fn apply_named_settings(&mut self, root: &str) -> Result<Listed> {
        check_settings_count(self.config.settings.len())?;
        let mut listed = Listed::new();
        for name in &self.config.settings {
            let (file, in_package) = (self.assembly.absolute(name), path::join(root, name));
            let is_file = |assembly: &Assembly<'_>, path| matches!(assembly.files.find(path), Entry::File(_));
            let is_there = match self.assembly.ensure_mounted(&file).await {
                Err(error) if error.kind() == ErrorKind::CacheFull => return Err(error),
                reached => reached.is_ok() && is_file(&self.assembly, &file),
            };
            let file = if !is_there && is_file(&self.assembly, &in_package) { &in_package } else { &file };
            listed.extend(self.apply_settings(file).await.map_err(|error| error.about("config.settings"))?);
        }
        Ok(listed)
    }

    async fn apply_settings(&mut self, file: &str) -> Result<Listed> {
        self.assembly.ensure_mounted(file).await?;
        let parsed = self
            .assembly
            .parse(file, Syntax::Yaml, |text| SettingsFile::parse(text, Dialect::Function))
            .await?;
        let settings = parsed.ok_or_else(|| cannot_find(file))?;
        let directory = path::parent(file).unwrap_or("/");
        self.assembly.count_text(settings.length())?;
        settings
            .files
            .iter()
            .try_for_each(|entry| self.assembly.count_text(directory.len() + entry.len()))?;
        for (name, relative) in &settings.packages {
            let root = self.assembly.mount_package(&path::join(directory, relative)).await;
            self.packages.insert(
                name.clone(),
                root.map_err(|error| error.about(format_args!("{file}: package {name}")))?,
            );
        }
        let switches = settings.applied_to(Switches::default());
        self.options.extend(Options {
            arguments: settings.arguments,
            overrides: settings.overrides.unwrap_or_default(),
            selectors: settings.selectors.unwrap_or_default(),
            switches,
        });
        Ok(settings.files.into_iter().map(|entry| (directory.to_owned(), entry)).collect())
    }
}

fn check_settings_count(count: usize) -> Result<()> {
    if count > MAX_SETTINGS_FILES {
        return Err(Error::limit(format!("there are more than {MAX_SETTINGS_FILES} settings files")));
    }
    Ok(())
}
