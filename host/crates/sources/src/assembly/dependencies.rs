//! Follows dependencies into one flat map from name to directory.
//!
//! Where a name is declared twice, the choice is that of KCL's package manager, because another
//! version could render other resources: depth first in the order of the keys, the last visit wins,
//! and a direct declaration yields to one met further down.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fkw_fetch::{Error, Format, Reference, Result, Selector, Version};
use fkw_program::{Entry, path};
use fkw_scheduler::checkpoint;
use futures_util::future::try_join_all;

use super::{Assembly, cannot_find};
use crate::package::{Address, Declaration, LOCK, Locator, Syntax, parse_lock};
use crate::store::CachedTree;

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

type Packages = BTreeMap<Arc<str>, Arc<Package>>;

enum Found {
    Path(String),
    Fetched(CachedTree, Option<Selector>),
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
            Some(root) => {
                self.parse(&path::join(root, LOCK), Syntax::Toml, parse_lock).await?.unwrap_or_default()
            }
            None => BTreeMap::new(),
        };
        let mut walk = Walk {
            assembly: self,
            vendor,
            locked,
            done: HashMap::new(),
            ancestors: Vec::new(),
            declarations: 0,
        };
        let mut packages = Packages::new();
        for (name, declared) in walk.packages(&declarations, base).await? {
            let yields_to = packages.get(&name).filter(|_| !walk.prefers_higher()).cloned();
            walk.merge(&mut packages, name, yields_to.unwrap_or(declared));
            checkpoint().await;
        }
        Ok(packages.into_iter().map(|(name, package)| (name.to_string(), package.root.clone())).collect())
    }

    /// Makes a local directory or archive visible as a package, and returns its root.
    pub(super) async fn mount_package(&mut self, absolute: &str) -> Result<String> {
        checkpoint().await;
        self.count_text(absolute.len())?;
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
    ancestors: Vec<(String, String)>,
    declarations: usize,
}

impl Walk<'_, '_> {
    async fn packages(
        &mut self,
        declarations: &[Declaration],
        base: &str,
    ) -> Result<Vec<(Arc<str>, Arc<Package>)>> {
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
                self.assembly.count_text(declaration.key.len() + root.len())?;
                packages.push((
                    declaration.import_name().into(),
                    Box::pin(self.package(&declaration.key, root)).await?,
                ));
            }
        }
        Ok(packages)
    }

    async fn find(&self, declaration: &Declaration, base: &str) -> Result<Found> {
        let key = &declaration.key;
        let declared = match &declaration.locator {
            Locator::Path(relative) => return Ok(Found::Path(path::join(base, relative))),
            Locator::Remote(declared) => declared,
        };
        let address = self.locked.get(&declaration.import_name()).unwrap_or(declared);
        let reference = address.reference(&self.assembly.context.settings.fetch);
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

    /// Returns the package's root.
    async fn mount(&mut self, declaration: &Declaration, found: Found) -> Result<String> {
        let (directory, selector) = match found {
            Found::Path(absolute) => (self.assembly.mount_package(&absolute).await?, None),
            Found::Fetched(tree, selector) => (self.assembly.mount(tree)?, selector),
        };
        self.assembly.select(directory, declaration.selector.clone().or(selector)).await
    }

    async fn package(&mut self, key: &str, root: String) -> Result<Arc<Package>> {
        if let Some(package) = self.done.get(&root) {
            return Ok(package.clone());
        }
        if let Some(start) = self.ancestors.iter().position(|(_, seen)| *seen == root) {
            let between = self.ancestors[start + 1..].iter().map(|(name, _)| name.as_str());
            let cycle: Vec<_> = [key].into_iter().chain(between).chain([key]).collect();
            return Err(Error::invalid(format!("the dependencies form a cycle: {}", cycle.join(" -> "))));
        }
        if self.ancestors.len() > MAX_DEPTH {
            return Err(Error::limit(format!(
                "dependency {key}: dependencies are more than {MAX_DEPTH} deep"
            )));
        }
        let manifest = self.assembly.manifest(&root).await?.unwrap_or_default();
        self.ancestors.push((key.to_owned(), root.clone()));
        let mut beneath = Packages::new();
        for (name, package) in self.packages(&manifest.dependencies, &root).await? {
            self.merge(&mut beneath, name, package);
            checkpoint().await;
        }
        self.ancestors.pop();
        let package =
            Arc::new(Package { root: root.clone(), version: Version::parse(&manifest.version), beneath });
        self.done.insert(root, package.clone());
        Ok(package)
    }

    /// Visits `package`, and then what lies beneath it.
    fn merge(&self, packages: &mut Packages, name: Arc<str>, package: Arc<Package>) {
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
