//! Downloads the CRDs and XRDs of a project's dependencies.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;

use anyhow::{Context, Result};
use fkw_fetch::{Reference, Remote, Settings};
use fkw_function::Function;
use fkw_program::{Node, Tree};

use super::{Models, from_objects};
use crate::manifest::{self, Object};
use crate::project::is_host;
use crate::terminal;

const DEFAULT_REGISTRY: &str = "xpkg.upbound.io";
const EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

pub struct Dependency {
    reference: Reference,
    /// Where it is declared.
    origin: String,
}

impl Dependency {
    pub fn at_url(url: &str, settings: &Settings) -> Result<Self> {
        Ok(Self { reference: parse_url(url, settings)?, origin: "the command line".into() })
    }

    /// Returns each dependency of a project or a package that can hold CRDs.
    pub fn all_of(owner: &Object, settings: &Settings) -> Result<Vec<Self>> {
        let mut dependencies = Vec::new();
        for list in ["dependsOn", "dependencies", "apiDependencies"] {
            for entry in owner.list(&["spec", list])? {
                let reference = reference(&entry.part(&["xpkg"])?.unwrap_or(entry.clone()), settings)?;
                let origin = entry.place(&[]).to_string();
                dependencies.extend(reference.map(|reference| Self { reference, origin }));
            }
        }
        Ok(dependencies)
    }
}

fn parse_url(url: &str, settings: &Settings) -> Result<Reference> {
    if url.starts_with("http") {
        return Ok(Reference::http(url, &EXTENSIONS)?);
    }
    Reference::from_source(url, settings)?.context("expected oci://, https:// or git::https://")
}

fn reference(entry: &Object, settings: &Settings) -> Result<Option<Reference>> {
    let parsed = if entry.get(&["http"]).is_some() {
        parse_url(entry.required_text(&["http", "url"])?, settings)
    } else if entry.get(&["git"]).is_some() {
        let part = |mark, field| match entry.text(&["git", field]).trim_matches('/') {
            "" => String::new(),
            text => format!("{mark}{text}"),
        };
        let repository = entry.required_text(&["git", "repository"])?;
        parse_url(&format!("git::{repository}{}{}", part("//", "path"), part("?ref=", "ref")), settings)
    } else if entry.get(&["k8s"]).is_some() {
        terminal::warn(format_args!(
            "{}: no models are generated for Kubernetes' own kinds; the KCL package k8s has them",
            entry.place(&["k8s"])
        ));
        return Ok(None);
    } else if entry.kind() == "Function" || entry.get(&["function"]).is_some() {
        return Ok(None);
    } else {
        let field = ["provider", "configuration"].into_iter().find(|field| entry.get(&[field]).is_some());
        let name = entry.required_text(&[field.unwrap_or("package")])?;
        let has_host = name.split('/').next().is_some_and(is_host);
        let name = if has_host { name.to_owned() } else { format!("{DEFAULT_REGISTRY}/{name}") };
        Reference::crossplane_package(&name, entry.parse::<String>(&["version"])?.trim(), settings)
            .map_err(Into::into)
    };
    parsed.map(Some).with_context(|| entry.place(&[]))
}

/// Follows each package's own dependencies. The first version that is named of a package wins.
pub async fn download(function: &Function, wanted: Vec<Dependency>, settings: &Settings) -> Result<Models> {
    let (mut queue, mut packages, mut models) = (VecDeque::from(wanted), BTreeSet::new(), Models::new());
    while let Some(Dependency { reference, origin }) = queue.pop_front() {
        if let Remote::Oci(oci) = &reference.remote
            && !packages.insert((oci.host.clone(), oci.repository.clone()))
        {
            continue;
        }
        let name = reference.remote.to_string();
        terminal::info(format_args!("Reading {name}"));
        let tree = function.resolver().download(&reference).await.context(origin)?;
        let mut objects = Vec::new();
        read_tree(&name, &tree, &mut objects)?;
        if matches!(reference.remote, Remote::Oci(_)) {
            for package in objects.iter().filter(|it| it.is("meta.pkg.crossplane.io", it.kind())) {
                queue.extend(Dependency::all_of(package, settings)?);
            }
        }
        let found = from_objects(&objects)?;
        if found.is_empty() {
            terminal::warn(format_args!("{name}: found no CRD or XRD"));
        }
        for (path, text) in found {
            models.entry(path).or_insert(text);
        }
    }
    Ok(models)
}

fn read_tree(name: &str, tree: &Tree, objects: &mut Vec<Object>) -> Result<()> {
    for (entry, node) in tree.entries().filter(|(entry, _)| !entry.starts_with('.')) {
        let name = format!("{name}/{entry}");
        match node {
            Node::File(file) if manifest::is_manifest(Path::new(entry)) => {
                objects.extend(manifest::documents_in(&name, &file.bytes())?)
            }
            Node::Directory(tree) => read_tree(&name, tree, objects)?,
            _ => {}
        }
    }
    Ok(())
}
