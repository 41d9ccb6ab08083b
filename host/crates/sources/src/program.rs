//! What the sandbox is given to run.

use std::collections::BTreeMap;

use crate::{Digest, File, Files, Hasher, Node, Tree};

/// Where an inline program lies.
const INLINE_ROOT: &str = "/inline";
const INLINE_FILE: &str = "prog.k";

/// Which files run, and where their imports are looked for. Every path is absolute, in `files`.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub files: Files,
    /// Where the main package's absolute imports start.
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
        let mut files = Files::default();
        files.mount(INLINE_ROOT, Tree::new([(INLINE_FILE.to_owned(), file)]));
        Self {
            files,
            root: INLINE_ROOT.to_owned(),
            entries: vec![format!("{INLINE_ROOT}/{INLINE_FILE}")],
            packages: BTreeMap::new(),
            working_directory: "/".to_owned(),
        }
    }
}

/// The switches of `kcl run`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switches {
    pub sort_keys: bool,
    pub show_hidden: bool,
    pub disable_none: bool,
    pub strict_range_check: bool,
    pub include_schema_type_path: bool,
}

/// The options of `kcl run`, as text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `-D name=text`: the text is strict JSON, or else a string.
    pub arguments: BTreeMap<String, String>,
    /// `-O`, in order.
    pub overrides: Vec<String>,
    /// `-S`, in order.
    pub selectors: Vec<String>,
    pub switches: Switches,
}

/// A source with its dependencies and options, resolved. It never changes.
#[derive(Debug)]
pub struct Program {
    layout: Layout,
    options: Options,
    link_digest: Digest,
}

impl Program {
    pub fn new(layout: Layout, options: Options) -> Self {
        let mut hasher = Hasher::new("program");
        hasher.digest(layout.files.digest()).field(&layout.root);
        hasher.list(&layout.entries).list(&options.overrides);
        for (name, root) in &layout.packages {
            hasher.field(name).field(root);
        }
        Self { link_digest: hasher.finish(), layout, options }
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

    /// Whether the source was the code itself.
    pub fn is_inline(&self) -> bool {
        self.layout.root == INLINE_ROOT
    }

    /// A path as its author would write it in a message: `prog.k`, not `/inline/prog.k`.
    pub fn display_path<'a>(&self, absolute: &'a str) -> &'a str {
        let base = if self.is_inline() { INLINE_ROOT } else { &self.layout.working_directory };
        crate::path::beneath(base, absolute).filter(|_| base != "/").unwrap_or(absolute)
    }
}
