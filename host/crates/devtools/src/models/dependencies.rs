//! Downloads the CRDs and XRDs of a project's dependencies.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;

use anyhow::{Context, Result, bail};
use fkw_function::Function;
use fkw_program::{Node, Tree};

use super::{Models, from_objects};
use crate::manifest::{self, Object};
use crate::project::is_host;
use crate::terminal;

const DEFAULT_REGISTRY: &str = "xpkg.upbound.io";
const ALTERNATIVE: &str = "or give `models` the files of the CRDs";

/// Returns a source for each dependency of a project or a package that can hold CRDs.
pub fn of(owner: &Object) -> Result<Vec<String>> {
    let mut sources = Vec::new();
    for list in ["dependsOn", "dependencies", "apiDependencies"] {
        for entry in owner.list(&["spec", list])? {
            sources.extend(source(&entry.part(&["xpkg"])?.unwrap_or(entry))?);
        }
    }
    Ok(sources)
}

fn source(entry: &Object) -> Result<Option<String>> {
    if entry.get(&["http"]).is_some() {
        return Ok(Some(entry.required_text(&["http", "url"])?.to_owned()));
    }
    if entry.get(&["git"]).is_some() {
        let part = |mark, field| match entry.text(&["git", field]).trim_matches('/') {
            "" => String::new(),
            text => format!("{mark}{text}"),
        };
        let repository = entry.required_text(&["git", "repository"])?;
        return Ok(Some(format!("git::{repository}{}{}", part("//", "path"), part("?ref=", "ref"))));
    }
    if entry.get(&["k8s"]).is_some() {
        terminal::warn(format_args!(
            "{}: no models are generated for Kubernetes' own kinds; the KCL package k8s has them",
            entry.place(&["k8s"])
        ));
        return Ok(None);
    }
    if entry.kind() == "Function" || entry.get(&["function"]).is_some() {
        return Ok(None);
    }
    let field = ["provider", "configuration"].into_iter().find(|field| entry.get(&[field]).is_some());
    let package = entry.required_text(&[field.unwrap_or("package")])?;
    let registry = if package.split('/').next().is_some_and(is_host) {
        String::new()
    } else {
        format!("{DEFAULT_REGISTRY}/")
    };
    let is_tag = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || ".-_".contains(it));
    let version = entry.parse::<String>(&["version"])?;
    let target = match version.trim() {
        digest if digest.starts_with("sha256:") => format!("@{digest}"),
        // With no tag, the registry's highest version is taken.
        "" => String::new(),
        range if range.strip_prefix(">=").is_some_and(|least| is_tag(least.trim())) => String::new(),
        tag if is_tag(tag) => format!(":{tag}"),
        range => bail!(
            "{}: cannot resolve the version range {range:?}; write a tag or >=VERSION, {ALTERNATIVE}",
            entry.place(&["version"])
        ),
    };
    Ok(Some(format!("oci://{registry}{package}{target}")))
}

/// Follows each package's own dependencies. The first version that is named of a package wins.
pub async fn download(function: &Function, sources: Vec<String>) -> Result<Models> {
    let (mut queue, mut seen, mut models) = (VecDeque::from(sources), BTreeSet::new(), Models::new());
    while let Some(source) = queue.pop_front() {
        if !seen.insert(without_version(&source).to_owned()) {
            continue;
        }
        let (name, tree) =
            function.resolver().download(&source).await.context("cannot download a dependency")?;
        terminal::info(format_args!("Reading {name}"));
        let mut objects = Vec::new();
        read_tree(&name, &tree, &mut objects)?;
        for package in objects
            .iter()
            .filter(|it| source.starts_with("oci://") && it.is("meta.pkg.crossplane.io", it.kind()))
        {
            queue.extend(of(package)?);
        }
        for (path, text) in from_objects(&objects)? {
            models.entry(path).or_insert(text);
        }
    }
    Ok(models)
}

fn without_version(source: &str) -> &str {
    let name = source.rfind('/').filter(|_| source.starts_with("oci://"));
    name.and_then(|start| Some(&source[..start + source[start..].find([':', '@'])?])).unwrap_or(source)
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
