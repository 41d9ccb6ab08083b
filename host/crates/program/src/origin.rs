//! Where a program's files came from.

/// The source, or one dependency.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Holds no login.
    pub name: String,
    /// `sha256:` for an OCI manifest or a download, a git commit, or else `blake3:` for the files themselves.
    pub digest: String,
}

impl Origin {
    pub fn of_files(name: &str, digest: crate::Digest) -> Self {
        Self { name: name.to_owned(), digest: format!("blake3:{digest}") }
    }
}
