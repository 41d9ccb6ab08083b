//! What the sandbox is given to run.

use std::collections::BTreeMap;

use crate::{Digest, File, Files, Hasher, Node, Options, Origin, Tree, path};

/// Where an inline program lies.
const INLINE_ROOT: &str = "/inline";
const INLINE_FILE: &str = "prog.k";

/// Which files run, and where their imports are looked for. Every path is absolute, in `files`.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub files: Files,
    /// The root of the main package, which is that of its first entry file.
    pub root: String,
    /// In the order in which they run. Each is a file: directories and patterns have been expanded.
    pub entries: Vec<String>,
    /// The roots of the external packages, by the name that imports them.
    pub packages: BTreeMap<String, String>,
    /// What `file.workdir` answers.
    pub working_directory: String,
}

impl Layout {
    /// One file, `prog.k`, in a tree of its own.
    pub fn inline(code: &str) -> Self {
        let file = Node::File(File::new(code.to_owned()));
        let entries = vec![format!("{INLINE_ROOT}/{INLINE_FILE}")];
        Self { entries, ..Self::of_package(Tree::new([(INLINE_FILE.to_owned(), file)])) }
    }

    /// A package that came with the request, as an inline program does. Its entries are yet to be found.
    pub fn of_package(tree: Tree) -> Self {
        let mut files = Files::default();
        files.mount(INLINE_ROOT, tree);
        Self {
            files,
            root: INLINE_ROOT.to_owned(),
            entries: Vec::new(),
            packages: BTreeMap::new(),
            working_directory: "/".to_owned(),
        }
    }

    /// Where an entry file's absolute imports start: the nearest directory at or above it that has
    /// a `kcl.mod`, or else its own.
    pub fn root_of<'a>(&self, entry: &'a str) -> &'a str {
        let directory = path::parent(entry).unwrap_or("/");
        self.files.package_root(directory).unwrap_or(directory)
    }
}

/// A source with its dependencies and options, resolved. It never changes.
#[derive(Debug)]
pub struct Program {
    layout: Layout,
    options: Options,
    link_digest: Digest,
    origins: Vec<Origin>,
}

impl Program {
    pub fn new(layout: Layout, options: Options) -> Self {
        let mut hasher = Hasher::new("program");
        hasher.digest(layout.files.digest()).field(&layout.root);
        hasher.list(&layout.entries).list(&options.overrides);
        for (name, root) in &layout.packages {
            hasher.field(name).field(root);
        }
        Self { link_digest: hasher.finish(), layout, options, origins: Vec::new() }
    }

    pub fn with_origins(self, origins: Vec<Origin>) -> Self {
        Self { origins, ..self }
    }

    /// The source, and then its dependencies.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Covers all that decides which units are compiled, and from what: the files, the root, the
    /// entries, the packages and the overrides. Programs with the same one link alike.
    pub fn link_digest(&self) -> Digest {
        self.link_digest
    }

    /// The bytes of memory that it holds, apart from trees that the cache of sources accounts for.
    pub fn size(&self) -> usize {
        let Self { layout, options, .. } = self;
        let pairs = layout.packages.iter().chain(&options.arguments).flat_map(|(name, text)| [name, text]);
        let texts = pairs.chain(&layout.entries).chain(&options.overrides).chain(&options.selectors);
        let texts = texts.chain(self.origins.iter().flat_map(|origin| [&origin.name, &origin.digest]));
        let code = layout.files.tree(INLINE_ROOT).map_or(0, Tree::size);
        code + texts.map(|text| 2 * size_of::<String>() + text.len()).sum::<usize>()
    }

    /// Whether the source was the code itself.
    pub fn is_inline(&self) -> bool {
        self.layout.root == INLINE_ROOT
    }

    /// A path as its author would write it in a message: `prog.k`, not `/inline/prog.k`.
    pub fn display_path<'a>(&self, absolute: &'a str) -> &'a str {
        let base = if self.is_inline() { INLINE_ROOT } else { &self.layout.working_directory };
        path::beneath(base, absolute).filter(|_| base != "/").unwrap_or(absolute)
    }
}
