//! Decides which local paths may be read, and reads them.
//!
//! A path is checked as written and again with its links resolved. It is then opened through cap-std,
//! beneath its root, so that a link which changes in between still cannot lead out.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirEntry, File, Metadata, OpenOptions, OpenOptionsExt};
use fkw_fetch::{Error, Result};
use fkw_program::{MANIFEST, path};
use rustix::fs::OFlags;

use crate::Settings;
use crate::package::{Locator, Manifest, parse_dependencies, parse_text};

#[derive(Clone, Debug)]
pub(crate) struct Roots {
    /// Directories, or single files.
    allowed: Vec<String>,
    forbidden: Vec<PathBuf>,
    /// If given, only what also lies beneath one of these is read.
    within: Option<Vec<String>>,
}

impl Roots {
    pub fn new(allowed: Vec<String>, forbidden: Vec<PathBuf>) -> Self {
        Self { allowed, forbidden, within: None }
    }

    /// Keeps links from leading out of a tenant's directories.
    pub fn narrowed(&self, directories: Vec<String>) -> Self {
        Self { within: Some(directories), ..self.clone() }
    }

    pub fn within(&self) -> &[String] {
        self.within.as_deref().unwrap_or_default()
    }

    /// The source roots, and wherever the operator's own default source and dependencies point.
    pub fn of(settings: &Settings) -> Self {
        let absolute = |relative: &str| path::join(&settings.working_directory, relative);
        let named = settings.source_roots.iter().map(|root| absolute(&root.to_string_lossy())).collect();
        let mut roots = Self::new(named, settings.forbidden.clone());
        if super::is_path(&settings.default_source) {
            roots.allow_package_of(&absolute(settings.default_source.trim_end()));
        }
        for declaration in parse_dependencies(&settings.dependencies).unwrap_or_default() {
            if let Locator::Path(path) = &declaration.locator {
                roots.allow_package(&absolute(path));
            }
        }
        if settings.reads_working_directory {
            roots.allow_package_of(&settings.working_directory);
        }
        roots
    }

    pub fn allowed(&self) -> &[String] {
        &self.allowed
    }

    /// Allows the package that holds `source`, and its path dependencies. For the operator's own paths.
    pub fn allow_package_of(&mut self, source: &str) {
        let own = if Path::new(source).is_file() { path::parent(source).unwrap_or("/") } else { source };
        let root = path::ancestors(own).find(|root| Path::new(root).join(MANIFEST).is_file()).unwrap_or(own);
        // Nobody who adds a file to an image's top directory means to publish the whole image.
        self.allow_package(if root == "/" { source } else { root });
    }

    /// Allows `root` and its path dependencies. A faulty manifest is reported by whoever uses it.
    pub fn allow_package(&mut self, root: &str) {
        let mut seen = Vec::new();
        let mut waiting = vec![root.to_owned()];
        while let Some(root) = waiting.pop() {
            let real = fs::canonicalize(&root).ok();
            if real.is_none() || !seen.contains(&real) {
                seen.push(real);
                let bytes = fs::read(path::join(&root, MANIFEST)).unwrap_or_default();
                let manifest = parse_text(&bytes, Manifest::parse).unwrap_or_default();
                waiting.extend(manifest.dependencies.iter().filter_map(|declaration| {
                    match &declaration.locator {
                        Locator::Path(relative) => Some(path::join(&root, relative)),
                        _ => None,
                    }
                }));
            }
            if !self.allowed.contains(&root) {
                self.allowed.push(root);
            }
        }
    }

    /// Whether `absolute`, as written, lies beneath a root. This reads nothing.
    pub fn cover(&self, absolute: &str) -> bool {
        self.allowed.iter().any(|root| path::beneath(root, absolute).is_some())
    }

    pub fn check(&self, absolute: &str) -> Result<()> {
        if self.cover(absolute) {
            return Ok(());
        }
        Err(Error::refused(format!("{absolute} is outside the source roots; --source-root adds one")))
    }

