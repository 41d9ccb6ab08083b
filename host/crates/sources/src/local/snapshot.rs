//! Copies a local directory into memory, as it was at one moment.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Metadata, MetadataExt};

use super::roots::{NOT_A_FILE, OpenRoots, Roots, is_missing};
use crate::allowance::{Allowance, Tally};
use crate::archive::Format;
use crate::error::{Error, Result};
use crate::package::MANIFEST;
use crate::store::Loaded;
use crate::{File, Hasher, Limits, Node, Tree, path};

/// How often to start again when the files change while they are read.
const ATTEMPTS: usize = 5;

/// What to load for a program at `source`: the nearest directory with a `kcl.mod` that the roots
/// allow, or else its own. A file that is a root by itself is loaded alone.
pub(crate) fn package_directory(roots: &Roots, source: &str) -> Result<String> {
    roots.check(source)?;
    let open = roots.open();
    let (_, metadata) = open.follow(Path::new(source)).map_err(|error| unreadable(source, &error))?;
    let own =
        path::parent(source).filter(|parent| !metadata.is_dir() && roots.cover(parent)).unwrap_or(source);
    let has_manifest = |root: &&str| open.follow(&Path::new(root).join(MANIFEST)).is_ok();
    Ok(path::ancestors(own).take_while(|root| roots.cover(root)).find(has_manifest).unwrap_or(own).to_owned())
}

/// Loads a directory, an archive or a lone file. None means that it is still at version `known`.
pub(crate) fn load(
    roots: &Roots,
    source: &str,
    known: Option<&str>,
    allowance: &Allowance,
) -> Result<Option<Loaded>> {
    roots.check(source)?;
    let mut survey = Survey::take(roots, source, allowance.limits())?;
    if Some(survey.version.as_str()) == known {
        return Ok(None);
    }
    // A ConfigMap is swapped as a whole, so a mix of its old and new files must never be served.
    for _ in 0..ATTEMPTS {
        allowance.hold(survey.bytes)?;
        let node = survey.read(&survey.plan);
        let after = Survey::take(roots, source, allowance.limits())?;
        if after.version != survey.version {
            survey = after;
            continue;
        }
        let (mount, tree) = match (node, Format::of_file(source)) {
            (Node::Directory(tree), _) => (source, tree),
            (Node::File(file), Some(format)) => (source, format.unpack(file.bytes(), allowance)?),
            (file @ Node::File(_), None) => {
                (path::parent(source).unwrap_or("/"), Tree::new([(path::name(source).to_owned(), file)]))
            }
            (Node::Unreadable(reason), _) => return Err(Error::refused(&*reason).about(source)),
        };
        return Ok(Some(Loaded { mount: mount.to_owned(), tree, version: survey.version, settled: false }));
    }
    Err(Error::unavailable(format!("{source} keeps changing while it is read")))
}

enum Plan {
    File { real: PathBuf, length: u64 },
    Directory(Vec<(String, Plan)>),
    Unreadable(String),
}

/// What is there, found without reading any file.
struct Survey {
    roots: OpenRoots,
    plan: Plan,
    bytes: usize,
    /// Changes whenever a name, a link or a file does.
    version: String,
}

impl Survey {
    fn take(roots: &Roots, source: &str, limits: Limits) -> Result<Self> {
        let roots = roots.open();
        let (real, metadata) = roots.follow(Path::new(source)).map_err(|error| unreadable(source, &error))?;
        let mut walk = Walk {
            roots: &roots,
            tally: Tally::new(limits),
            bytes: 0,
            stamp: Hasher::new("survey"),
            above: Vec::new(),
        };
        let plan = walk.visit(real, &metadata)?;
        Ok(Self { plan, bytes: walk.bytes, version: walk.stamp.finish().to_string(), roots })
    }

    fn read(&self, plan: &Plan) -> Node {
        match plan {
            Plan::File { real, length } => match self.roots.read(real, *length) {
                Ok(contents) => Node::File(File::new(contents)),
                Err(error) => Node::Unreadable(error.to_string().into()),
            },
            Plan::Directory(entries) => {
                Node::Directory(Tree::new(entries.iter().map(|(name, plan)| (name.clone(), self.read(plan)))))
            }
            Plan::Unreadable(reason) => Node::Unreadable(reason.as_str().into()),
        }
    }
}

struct Walk<'a> {
    roots: &'a OpenRoots,
    tally: Tally,
    bytes: usize,
    stamp: Hasher,
    /// The directories that are being walked, to notice a link back to one.
    above: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, real: PathBuf, metadata: &Metadata) -> Result<Plan> {
        let length = if metadata.is_file() { metadata.len() } else { 0 };
        self.tally.count(self.above.len(), length as usize)?;
        self.bytes += length as usize;
        if metadata.is_file() {
            let changed = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
            self.stamp.field(real.as_os_str().as_encoded_bytes()).list(&changed.map(i64::to_le_bytes));
            self.stamp.list(&[metadata.ino(), length].map(u64::to_le_bytes));
            Ok(Plan::File { real, length })
        } else if !metadata.is_dir() {
            Ok(self.unreadable(NOT_A_FILE))
        } else if self.above.contains(&real) {
            Ok(self.unreadable("it is a link to a directory that holds it"))
        } else {
            self.visit_directory(real)
        }
    }

    fn visit_directory(&mut self, real: PathBuf) -> Result<Plan> {
        // Inspecting them all first closes the directory before the walk goes deeper.
        let inspect =
            |(name, entry): (String, _)| (self.roots.inspect_listed(&real.join(&name), &entry), name);
        let (inspected, names): (Vec<_>, Vec<_>) = match self.roots.list(&real) {
            Ok(listed) => listed.into_iter().map(inspect).unzip(),
            Err(error) => return Ok(self.unreadable(error)),
        };
        self.stamp.list(&names);
        self.above.push(real.clone());
        let mut entries = Vec::new();
        for (name, inspected) in names.into_iter().zip(inspected) {
            let child = real.join(&name);
            let found = match inspected {
                Ok(metadata) if metadata.is_symlink() => self.roots.follow(&child),
                found => found.map(|metadata| (child, metadata)),
            };
            match found {
                Ok((real, metadata)) => entries.push((name, self.visit(real, &metadata)?)),
                // The kubelet removes the link of a deleted key only after the swap.
                Err(error) if is_missing(&error) && real.join("..data").is_symlink() => {}
                Err(error) if is_missing(&error) => {
                    entries.push((name, self.unreadable("it is a link to nothing")))
                }
                Err(error) => entries.push((name, self.unreadable(error))),
            }
        }
        self.above.pop();
        Ok(Plan::Directory(entries))
    }

    fn unreadable(&mut self, reason: impl ToString) -> Plan {
        let reason = reason.to_string();
        self.stamp.field(&reason);
        Plan::Unreadable(reason)
    }
}

fn unreadable(source: &str, error: &io::Error) -> Error {
    if is_missing(error) {
        Error::not_found(format!("cannot find {source}: no such file or directory"))
    } else {
        Error::refused(format!("cannot read {source}: {error}"))
    }
}
