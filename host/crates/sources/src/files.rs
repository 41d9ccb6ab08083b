//! All that one program can see: trees, mounted at absolute paths.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{ErrorKind, Result};
use crate::local::Disk;
use crate::package::MANIFEST;
use crate::{Contents, Digest, File, Hasher, Node, Tree, path};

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

#[derive(Clone, Debug)]
enum Mount {
    Tree(Tree),
    Disk(Arc<Disk>),
}

/// A path gives the same answer every time that it is looked up.
#[derive(Clone, Debug, Default)]
pub struct Files {
    mounts: BTreeMap<String, Mount>,
    is_outdated: Arc<AtomicBool>,
}

impl Files {
    /// Where mounts overlap, the deeper one answers.
    pub fn mount(&mut self, directory: &str, tree: Tree) {
        self.mounts.insert(directory.to_owned(), Mount::Tree(tree));
    }

    pub(crate) fn mount_disk(&mut self, directory: &str, disk: Arc<Disk>) {
        self.mounts.insert(directory.to_owned(), Mount::Disk(disk));
    }

    /// Looks up an absolute path that is free of `.` and `..`.
    ///
    /// In the server this looks only at memory. In a command, the first lookup of a path reads the disk.
    pub fn find(&self, absolute: &str) -> Entry {
        // A program chooses the path, so the cost must not grow with its number of segments.
        let mut mounts = self.mounts.iter().rev();
        match mounts.find_map(|(directory, mount)| Some((mount, path::beneath(directory, absolute)?))) {
            None => Entry::Outside,
            Some((Mount::Disk(disk), _)) => disk.find(absolute),
            Some((Mount::Tree(tree), relative)) => match tree.find(relative) {
                Some(Node::File(file)) => Entry::File(file),
                Some(Node::Directory(tree)) => Entry::Directory(tree.names().clone()),
                Some(Node::Unreadable(reason)) => Entry::Unreadable(reason),
                Some(Node::Unsurveyed) => {
                    self.is_outdated.store(true, Relaxed);
                    Entry::Unreadable("it has not been surveyed".into())
                }
                None => Entry::Missing,
            },
        }
    }

    /// Any thread may wait for this: the disk is read on another.
    pub async fn read(&self, file: &File) -> Result<Contents> {
        let contents = file.read().await;
        if contents.as_ref().is_err_and(|error| error.kind() == ErrorKind::Outdated) {
            self.is_outdated.store(true, Relaxed);
        }
        contents
    }

    /// Whether something has been unreadable for the reason of [`ErrorKind::Outdated`].
    pub fn is_outdated(&self) -> bool {
        self.is_outdated.load(Relaxed)
    }

    /// The nearest directory at or above `directory` that has a `kcl.mod`.
    pub(crate) fn package_root<'a>(&self, directory: &'a str) -> Option<&'a str> {
        path::ancestors(directory)
            .find(|root| matches!(self.find(&path::join(root, MANIFEST)), Entry::File(_)))
    }

    pub(crate) fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("files");
        for (directory, mount) in &self.mounts {
            hasher.field(directory).digest(match mount {
                Mount::Tree(tree) => tree.digest(),
                Mount::Disk(disk) => disk.identity(),
            });
        }
        hasher.finish()
    }
}
