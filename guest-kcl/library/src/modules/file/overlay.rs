//! What a program has written, laid over the host's immutable files. It ends with the instance.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use kcl_value::Input;

use super::path::{join, parent};
use crate::{FileEntry, Host};

/// As on Linux. It also bounds how deep directories nest.
const MAX_PATH_BYTES: usize = 4096;
/// What a directory measures on the usual file systems.
const DIRECTORY_SIZE: i64 = 4096;

/// By absolute path. None hides what the host has there.
#[derive(Default)]
pub(crate) struct Overlay(RefCell<BTreeMap<String, Option<Node>>>);

#[derive(Clone)]
pub(super) enum Node {
    Directory,
    Stored(Input),
    Written(Rc<Vec<u8>>),
}

impl Node {
    pub fn size(&self) -> i64 {
        match self {
            Node::Directory => DIRECTORY_SIZE,
            Node::Stored(input) => input.length.into(),
            Node::Written(bytes) => bytes.len() as i64,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Problem {
    Outside,
    Missing,
    TooLong,
    IsDirectory,
    NotDirectory,
    NotEmpty,
    IntoItself,
    NotText,
}

impl Problem {
    pub fn reason(self) -> &'static str {
        match self {
            Problem::Outside => "it is outside the program's source and its dependencies",
            Problem::Missing => "no such file or directory",
            Problem::TooLong => "the path is too long",
            Problem::IsDirectory => "it is a directory",
            Problem::NotDirectory => "a file is in the place of a directory",
            Problem::NotEmpty => "the directory is not empty",
            Problem::IntoItself => "a directory cannot go inside itself",
            Problem::NotText => "it is not UTF-8 text",
        }
    }
}

pub(super) type Outcome<T> = Result<T, Problem>;

/// The host's files with the overlay on top. Paths are absolute, and free of `.` and `..`.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub host: &'a dyn Host,
    pub overlay: &'a Overlay,
}

impl Tree<'_> {
    pub fn find(self, path: &str) -> Outcome<Node> {
        if path.len() > MAX_PATH_BYTES {
            return Err(Problem::TooLong);
        }
        if let Some(changed) = self.overlay.0.borrow().get(path) {
            return changed.clone().ok_or(Problem::Missing);
        }
        match self.host.find_file(path) {
            FileEntry::File(input) => Ok(Node::Stored(input)),
            FileEntry::Directory => Ok(Node::Directory),
            FileEntry::Missing => Err(Problem::Missing),
            FileEntry::Outside => Err(Problem::Outside),
        }
    }

    pub fn is_directory(self, path: &str) -> bool {
        matches!(self.find(path), Ok(Node::Directory))
    }

    pub fn contents(self, node: Node) -> Outcome<Rc<Vec<u8>>> {
        match node {
            Node::Directory => Err(Problem::IsDirectory),
            Node::Stored(input) => Ok(Rc::new(self.host.read(input.index, 0, input.length))),
            Node::Written(bytes) => Ok(bytes),
        }
    }

    /// The names in a directory. Anything else has none.
    pub fn list(self, path: &str) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        if matches!(self.host.find_file(path), FileEntry::Directory) {
            names.extend(self.host.list_directory(path));
        }
        let (overlay, prefix) = (self.overlay.0.borrow(), join(path, ""));
        let beneath = overlay
            .range(prefix.clone()..)
            .map_while(|(path, node)| Some((path.strip_prefix(&prefix)?, node)));
        for (name, node) in beneath.filter(|(name, _)| !name.contains('/')) {
            if node.is_some() {
                names.insert(name.to_owned());
            } else {
                names.remove(name);
            }
        }
        names
    }

    pub fn write(self, path: &str, contents: &[u8]) -> Outcome<()> {
        self.put_file(path, Node::Written(Rc::default()))?;
        self.append(path, contents)
    }

    pub fn append(self, path: &str, more: &[u8]) -> Outcome<()> {
        let mut bytes = self.replaceable_file(path)?.map_or(Ok(Rc::default()), |node| self.contents(node))?;
        // With the overlay's own handle gone, the bytes grow in place.
        self.set(path, None);
        Rc::make_mut(&mut bytes).extend_from_slice(more);
        self.set(path, Some(Node::Written(bytes)));
        Ok(())
    }

    pub fn make_directories(self, path: &str) -> Outcome<()> {
        let (mut missing, mut ancestor) = (Vec::new(), path);
        loop {
            match self.find(ancestor) {
                Ok(Node::Directory) => break,
                Ok(_) => return Err(Problem::NotDirectory),
                Err(Problem::Missing) if ancestor != "/" => missing.push(ancestor),
                Err(problem) => return Err(problem),
            }
            ancestor = parent(ancestor);
        }
        missing.into_iter().for_each(|directory| self.set(directory, Some(Node::Directory)));
        Ok(())
    }

    /// Only a file, as in the official evaluator.
    pub fn delete(self, path: &str) -> Outcome<()> {
        self.replaceable_file(path)?.ok_or(Problem::Missing)?;
        self.set(path, None);
        Ok(())
    }

    pub fn copy(self, source: &str, target: &str) -> Outcome<()> {
        if target.starts_with(&join(source, "")) {
            return Err(Problem::IntoItself);
        }
        for path in self.walk(source) {
            let copy = [target, &path[source.len()..]].concat();
            match self.find(&path)? {
                Node::Directory => self.make_directories(&copy)?,
                file => self.put_file(&copy, file)?,
            }
        }
        Ok(())
    }

    pub fn rename(self, source: &str, target: &str) -> Outcome<()> {
        if source == target {
            return Ok(());
        }
        if self.is_directory(source) && !self.list(target).is_empty() {
            return Err(Problem::NotEmpty);
        }
        self.copy(source, target)?;
        self.walk(source).iter().for_each(|path| self.set(path, None));
        Ok(())
    }

    /// The path and all that lies beneath it, each directory before its contents.
    pub fn walk(self, root: &str) -> Vec<String> {
        let (mut found, mut pending) = (Vec::new(), vec![root.to_owned()]);
        while let Some(path) = pending.pop() {
            pending.extend(self.list(&path).iter().rev().map(|name| join(&path, name)));
            found.push(path);
        }
        found
    }

    /// The file at a path where one may be put, if there is one already.
    fn replaceable_file(self, path: &str) -> Outcome<Option<Node>> {
        match self.find(path) {
            Ok(Node::Directory) => Err(Problem::IsDirectory),
            Ok(file) => Ok(Some(file)),
            Err(Problem::Missing) if self.is_directory(parent(path)) => Ok(None),
            Err(problem) => Err(problem),
        }
    }

    fn put_file(self, path: &str, file: Node) -> Outcome<()> {
        self.replaceable_file(path)?;
        self.set(path, Some(file));
        Ok(())
    }

    fn set(self, path: &str, node: Option<Node>) {
        self.overlay.0.borrow_mut().insert(path.to_owned(), node);
    }
}
