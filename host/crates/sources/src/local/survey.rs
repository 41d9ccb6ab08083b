//! What a local directory holds, found without reading any file.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Metadata;

use super::deferred::{Deferred, Reader};
use super::roots::{NOT_A_FILE, OpenRoots, is_missing};
use crate::allowance::Tally;
use crate::error::{Error, Result};
use crate::{File, Limits, Node, Tree};

/// A glance takes in the top directory, and then others while they bring the names to no more than this.
const GLANCE_NAMES: usize = 32;
/// Listing a directory costs about as much as inspecting this many names, and counts as that many more.
const NAMES_PER_LISTING: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// All of a small package, and of a large one enough for a program that does not import it.
    Glance,
    Whole,
}

pub(super) struct Survey {
    pub node: Node,
    /// The files to read at once: a source that is one file, and any behind a link. Those who publish
    /// by swapping a link, as the kubelet does, then remove the old files.
    pub urgent: Vec<Arc<Deferred>>,
}

impl Survey {
    pub fn take(
        roots: &OpenRoots,
        reader: &Arc<Reader>,
        source: &str,
        extent: Extent,
        limits: Limits,
    ) -> Result<Self> {
        let (real, metadata) = roots.follow(Path::new(source)).map_err(|error| unreadable(source, &error))?;
        let names_left = if extent == Extent::Glance { GLANCE_NAMES } else { usize::MAX };
        let mut walk = Walk {
            roots,
            reader,
            tally: Tally::new(limits),
            names_left,
            urgent: Vec::new(),
            above: Vec::new(),
        };
        let is_urgent = metadata.is_file() || real != Path::new(source);
        Ok(Self { node: walk.visit(real, &metadata, is_urgent)?, urgent: walk.urgent })
    }

    /// Changes whenever a name, a link or a file does.
    pub fn version(&self) -> String {
        self.node.identity().to_string()
    }
}

struct Walk<'a> {
    roots: &'a OpenRoots,
    reader: &'a Arc<Reader>,
    tally: Tally,
    names_left: usize,
    urgent: Vec<Arc<Deferred>>,
    /// The directories that are being walked, to notice a link back to one.
    above: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, real: PathBuf, metadata: &Metadata, is_urgent: bool) -> Result<Node> {
        self.tally.count(self.above.len(), if metadata.is_file() { metadata.len() as usize } else { 0 })?;
        if metadata.is_file() {
            let file = Arc::new(Deferred::new(self.reader.clone(), real, metadata));
            self.urgent.extend(is_urgent.then(|| file.clone()));
            Ok(Node::File(File::deferred(file)))
        } else if !metadata.is_dir() {
            Ok(fault(NOT_A_FILE))
        } else if self.above.contains(&real) {
            Ok(fault("it is a link to a directory that holds it"))
        } else if self.names_left == 0 {
            Ok(Node::Unsurveyed)
        } else {
            self.visit_directory(real, is_urgent)
        }
    }

    fn visit_directory(&mut self, real: PathBuf, is_urgent: bool) -> Result<Node> {
        let listed = match self.roots.list(&real) {
            Ok(listed) => listed,
            Err(error) => return Ok(fault(error)),
        };
        let has_room = listed.len() <= self.names_left || self.above.is_empty();
        self.names_left = self.names_left.saturating_sub(listed.len() + NAMES_PER_LISTING);
        if !has_room {
            return Ok(Node::Unsurveyed);
        }
        // Inspecting them all first closes the directory before the walk goes deeper.
        let inspect = |(name, entry): (String, _)| {
            let child = real.join(&name);
            (self.roots.inspect_listed(&child, &entry), child, name)
        };
        let children: Vec<_> = listed.into_iter().map(inspect).collect();
        self.above.push(real.clone());
        let mut entries = Vec::new();
        for (inspected, child, name) in children {
            let is_link = inspected.as_ref().is_ok_and(Metadata::is_symlink);
            let found =
                if is_link { self.roots.follow(&child) } else { inspected.map(|metadata| (child, metadata)) };
            let node = match found {
                Ok((real, metadata)) => self.visit(real, &metadata, is_urgent || is_link)?,
                // The kubelet removes the link of a deleted key only after the swap.
                Err(error) if is_missing(&error) && real.join("..data").is_symlink() => continue,
                Err(error) if is_missing(&error) => fault("it is a link to nothing"),
                Err(error) => fault(error),
            };
            entries.push((name, node));
        }
        self.above.pop();
        Ok(Node::Directory(Tree::new(entries)))
    }
}

fn fault(reason: impl ToString) -> Node {
    Node::Unreadable(reason.to_string().into())
}

pub(super) fn unreadable(source: &str, error: &io::Error) -> Error {
    if is_missing(error) {
        Error::not_found(format!("cannot find {source}: no such file or directory"))
    } else {
        Error::refused(format!("cannot read {source}: {error}"))
    }
}
