//! Follows dependencies into one flat map from name to directory.
//!
//! Where a name is declared twice, the choice is that of KCL's package manager, because another
//! version could render other resources: depth first in the order of the keys, the last visit wins,
//! and a direct declaration yields to one met further down.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use fkw_fetch::{Error, Format, Reference, Remote, Result, Selector, Version};
use fkw_program::{Entry, path};
use fkw_scheduler::checkpoint;
use futures_util::future::try_join_all;

use super::pins::Pins;
use super::{Assembly, Context, cannot_find};
use crate::package::{Address, Declaration, LOCK, Locator};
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
    Path(String, Option<Selector>),
    /// With the checksum that the lock has for it.
    Fetched(CachedTree, Box<Reference>, Option<String>),
}

struct Mounted {
    root: String,
    /// The directory whose checksum is its only pin. Its path dependencies must stay within that.
    summed: Option<String>,
}

/// A list of dependencies, and where it was written.
struct Declared<'a> {
    declarations: &'a [Declaration],
    /// What messages call the list.
    name: &'a str,
    /// What relative paths start from.
    base: &'a str,
    /// As in the [`Mounted`] package that has the list.
    summed: Option<&'a str>,
}

impl Assembly<'_> {
    /// Follows the request's list and then the root's own, each by itself. The `supplied` packages replace
    /// any of the same name. `vendor` is the root whose `vendor/` is used.
    pub(super) async fn root_dependencies(
        &mut self,
        root: &str,
        [mut given, mut own]: [Vec<Declaration>; 2],
        root_name: &str,
        supplied: &BTreeMap<String, String>,
        vendor: Option<&str>,
    ) -> Result<BTreeMap<String, String>> {
        for list in [&mut given, &mut own] {
            list.retain(|declaration| !supplied.contains_key(&declaration.import_name()));
        }
        let pins = self.pins(root, &[&*given, &*own].concat()).await?;
        let (base, name) =
            (&self.context.settings.working_directory, format!("the root package {root_name}"));
        let mut packages = BTreeMap::new();
        for declared in [
            Declared { declarations: &given, name: "spec.dependencies", base, summed: None },
            Declared { declarations: &own, name: name.trim_end(), base: root, summed: None },
        ] {
            packages.extend(self.dependencies(declared, &pins, vendor).await?);
        }
        packages.extend(supplied.clone());
        Ok(packages)
    }

    async fn dependencies(
        &mut self,
        declared: Declared<'_>,
        pins: &Pins,
        vendor: Option<&str>,
    ) -> Result<BTreeMap<String, String>> {
        let mut walk = Walk {
            assembly: self,
            vendor,
            pins,
            done: HashMap::new(),
            ancestors: Vec::new(),
            declarations: 0,
        };
        let mut packages = Packages::new();
        for (name, declared) in walk.packages(&declared).await? {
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
    pins: &'a Pins,
    /// By root, so that a package which many depend on is walked once.
    done: HashMap<String, Arc<Package>>,
    /// The names and roots of the packages that led here.
    ancestors: Vec<(String, String)>,
    declarations: usize,
}

impl Walk<'_, '_> {
    async fn packages(&mut self, declared: &Declared<'_>) -> Result<Vec<(Arc<str>, Arc<Package>)>> {
        self.declarations += declared.declarations.len();
        if self.declarations > MAX_DECLARATIONS {
            return Err(Error::limit(format!("there are more than {MAX_DECLARATIONS} dependencies")));
        }
        let mut packages = Vec::new();
        for batch in declared.declarations.chunks(CONCURRENCY) {
            let mut finding = Vec::new();
            for declaration in batch {
                finding.push(self.find(declaration, declared));
            }
            for (declaration, found) in batch.iter().zip(try_join_all(finding).await?) {
                let mounted = self.mount(declaration, found, declared.summed).await?;
                self.assembly.count_text(declaration.key.len() + mounted.root.len())?;
                packages.push((
                    declaration.import_name().into(),
                    Box::pin(self.package(&declaration.key, mounted)).await?,
                ));
            }
        }
        Ok(packages)
    }

    async fn find(&self, declaration: &Declaration, list: &Declared<'_>) -> Result<Found> {
        let (key, Context { settings, policy, .. }) = (&declaration.key, self.assembly.context);
        let declared = match &declaration.locator {
            Locator::Path(written) => {
                self.assembly
                    .check_stays_inside(list.base, written)
                    .map_err(|error| self.about(error, key, None))?;
                return Ok(Found::Path(path::join(list.base, written), declaration.selector.clone()));
            }
            Locator::Remote(declared) => declared,
        };
        let locked = self.pins.locked.get(&declaration.import_name());
        let address = self.vendor.and(locked).and_then(|locked| locked.address.as_ref()).unwrap_or(declared);
        let reference = address.reference(&settings.fetch).map_err(|error| self.about(error, key, None))?;
        if let Some(directory) = self.vendored(declaration, &reference.remote) {
            return Ok(Found::Path(directory, declaration.selector.clone()));
        }
        let selector = declaration.selector.clone().or(reference.selector);
        // An address from the root's lock is the tenant's, whoever declared the name.
        let is_operators = declaration.is_operators && std::ptr::eq(address, declared);
        let reference = Reference { is_operators, selector, ..reference };
        let about = |error| self.about(error, key, Some(&reference.remote));

        let sum = locked.and_then(|locked| locked.sum_for(address, &reference.remote, &settings.fetch));
        if let Err(error) = policy.check_pinned(&reference.remote) {
            let pin = self.pins.declared.get(&declaration.import_name());
            if let Some(Declaration { locator: Locator::Remote(address), selector, is_operators, .. }) = pin {
                let pinned = address.reference(&settings.fetch)?;
                let selector = selector.clone().or(pinned.selector);
                return self
                    .fetch(key, Reference { is_operators: *is_operators, selector, ..pinned }, None)
                    .await;
            } else if sum.is_none() {
                let asker = if declaration.is_operators { "--dependencies" } else { list.name };
                let advice =
                    format!("{asker} asks for it, and the root has no pin and no checksum in {LOCK} for it");
                return Err(about(error.with_note(&advice)));
            }
        }
        self.fetch(key, reference, sum).await
    }

    async fn fetch(&self, key: &str, reference: Reference, sum: Option<&str>) -> Result<Found> {
        let tree = self.assembly.fetch(&reference, false).await;
        let tree = tree.map_err(|error| self.about(error, key, Some(&reference.remote)))?;
        Ok(Found::Fetched(tree, reference.into(), sum.map(str::to_owned)))
    }

    fn vendored(&self, declaration: &Declaration, remote: &Remote) -> Option<String> {
        let named = match &declaration.locator {
            Locator::Remote(Address::Named { package, .. }) => Some(package),
            _ => None,
        };
        let selected = declaration.selector.as_ref().map(|selector| &selector.name);
        [&declaration.key].into_iter().chain(named).chain(selected).find_map(|name| {
            let directory = path::join(self.vendor?, &format!("vendor/{name}_{}", remote.revision_name()));
            matches!(self.assembly.files.find(&directory), Entry::Directory(_)).then_some(directory)
        })
    }

    /// `summed` is that of the package that declares it.
    async fn mount(
        &mut self,
        declaration: &Declaration,
        found: Found,
        summed: Option<&str>,
    ) -> Result<Mounted> {
        match found {
            Found::Path(absolute, selector) => {
                // A vendored copy is the root's, whoever asked for it.
                let summed = summed.filter(|_| matches!(declaration.locator, Locator::Path(_)));
                let mounted = self.mount_path(&absolute, selector, summed).await;
                mounted.map_err(|error| self.about(error, &declaration.key, None))
            }
            Found::Fetched(tree, reference, sum) => {
                let mounted = self.mount_fetched(tree, &reference, sum).await;
                mounted.map_err(|error| self.about(error, &declaration.key, Some(&reference.remote)))
            }
        }
    }

    async fn mount_path(
        &mut self,
        absolute: &str,
        selector: Option<Selector>,
        summed: Option<&str>,
    ) -> Result<Mounted> {
        let directory = self.assembly.mount_package(absolute).await?;
        let root = self.assembly.select(directory, selector).await?;
        if let Some(summed) = summed {
            self.assembly.check_summed(summed, &root)?;
        }
        Ok(Mounted { root, summed: summed.map(str::to_owned) })
    }

    async fn mount_fetched(
        &mut self,
        tree: CachedTree,
        reference: &Reference,
        sum: Option<String>,
    ) -> Result<Mounted> {
        let assembly = &mut *self.assembly;
        let top = assembly.mount_fetched(tree, reference, false).await?;
        let root = assembly.select(top.clone(), reference.selector.clone()).await?;
        let Some(sum) = sum else { return Ok(Mounted { root, summed: None }) };
        let summed = assembly.verify_sum(&sum, &top, &root).await?.to_owned();
        if assembly.context.policy.check_pinned(&reference.remote).is_ok() {
            return Ok(Mounted { root, summed: None });
        }
        // The sum is its only pin.
        assembly.check_summed(&summed, &root)?;
        Ok(Mounted { root, summed: Some(summed) })
    }

    /// Names a dependency, and the one that declares it.
    fn about(&self, error: Error, key: &str, remote: Option<&Remote>) -> Error {
        let place = remote.map(|remote| format!(" ({remote})")).unwrap_or_default();
        let parent = self.ancestors.last().map(|(parent, _)| format!(" of {parent}")).unwrap_or_default();
        error.about(format_args!("dependency {key}{place}{parent}"))
    }

    async fn package(&mut self, key: &str, Mounted { root, summed }: Mounted) -> Result<Arc<Package>> {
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
        let name = format!("the package {key}");
        let summed = summed.as_deref();
        let declared = Declared { declarations: &manifest.dependencies, name: &name, base: &root, summed };
        for (name, package) in self.packages(&declared).await? {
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
