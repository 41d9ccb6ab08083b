//! A compiled unit, and where its source lies.

use std::sync::Arc;

use bytes::Bytes;

/// The name of the unit that the entry files make up.
pub const MAIN: &str = "__main__";

pub struct Unit {
    pub name: Arc<str>,
    pub files: Vec<SourceFile>,
    pub artifact: Bytes,
}

/// Both paths are absolute, in the program's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: Box<str>,
    /// Where the file's absolute imports start.
    pub root: Arc<str>,
}
