//! Follows dependencies into one flat map from name to directory.
//!
//! Where a name is declared twice, the choice is that of KCL's package manager, because another
//! version could render other resources: depth first in the order of the keys, the last visit wins,
//! and a direct declaration yields to one met further down.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fkw_program::{Entry, Files, MANIFEST, path};
use futures_util::future::try_join_all;

use super::{Assembly, cannot_find};
use crate::archive::Format;
use crate::blocking::blocking;
use crate::error::{Error, Result};
use crate::package::{Address, Declaration, LOCK, Manifest, Place, Selector, decode_text, parse_lock};
use crate::remote::Reference;
use crate::store::{Input, Loaded};
use crate::version::Version;

const MAX_DECLARATIONS: usize = 1000;
const MAX_DEPTH: usize = 32;
/// How many of one manifest's dependencies are downloaded at once.
const CONCURRENCY: usize = 4;

/// A package, with all that it depends on.
struct Package {
    root: String,
    version: Option<Version>,
    beneath: Packages,
}

type Packages = BTreeMap<String, Arc<Package>>;

enum Found {
    Path(String),
    Fetched((Arc<Loaded>, Input), Option<Selector>),
}

impl Assembly<'_> {
    /// `base` is what relative paths start from; `vendor` is the root whose `vendor/` is used.
    pub(super) async fn dependencies(
        &mut self,
        declarations: Vec<Declaration>,
        base: &str,
        vendor: Option<&str>,
    ) -> Result<BTreeMap<String, String>> {
        let locked = match vendor {
            Some(root) => self.parse(&path::join(root, LOCK), parse_lock).await?.unwrap_or_default(),
            None => BTreeMap::new(),
        };
        let mut walk =
            Walk { assembly: self, vendor, locked, done: HashMap::new(), trail: Vec::new(), declarations: 0 };
        let mut packages = Packages::new();
        for (name, declared) in walk.packages(&declarations, base).await? {
            let yields_to = packages.get(&name).filter(|_| !walk.prefers_higher()).cloned();
            walk.merge(&mut packages, name, yields_to.unwrap_or(declared));
        }
        Ok(packages.into_iter().map(|(name, package)| (name, package.root.clone())).collect())
    }

    /// Makes a local directory or archive visible as a package, and gives its root.
    pub(super) async fn mount_package(&mut self, absolute: &str) -> Result<String> {
        let needs_mount = match self.files.find(absolute) {
            Entry::File(_) => Format::of_file(absolute).is_some(),
            // What one root lacks, or links out to, may be a root of its own.
            Entry::Missing | Entry::Unreadable(_) => self.roots.cover(absolute),
            Entry::Outside => true,
            Entry::Directory(_) => false,
        };
        if needs_mount {
            self.mount_local(absolute).await?;
        }
        match self.files.find(absolute) {
            Entry::Directory(_) => Ok(absolute.to_owned()),
            Entry::File(_) => {
                Err(Error::invalid(format!("expected a directory or an archive, found the file {absolute}")))
            }
            Entry::Unreadable(reason) => Err(Error::refused(format!("cannot read {absolute}: {reason}"))),
            Entry::Missing | Entry::Outside => Err(cannot_find(absolute)),
        }
    }
}

struct Walk<'a, 'b> {
    assembly: &'a mut Assembly<'b>,
    vendor: Option<&'a str>,
    locked: BTreeMap<String, Address>,
    /// By root, so that a package which many depend on is walked once.
    done: HashMap<String, Arc<Package>>,
    /// The names and roots of the packages that led here.
    trail: Vec<(String, String)>,
    declarations: usize,
}

impl Walk<'_, '_> {
    async fn packages(
        &mut self,
        declarations: &[Declaration],
        base: &str,
    ) -> Result<Vec<(String, Arc<Package>)>> {
        self.declarations += declarations.len();
        if self.declarations > MAX_DECLARATIONS {
            return Err(Error::limit(format!("there are more than {MAX_DECLARATIONS} dependencies")));
        }
        let mut packages = Vec::new();
        for batch in declarations.chunks(CONCURRENCY) {
            let mut finding = Vec::new();
            for declaration in batch {
                finding.push(self.find(declaration, base));
            }
            for (declaration, found) in batch.iter().zip(try_join_all(finding).await?) {
                let root = self.mount(declaration, found).await;
                let root =
                    root.map_err(|error| error.about(format_args!("dependency {}", declaration.key)))?;
                packages
                    .push((declaration.import_name(), Box::pin(self.package(&declaration.key, root)).await?));
            }
        }
        Ok(packages)
    }

