//! All that one program can see: trees, mounted at absolute paths.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use crate::{Digest, File, Hasher, Node, Tree, path};

/// The file that makes a directory the root of a package.
pub const MANIFEST: &str = "kcl.mod";

/// What lies at a path.
#[derive(Clone, Debug)]
pub enum Entry {
    File(File),
    /// The names in it, in byte order.
    Directory(Arc<[String]>),
    /// Inside the source or one of its dependencies, but not there.
    Missing,
    /// Outside all of them. Whether the machine has such a file makes no difference.
    Outside,
    /// It is there, but could not be read, for this reason.
    Unreadable(Arc<str>),
}

/// Files that are read when they are first looked up, as a command reads its working directory.
pub trait LiveMount: Debug + Send + Sync {
    /// A path must keep its first answer.
    fn find(&self, absolute: &str) -> Entry;

    /// Stands in for a digest of the contents, so no other mount may have the same one.
    fn identity(&self) -> Digest;
}

#[derive(Clone, Debug)]
enum Mount {
    Tree(Tree),
    Live(Arc<dyn LiveMount>),
}

/// Looking up a path always returns the same result.
#[derive(Clone, Debug, Default)]
pub struct Files {
    mounts: BTreeMap<String, Mount>,
}

impl Files {
    /// Where mounts overlap, the deeper one answers.
    pub fn mount(&mut self, directory: &str, tree: Tree) {
        self.mounts.insert(directory.to_owned(), Mount::Tree(tree));
    }

    pub fn mount_live(&mut self, directory: &str, live: Arc<dyn LiveMount>) {
        self.mounts.insert(directory.to_owned(), Mount::Live(live));
    }

    /// Looks up an absolute path that is free of `.` and `..`.
    ///
    /// In the server this looks only at memory. In a command, the first lookup of a path reads the disk.
    pub fn find(&self, absolute: &str) -> Entry {
        // A program chooses the path, so the cost must not grow with its number of segments.
        let mut mounts = self.mounts.iter().rev();
        match mounts.find_map(|(directory, mount)| Some((mount, path::beneath(directory, absolute)?))) {
            None => Entry::Outside,
            Some((Mount::Live(live), _)) => live.find(absolute),
            Some((Mount::Tree(tree), relative)) => match tree.find(relative) {
                Some(Node::File(file)) => Entry::File(file),
                Some(Node::Directory(tree)) => Entry::Directory(tree.names().clone()),
                Some(Node::Unreadable(reason)) => Entry::Unreadable(reason),
                None => Entry::Missing,
            },
        }
    }

    /// The nearest directory at or above `directory` that has a `kcl.mod`.
    pub fn package_root<'a>(&self, directory: &'a str) -> Option<&'a str> {
        path::ancestors(directory)
            .find(|root| matches!(self.find(&path::join(root, MANIFEST)), Entry::File(_)))
    }

    /// The tree that is mounted at exactly this directory.
    pub(crate) fn tree(&self, directory: &str) -> Option<&Tree> {
        if let Some(Mount::Tree(tree)) = self.mounts.get(directory) { Some(tree) } else { None }
    }

    pub(crate) fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("files");
        for (directory, mount) in &self.mounts {
            hasher.field(directory).digest(match mount {
                Mount::Tree(tree) => tree.digest(),
                Mount::Live(live) => live.identity(),
            });
        }
        hasher.finish()
    }
}