    /// The roots as they are now. One that does not exist is left out.
    pub fn open(&self) -> OpenRoots {
        let open = |root: &String| {
            let real = fs::canonicalize(root).ok()?;
            let base = if real.is_dir() { real.clone() } else { real.parent()?.to_owned() };
            Some(OpenRoot { directory: Dir::open_ambient_dir(&base, ambient_authority()).ok()?, real, base })
        };
        OpenRoots {
            roots: self.allowed.iter().filter_map(open).collect(),
            forbidden: self.forbidden.iter().filter_map(|path| fs::canonicalize(path).ok()).collect(),
            within: self.within.as_ref().map(|all| all.iter().flat_map(fs::canonicalize).collect()),
        }
    }
}

#[derive(Debug)]
struct OpenRoot {
    real: PathBuf,
    /// What `directory` is: the root, or the directory that holds it if it is a file.
    base: PathBuf,
    directory: Dir,
}

/// Its methods take real paths: absolute and free of links.
#[derive(Debug)]
pub(crate) struct OpenRoots {
    roots: Vec<OpenRoot>,
    forbidden: Vec<PathBuf>,
    within: Option<Vec<PathBuf>>,
}

impl OpenRoots {
    /// Follows links, and returns the real path with what lies there.
    pub fn follow(&self, path: &Path) -> io::Result<(PathBuf, Metadata)> {
        let real = fs::canonicalize(path)?;
        let metadata = self.inspect(&real)?;
        Ok((real, metadata))
    }

    /// Does not follow a link in the last place.
    pub fn inspect(&self, real: &Path) -> io::Result<Metadata> {
        let (directory, relative) = self.locate(real)?;
        directory.symlink_metadata(relative)
    }

    /// What a program can name in a directory, sorted.
    pub fn list(&self, real: &Path) -> io::Result<Vec<(String, DirEntry)>> {
        let (directory, relative) = self.locate(real)?;
        let mut entries = Vec::new();
        for entry in directory.read_dir(relative)? {
            let entry = entry?;
            entries.extend(entry.file_name().into_string().ok().map(|name| (name, entry)));
        }
        // The kubelet keeps a volume's versions in `..data` and `..DATE`, and links each name to them.
        entries.retain(|(name, _)| !name.starts_with("..") && name != ".git");
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Ok(entries)
    }

    /// As `inspect`, for what `list` found at `real`. It spares the kernel a walk along the whole path.
    pub fn inspect_listed(&self, real: &Path, entry: &DirEntry) -> io::Result<Metadata> {
        self.check_allowed(real)?;
        entry.metadata()
    }

    /// Does not wait for a writer, should a pipe have taken the file's place.
    pub fn open_file(&self, real: &Path) -> io::Result<File> {
        let (directory, relative) = self.locate(real)?;
        directory
            .open_with(relative, OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32))
    }

    fn check_allowed(&self, real: &Path) -> io::Result<()> {
        if self.forbidden.iter().any(|forbidden| real.starts_with(forbidden)) {
            return Err(denied("it lies in the TLS directory"));
        }
        if self.within.as_ref().is_some_and(|all| !all.iter().any(|it| real.starts_with(it))) {
            return Err(denied("it is a link that leads out of what the policy's sources.allow lists"));
        }
        Ok(())
    }

    fn locate(&self, real: &Path) -> io::Result<(&Dir, PathBuf)> {
        self.check_allowed(real)?;
        let found = self.roots.iter().filter(|root| real.starts_with(&root.real)).find_map(|root| {
            let relative = real.strip_prefix(&root.base).ok()?;
            Some((&root.directory, iter::once(Path::new(".").as_os_str()).chain(relative).collect()))
        });
        found.ok_or_else(|| denied("it is a link that leads out of the source roots"))
    }
}

/// Reads a file, unless it has outgrown what `inspect` said.
pub(super) fn read_at_most(file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut contents = Vec::with_capacity(length as usize);
    file.take(length + 1).read_to_end(&mut contents)?;
    if contents.len() as u64 > length {
        return Err(io::Error::other("it changed while it was read"));
    }
    Ok(contents)
}

fn denied(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, reason)
}

pub(super) const NOT_A_FILE: &str = "it is neither a file nor a directory";

pub(super) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
