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
        let (mut size, mut node_count) = (size_of::<Directory>(), entries.len());
        for (name, node) in &entries {
            let (kind, digest, bytes) = match node {
                Node::File(file) => (0, file.digest(), file.size()),
                Node::Directory(tree) => (1, tree.digest(), tree.size()),
                Node::Unreadable(reason) => (2, Digest::of(reason.as_bytes()), reason.len()),
            };
            hasher.field(name).number(kind).digest(digest);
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

    /// The bytes of memory that it holds, were none of its files shared.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// At any depth.
    pub fn node_count(&self) -> usize {
        self.0.node_count
    }

    /// In byte order.
    pub fn names(&self) -> &Arc<[String]> {
        &self.0.names
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.0.names.iter().map(String::as_str).zip(&self.0.nodes)
    }

    /// Visits every file, at any depth.
    pub fn for_each_file(&self, visit: &mut impl FnMut(&File)) {
        for node in &self.0.nodes {
            match node {
                Node::File(file) => visit(file),
                Node::Directory(tree) => tree.for_each_file(visit),
                Node::Unreadable(_) => {}
            }
        }
    }

    /// A copy that has, in each file's place, the file of the same digest that `shared` returns.
    pub fn sharing(&self, shared: &mut impl FnMut(&File) -> File) -> Self {
        let nodes = self.0.nodes.iter().map(|node| match node {
            Node::File(file) => Node::File(shared(file)),
            Node::Directory(tree) => Node::Directory(tree.sharing(shared)),
            Node::Unreadable(_) => node.clone(),
        });
        Self(Arc::new(Directory { names: self.0.names.clone(), nodes: nodes.collect(), ..*self.0 }))
    }

    /// Whether a clone of it exists.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Looks up a relative path. The empty path is the tree itself.
    pub fn find(&self, relative: &str) -> Option<Node> {
        let mut tree = self;
        let mut segments = path::segments(relative);
        while let Some(segment) = segments.next() {
            let index = tree.0.names.binary_search_by(|name| name.as_str().cmp(segment)).ok()?;
            match &tree.0.nodes[index] {
                Node::Directory(directory) => tree = directory,
                opaque @ Node::Unreadable(_) => return Some(opaque.clone()),
                file => return segments.next().is_none().then(|| file.clone()),
            }
        }
        Some(Node::Directory(tree.clone()))
    }
}
