//! Files as values: an immutable directory, named by what it holds.

use std::sync::Arc;

use crate::{Digest, File, Hasher, path};

/// What an entry costs in memory besides its name and contents.
const ENTRY_OVERHEAD: usize = 128;

/// There are no links, modes or times.
#[derive(Clone, Debug)]
pub enum Node {
    File(File),
    Directory(Tree),
    /// Something that cannot be a file here, such as a link that leads out, and why. It keeps its
    /// place so that a program which needs it fails, where leaving it out could change the result.
    Unreadable(Arc<str>),
    /// A local directory that has not been listed. A program that needs it has to be resolved again.
    Unsurveyed,
}

impl Node {
    /// Nodes of one kind that have the same one hold the same.
    pub(crate) fn identity(&self) -> Digest {
        match self {
            Self::File(file) => file.identity(),
            Self::Directory(tree) => tree.digest(),
            Self::Unreadable(reason) => Digest::of(reason.as_bytes()),
            Self::Unsurveyed => Digest::of(&[]),
        }
    }
}

/// A directory and all that lies beneath it. Cloning it copies a pointer.
#[derive(Clone, Debug)]
pub struct Tree(Arc<Directory>);

#[derive(Debug)]
struct Directory {
    /// Sorted, and parallel to `nodes`.
    names: Arc<[String]>,
    nodes: Vec<Node>,
    digest: Digest,
    size: usize,
    node_count: usize,
}

impl Tree {
    /// Of two entries with the same name, the later one stays.
    pub fn new(entries: impl IntoIterator<Item = (String, Node)>) -> Self {
        let entries: std::collections::BTreeMap<_, _> = entries.into_iter().collect();
        let mut hasher = Hasher::new("tree");
        let (mut size, mut node_count) = (0, entries.len());
        for (name, node) in &entries {
            let (kind, bytes) = match node {
                Node::File(file) => (0, file.size()),
                Node::Directory(tree) => (1, tree.size()),
                Node::Unreadable(reason) => (2, reason.len()),
                Node::Unsurveyed => (3, 0),
            };
            hasher.field(name).number(kind).digest(node.identity());
            size += ENTRY_OVERHEAD + name.len() + bytes;
            if let Node::Directory(tree) = node {
                node_count += tree.node_count();
            }
        }
        let (names, nodes): (Vec<_>, _) = entries.into_iter().unzip();
        Self(Arc::new(Directory { names: names.into(), nodes, digest: hasher.finish(), size, node_count }))
    }

    /// Covers every name and every file's contents.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    /// The bytes of memory that it holds once every file has been read.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// At any depth.
    pub(crate) fn node_count(&self) -> usize {
        self.0.node_count
    }

    /// In byte order.
    pub fn names(&self) -> &Arc<[String]> {
        &self.0.names
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0.names.iter().map(String::as_str).zip(&self.0.nodes)
    }

    /// Looks up a relative path. The empty path is the tree itself.
    pub fn find(&self, relative: &str) -> Option<Node> {
        let mut tree = self;
        let mut segments = path::segments(relative);
        while let Some(segment) = segments.next() {
            let index = tree.0.names.binary_search_by(|name| name.as_str().cmp(segment)).ok()?;
            match &tree.0.nodes[index] {
                Node::Directory(directory) => tree = directory,
                opaque @ (Node::Unreadable(_) | Node::Unsurveyed) => return Some(opaque.clone()),
                file => return segments.next().is_none().then(|| file.clone()),
            }
        }
        Some(Node::Directory(tree.clone()))
    }
}
