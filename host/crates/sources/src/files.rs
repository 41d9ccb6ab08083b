//! All that one program can see: trees, mounted at absolute paths.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Digest, File, Hasher, Node, Tree, path};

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

/// A path gives the same answer every time that it is looked up.
#[derive(Clone, Debug, Default)]
pub struct Files {
    mounts: BTreeMap<String, Tree>,
}

impl Files {
    /// Where mounts overlap, the deeper one answers.
    pub fn mount(&mut self, directory: &str, tree: Tree) {
        self.mounts.insert(directory.to_owned(), tree);
    }

    /// Looks up an absolute path that is free of `.` and `..`.
    pub fn find(&self, absolute: &str) -> Entry {
        let mounted = path::ancestors(absolute).find_map(|directory| {
            Some(self.mounts.get(directory)?.find(path::beneath(directory, absolute)?))
        });
        match mounted {
            Some(Some(Node::File(file))) => Entry::File(file),
            Some(Some(Node::Directory(tree))) => Entry::Directory(tree.names().clone()),
            Some(None) => Entry::Missing,
            None => Entry::Outside,
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("files");
        for (directory, tree) in &self.mounts {
            hasher.field(directory).digest(tree.digest());
        }
        hasher.finish()
    }
}
