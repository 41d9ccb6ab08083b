//! A project of `up` or `crossplane project`: its layout and its embedded functions.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::manifest::{self, Object};
use crate::pipeline::Step;

const UPBOUND_FILE: &str = "upbound.yaml";
const FILES: [&str; 2] = ["crossplane-project.yaml", UPBOUND_FILE];
const MAX_NAME_LENGTH: usize = 63;

pub struct Project {
    /// An absolute path.
    pub root: PathBuf,
    pub manifest: Object,
    is_upbound: bool,
}

impl Project {
    /// Returns the nearest project at or above a path, within its repository.
    pub fn around(path: &Path) -> Result<Option<Self>> {
        let absolute = path::absolute(path)?;
        let absolute = PathBuf::from(fkw_program::path::join("/", &absolute.to_string_lossy()));
        for root in absolute.ancestors() {
            if let Some(name) = FILES.into_iter().find(|name| root.join(name).is_file()) {
                let file = relative(&root.join(name));
                let manifest = manifest::read(&file)?.into_iter().next();
                let manifest = manifest.with_context(|| format!("{}: expected a Project", file.display()))?;
                let (place, kind) = (manifest.place(&["kind"]), manifest.kind());
                ensure!(kind == "Project", "{place}: expected kind Project, but found {kind:?}");
                return Ok(Some(Self { root: root.to_owned(), manifest, is_upbound: name == UPBOUND_FILE }));
            }
            if root.join(".git").exists() {
                break;
            }
        }
        Ok(None)
    }

    /// Returns a path that starts at the project's root.
    pub fn path(&self, path: &str) -> PathBuf {
        relative(&self.root.join(path))
    }

    /// Returns one of the standard directories, such as `apis`, which `spec.paths` may have moved.
    pub fn directory(&self, name: &str) -> PathBuf {
        let moved = self.manifest.text(&["spec", "paths", name]).trim_start_matches('/');
        self.path(if moved.is_empty() { name } else { moved })
    }

    pub fn models_directory(&self) -> PathBuf {
        if self.is_upbound { self.path(".up/kcl/models") } else { self.directory("schemas").join("kcl") }
    }

    /// If a step calls one of the project's KCL functions, makes that function's directory its source.
    pub fn embed(&self, step: &mut Step) -> Result<()> {
        let functions = self.directory("functions");
        if !functions.is_dir() {
            return Ok(());
        }
        let is_called = |directory: &PathBuf| {
            self.function_name(directory) == step.function && directory.join("kcl.mod").is_file()
        };
        if let Some(directory) = manifest::entries(&functions)?.into_iter().find(is_called) {
            require_models(&directory)?;
            step.default_source(&path::absolute(directory)?.to_string_lossy());
        }
        Ok(())
    }

    /// The repository without its host, and the directory's name, as a DNS label.
    fn function_name(&self, directory: &Path) -> String {
        let repository = self.manifest.text(&["spec", "repository"]);
        let repository = match repository.split_once('/') {
            Some((host, rest)) if is_host(host) => rest,
            _ => repository,
        };
        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        let kept = repository.chars().chain(name.chars()).filter_map(|character| match character {
            'a'..='z' | '0'..='9' => Some(character),
            '.' | '/' | ':' | '-' => Some('-'),
            _ => None,
        });
        kept.take(MAX_NAME_LENGTH).collect::<String>().trim_matches('-').to_owned()
    }
}

/// Whether the first part of a package's name is its registry.
pub fn is_host(part: &str) -> bool {
    part.contains(['.', ':']) || part == "localhost"
}

/// Git ignores the models, so in a fresh clone the link to them dangles.
pub fn require_models(package: &Path) -> Result<()> {
    let link = package.join("model");
    ensure!(
        !link.is_symlink() || link.exists(),
        "{}: the models are missing; `function-kcl-wasm models` generates them",
        link.display()
    );
    Ok(())
}

/// Shortens a path beneath the working directory, for messages.
fn relative(path: &Path) -> PathBuf {
    let short = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    short.filter(|short| !short.as_os_str().is_empty()).unwrap_or(path).to_owned()
}
