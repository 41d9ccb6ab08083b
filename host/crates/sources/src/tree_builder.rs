//! Makes a tree from paths that come in any order, as an archive's do.

use std::collections::BTreeMap;

use fkw_program::{File, Node, Tree, path};

use crate::Limits;
use crate::allowance::Tally;
use crate::error::{Error, Result};

const MAX_PATH_BYTES: usize = 4096;

type Directory = BTreeMap<String, Draft>;

enum Draft {
    File(File),
    Directory(Directory),
}

pub(crate) struct TreeBuilder {
    root: Directory,
    tally: Tally,
}

impl TreeBuilder {
    pub fn new(limits: Limits) -> Self {
        Self { root: Directory::new(), tally: Tally::new(limits) }
    }

    /// Adds a file, or without one a directory. A later file replaces an earlier one.
    pub fn add(&mut self, relative: &str, file: Option<File>) -> Result<()> {
        let mut segments: Vec<_> = path::segments(relative).collect();
        if relative.starts_with('/') || segments.contains(&"..") {
            return Err(Error::invalid("a path leads out of the archive").quoting(relative));
        }
        if relative.len() > MAX_PATH_BYTES {
            return Err(Error::limit(format!("a path in it is longer than {MAX_PATH_BYTES} bytes")));
        }
        let clash =
            || Error::invalid("a path needs one name to be both a file and a directory").quoting(relative);
        let depth = segments.len();
        self.tally.count(depth, file.as_ref().map_or(0, File::len))?;

        let file = file.map(|file| segments.pop().zip(Some(file)).ok_or_else(clash)).transpose()?;
        let mut directory = &mut self.root;
        for (index, segment) in segments.into_iter().enumerate() {
            if index + 1 < depth && !directory.contains_key(segment) {
                self.tally.count(depth, 0)?;
            }
            match directory.entry(segment.to_owned()).or_insert(Draft::Directory(Directory::new())) {
                Draft::Directory(inner) => directory = inner,
                Draft::File(_) => return Err(clash()),
            }
        }
        match file.and_then(|(name, file)| directory.insert(name.to_owned(), Draft::File(file))) {
            Some(Draft::Directory(_)) => Err(clash()),
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Tree {
        freeze(self.root)
    }
}

fn freeze(directory: Directory) -> Tree {
    Tree::new(directory.into_iter().map(|(name, draft)| match draft {
        Draft::File(file) => (name, Node::File(file)),
        Draft::Directory(inner) => (name, Node::Directory(freeze(inner))),
    }))
}
