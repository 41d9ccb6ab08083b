//! From an import statement to the file or directory that it names.

use std::sync::Arc;

use fkw_program::{Entry, Program, path};
use fkw_sandbox::MAX_PATH;

use super::scan::Import;

/// The package that a file belongs to.
#[derive(Clone, Debug)]
pub(super) struct Package {
    pub root: Arc<str>,
    /// An external package's name, which begins the names of its units.
    pub name: Option<Arc<str>>,
}

#[derive(Debug)]
pub(super) struct Target {
    /// As `typeof(x, full_name=True)` shows it.
    pub name: String,
    /// A directory, or a lone file.
    pub path: String,
    pub package: Package,
}

#[derive(Debug)]
pub(super) enum Unresolved {
    AboveRoot,
    /// `searched` is without `.k`.
    NotFound {
        searched: String,
    },
    /// The official evaluator takes this for an empty package, so it matters only if it is used.
    NotInDependency {
        searched: String,
    },
    Ambiguous {
        local: String,
        dependency: String,
    },
    Unreadable {
        path: String,
        cause: Arc<str>,
    },
}

/// A relative import is first made absolute. Then its first segment may name an external package,
/// whichever way it was written.
pub(super) fn resolve(
    program: &Program,
    importer: &str,
    package: &Package,
    import: &Import,
) -> Result<Target, Unresolved> {
    let relative = from_root(importer, &package.root, import)?;
    let searched = path::join(&package.root, &relative);
    let local = find(program, &searched)?;

    let (first, rest) = relative.split_once('/').unwrap_or((&relative, ""));
    let installed = program.layout().installed.get(first).filter(|_| local.is_none());
    let Some(root) = program.layout().packages.get(first).or(installed) else {
        let found = local.ok_or(Unresolved::NotFound { searched })?;
        let (relative, path) = match (relative.rsplit_once('/'), directory_of_only_file(program, &found)) {
            (Some((parent, _)), Some(directory)) => (parent, directory.to_owned()),
            _ => (relative.as_str(), found),
        };
        let name: Vec<&str> = package.name.as_deref().into_iter().chain(relative.split('/')).collect();
        return Ok(Target { name: name.join("."), path, package: package.clone() });
    };
    if let Some(local) = local {
        return Err(Unresolved::Ambiguous { local, dependency: first.to_owned() });
    }
    let searched = path::join(root, rest);
    let path = find(program, &searched)?.ok_or(Unresolved::NotInDependency { searched })?;
    Ok(Target {
        name: relative.replace('/', "."),
        path,
        package: Package { root: root.as_str().into(), name: Some(first.into()) },
    })
}

/// The imported path, relative to the package's root.
fn from_root(importer: &str, root: &str, import: &Import) -> Result<String, Unresolved> {
    if import.dots == 0 {
        return Ok(import.path.to_string());
    }
    let start = path::ancestors(importer).nth(import.dots as usize);
    match start.and_then(|start| path::beneath(root, start)).ok_or(Unresolved::AboveRoot)? {
        "" => Ok(import.path.to_string()),
        start => Ok(format!("{start}/{}", import.path)),
    }
}

/// A directory wins over a file of the same name, even one that holds no KCL.
fn find(program: &Program, stem: &str) -> Result<Option<String>, Unresolved> {
    if stem.len() > MAX_PATH {
        return Ok(None);
    }
    for (path, is_file) in [(stem.to_owned(), false), (format!("{stem}.k"), true)] {
        match program.layout().files.find(&path) {
            Entry::Directory(_) if !is_file => return Ok(Some(path)),
            Entry::File(_) if is_file => return Ok(Some(path)),
            Entry::Unreadable(cause) => return Err(Unresolved::Unreadable { path, cause }),
            _ => {}
        }
    }
    Ok(None)
}

/// Within one package, to import the only file of a subdirectory is to import that directory.
/// Hidden files count as others here, though tests do not.
fn directory_of_only_file<'a>(program: &Program, file: &'a str) -> Option<&'a str> {
    let (directory, name) = (path::parent(file)?, path::name(file));
    let Entry::Directory(names) = program.layout().files.find(directory) else { return None };
    let is_other = |other: &String| other != name && other.ends_with(".k") && !other.ends_with("_test.k");
    (is_package_file(name) && !names.iter().any(is_other)).then_some(directory)
}

/// Whether importing a directory loads the file of this name in it.
pub(super) fn is_package_file(name: &str) -> bool {
    name.ends_with(".k") && !name.starts_with('_') && !name.ends_with("_test.k")
}

impl Unresolved {
    /// What went wrong, and what the author can do about it.
    pub fn explain(&self, program: &Program, import: &Import) -> (String, Option<String>) {
        let show = |path| program.display_path(path);
        match self {
            Self::AboveRoot => (
                format!("cannot import `{import}`: it lies above the package's root"),
                Some("the root is the nearest directory with a kcl.mod, or else the entry file's".to_owned()),
            ),
            Self::NotFound { searched } if import.dots == 0 => (
                format!("cannot find the module `{import}`"),
                Some(format!(
                    "there is no {0}/ or {0}.k, and no dependency is called `{1}`",
                    show(searched),
                    import.first_segment()
                )),
            ),
            Self::NotFound { searched } | Self::NotInDependency { searched } => (
                format!("cannot find the module `{import}`"),
                Some(format!("there is no {0}/ or {0}.k", show(searched))),
            ),
            Self::Ambiguous { local, dependency } => (
                format!("`{import}` names both {} and the dependency `{dependency}`", show(local)),
                Some("rename one of them".to_owned()),
            ),
            Self::Unreadable { path, cause } => {
                (format!("cannot import `{import}`: cannot read {}: {cause}", show(path)), None)
            }
        }
    }
}
