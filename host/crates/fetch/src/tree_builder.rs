//! Makes a tree from paths that come in any order, as an archive's do.

use std::collections::BTreeMap;
use std::io::{self, Read};

use fkw_program::{File, Node, Tree, path};

use crate::error::{Error, Result};
use crate::meter::{Counter, Meter};

const MAX_PATH_BYTES: usize = 4096;

type Directory = BTreeMap<String, Draft>;

enum Draft {
    File(File),
    Directory(Directory),
}

pub struct TreeBuilder<'a> {
    root: Directory,
    meter: &'a Meter<'a>,
    counter: Counter<'a>,
}

impl<'a> TreeBuilder<'a> {
    pub fn new(meter: &'a Meter<'a>) -> Self {
        Self { root: Directory::new(), meter, counter: Counter::new(meter) }
    }

    /// A later file replaces an earlier one.
    pub fn add_file(&mut self, relative: &str, contents: impl Read, length: u64) -> io::Result<()> {
        self.counter.count(path::segments(relative).count(), length as usize)?;
        Ok(self.add(relative, Some(self.meter.read_file(contents, length)?))?)
    }

    pub fn add_directory(&mut self, relative: &str) -> Result<()> {
        self.counter.count(path::segments(relative).count(), 0)?;
        self.add(relative, None)
    }

    fn add(&mut self, relative: &str, file: Option<File>) -> Result<()> {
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
        self.meter.reserve_entry(segments.last().unwrap_or(&""))?;

        let file = file.map(|file| segments.pop().zip(Some(file)).ok_or_else(clash)).transpose()?;
        let mut directory = &mut self.root;
        for (index, segment) in segments.into_iter().enumerate() {
            if index + 1 < depth && !directory.contains_key(segment) {
                self.counter.count(depth, 0)?;
                self.meter.reserve_entry(segment)?;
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
