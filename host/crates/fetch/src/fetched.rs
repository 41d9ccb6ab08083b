//! What a fetch returns, whatever its protocol.

use fkw_program::Tree;
use serde::{Deserialize, Serialize};

use crate::git::Submodule;

pub(crate) struct Fetched {
    /// It starts with a manifest's digest, a commit, or a download's digest.
    pub version: String,
    /// Whether a login was sent for it.
    pub is_private: bool,
    pub tree: Tree,
    pub metadata: Metadata,
}

/// What an origin says about a tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Metadata {
    /// The directory that was asked for. It is the top unless the tree also holds that package's neighbours.
    pub root: String,
    pub submodules: Vec<Submodule>,
}

impl Metadata {
    /// The bytes of memory that it holds.
    pub fn size(&self) -> usize {
        self.root.len() + self.submodules.iter().map(Submodule::size).sum::<usize>()
    }
}