    async fn find(&self, declaration: &Declaration, base: &str) -> Result<Found> {
        let key = &declaration.key;
        let declared = match &declaration.place {
            Place::Path(relative) => return Ok(Found::Path(path::join(base, relative))),
            Place::Remote(declared) => declared,
        };
        let address = self.locked.get(&declaration.import_name()).unwrap_or(declared);
        let reference = address.reference(&self.assembly.context.settings);
        let reference = reference.map_err(|error| error.about(format_args!("dependency {key}")))?;
        let reference = Reference { is_operators: declaration.is_operators, ..reference };
        let name = if let Address::Named { package, .. } = declared { package } else { key };
        let selected = declaration.selector.as_ref().map(|selector| &selector.name);
        let vendored = [key, name].into_iter().chain(selected).find_map(|name| {
            let directory =
                path::join(self.vendor?, &format!("vendor/{name}_{}", reference.remote.revision_name()));
            matches!(self.assembly.files.find(&directory), Entry::Directory(_)).then_some(directory)
        });
        if let Some(directory) = vendored {
            return Ok(Found::Path(directory));
        }
        let tree = self.assembly.fetch(&reference, false).await;
        let tree =
            tree.map_err(|error| error.about(format_args!("dependency {key} ({})", reference.remote)))?;
        Ok(Found::Fetched(tree, reference.selector))
    }

    /// Gives the package's root.
    async fn mount(&mut self, declaration: &Declaration, found: Found) -> Result<String> {
        let (directory, selector) = match found {
            Found::Path(absolute) => (self.assembly.mount_package(&absolute).await?, None),
            Found::Fetched(tree, selector) => (self.assembly.mount(tree)?, selector),
        };
        select(&self.assembly.files, directory, declaration.selector.clone().or(selector)).await
    }

    async fn package(&mut self, key: &str, root: String) -> Result<Arc<Package>> {
        if let Some(package) = self.done.get(&root) {
            return Ok(package.clone());
        }
        if let Some(start) = self.trail.iter().position(|(_, seen)| *seen == root) {
            let between = self.trail[start + 1..].iter().map(|(name, _)| name.as_str());
            let cycle: Vec<_> = [key].into_iter().chain(between).chain([key]).collect();
            return Err(Error::invalid(format!("the dependencies form a cycle: {}", cycle.join(" -> "))));
        }
        if self.trail.len() > MAX_DEPTH {
            return Err(Error::limit(format!(
                "dependency {key}: dependencies are more than {MAX_DEPTH} deep"
            )));
        }
        let manifest = self.assembly.manifest(&root).await?.unwrap_or_default();
        self.trail.push((key.to_owned(), root.clone()));
        let mut beneath = Packages::new();
        for (name, package) in self.packages(&manifest.dependencies, &root).await? {
            self.merge(&mut beneath, name, package);
        }
        self.trail.pop();
        let package =
            Arc::new(Package { root: root.clone(), version: Version::parse(&manifest.version), beneath });
        self.done.insert(root, package.clone());
        Ok(package)
    }

    /// Visits `package`, and then what lies beneath it.
    fn merge(&self, packages: &mut Packages, name: String, package: Arc<Package>) {
        for (name, visited) in [(&name, &package)].into_iter().chain(&package.beneath) {
            let is_lower = packages.get(name).is_some_and(|earlier| visited.version < earlier.version);
            if !(is_lower && self.prefers_higher()) {
                packages.insert(name.clone(), visited.clone());
            }
        }
    }

    fn prefers_higher(&self) -> bool {
        self.assembly.context.settings.prefer_higher_versions
    }
}

/// The root of the package in `directory` that `selector` names; without one, `directory` itself.
pub(super) async fn select(files: &Files, directory: String, selector: Option<Selector>) -> Result<String> {
    let Some(Selector { name, version }) = selector else { return Ok(directory) };
    let files = files.clone();
    blocking(move || {
        let mut best: Option<(Option<Version>, String)> = None;
        let mut waiting = vec![directory];
        while let Some(directory) = waiting.pop() {
            let Entry::Directory(names) = files.find(&directory) else { continue };
            let may_be_directory = |name: &&String| !name.ends_with(".k");
            waiting
                .extend(names.iter().rev().filter(may_be_directory).map(|name| path::join(&directory, name)));
            let Entry::File(file) = files.find(&path::join(&directory, MANIFEST)) else { continue };
            let contents = file.bytes();
            // Another package's faulty manifest is no concern of this one.
            if let Ok(text) = decode_text(&contents)
                && text.contains(&name)
                && let Ok(manifest) = Manifest::parse(text)
                && manifest.name == name
                && version.as_ref().is_none_or(|version| *version == manifest.version)
            {
                let version = Version::parse(&manifest.version);
                if best.as_ref().is_none_or(|(highest, _)| version > *highest) {
                    best = Some((version, directory));
                }
            }
        }
        let version = version.map(|version| format!(" at version {version}")).unwrap_or_default();
        best.map(|(_, root)| root)
            .ok_or_else(|| Error::not_found(format!("it holds no package called {name}{version}")))
    })
    .await
}
