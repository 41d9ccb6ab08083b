//! Reads a local directory, or only its names and times.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::{Metadata, MetadataExt};
use fkw_fetch::{Counter, Error, Meter, Result};
use fkw_program::{Digest, File, Hasher, Node, Tree};

use super::roots::{NOT_A_FILE, OpenRoots, is_missing};

/// Returns a digest that changes whenever a name, a link or a file does. It reads no file.
pub(super) fn version(roots: &OpenRoots, source: &str, meter: &Meter<'_>) -> Result<Digest> {
    Ok(walk(roots, source, meter, false)?.1)
}

/// Returns what lies at `source`, and the version that it had when it was listed.
pub(super) fn read(roots: &OpenRoots, source: &str, meter: &Meter<'_>) -> Result<(Node, Digest)> {
    walk(roots, source, meter, true)
}

fn walk(roots: &OpenRoots, source: &str, meter: &Meter<'_>, reads_files: bool) -> Result<(Node, Digest)> {
    let (real, metadata) = roots.follow(Path::new(source)).map_err(|error| unreadable(source, &error))?;
    let (counter, version) = (Counter::new(meter), Hasher::new("local version"));
    let mut walk = Walk { roots, meter, reads_files, counter, version, above: Vec::new() };
    Ok((walk.visit(real, &metadata)?, walk.version.finish()))
}

struct Walk<'a> {
    roots: &'a OpenRoots,
    meter: &'a Meter<'a>,
    reads_files: bool,
    counter: Counter<'a>,
    version: Hasher,
    /// The directories that are being walked, to notice a link back to one.
    above: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, real: PathBuf, metadata: &Metadata) -> Result<Node> {
        self.counter.count(self.above.len(), if metadata.is_file() { metadata.len() as usize } else { 0 })?;
        self.version.field(real.as_os_str().as_encoded_bytes());
        if metadata.is_file() {
            self.visit_file(&real, metadata)
        } else if !metadata.is_dir() {
            Ok(self.fault(NOT_A_FILE))
        } else if self.above.contains(&real) {
            Ok(self.fault("it is a link to a directory that holds it"))
        } else {
            self.visit_directory(real)
        }
    }

    fn visit_file(&mut self, real: &Path, metadata: &Metadata) -> Result<Node> {
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        self.version.field(times.map(i64::to_le_bytes).as_flattened());
        self.version.field([metadata.ino(), metadata.len()].map(u64::to_le_bytes).as_flattened());
        if !self.reads_files {
            return Ok(Node::File(File::new("")));
        }
        // One that has grown has another version, and is read again.
        let length = metadata.len();
        let read =
            self.roots.open_file(real).and_then(|file| self.meter.read_file(file.take(length), length));
        match read.map_err(io::Error::downcast::<Error>) {
            Ok(file) => Ok(Node::File(file)),
            Err(Ok(limit)) => Err(limit),
            // A file that cannot be read is a fault only for the program that needs it.
            Err(Err(error)) => Ok(Node::Unreadable(error.to_string().into())),
        }
    }

    fn visit_directory(&mut self, real: PathBuf) -> Result<Node> {
        let listed = match self.roots.list(&real) {
            Ok(listed) => listed,
            Err(error) => return Ok(self.fault(error)),
        };
        // Inspecting them all first closes the directory before the walk goes deeper.
        let inspect = |(name, entry): (String, _)| {
            let child = real.join(&name);
            self.meter.checkpoint()?;
            Ok((self.roots.inspect_listed(&child, &entry), child, name))
        };
        let children: Vec<_> = listed.into_iter().map(inspect).collect::<Result<_>>()?;
        self.above.push(real.clone());
        let mut entries = Vec::new();
        for (inspected, child, name) in children {
            let is_link = inspected.as_ref().is_ok_and(Metadata::is_symlink);
            let found =
                if is_link { self.roots.follow(&child) } else { inspected.map(|metadata| (child, metadata)) };
            self.version.number(self.above.len()).field(&name);
            let node = match found {
                Ok((real, metadata)) => self.visit(real, &metadata)?,
                // The kubelet removes the link of a deleted key only after the swap.
                Err(error) if is_missing(&error) && real.join("..data").is_symlink() => continue,
                Err(error) if is_missing(&error) => self.fault("it is a link to nothing"),
                Err(error) => self.fault(error),
            };
            if self.reads_files {
                self.meter.reserve_entry(&name)?;
                entries.push((name, node));
            }
        }
        self.above.pop();
        Ok(Node::Directory(Tree::new(entries)))
    }

    fn fault(&mut self, reason: impl ToString) -> Node {
        let reason = reason.to_string();
        self.version.field(&reason);
        Node::Unreadable(reason.into())
    }
}

pub(super) fn unreadable(source: &str, error: &io::Error) -> Error {
    if is_missing(error) {
        Error::not_found(format!("cannot find {source}: no such file or directory"))
    } else {
        Error::refused(format!("cannot read {source}: {error}"))
    }
}
