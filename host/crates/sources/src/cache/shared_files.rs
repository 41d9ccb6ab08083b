//! Keeps one copy of each file that any tree in memory has, and counts its bytes once.

use std::collections::BTreeMap;

use fkw_program::{Digest, File, Tree};

/// The two sets of trees that are counted.
#[derive(Clone, Copy)]
pub(super) enum Set {
    Cached,
    /// The cached ones, and evicted ones that calls still hold.
    InMemory,
}

#[derive(Default)]
pub(super) struct SharedFiles {
    /// Each with how often the trees of each set have it.
    files: BTreeMap<Digest, (File, [usize; 2])>,
    bytes: [usize; 2],
}

impl SharedFiles {
    pub fn bytes(&self, set: Set) -> usize {
        self.bytes[set as usize]
    }

    /// Adds a tree to both sets, and returns it with the shared copies of its files.
    /// `overhead` is what its entry costs besides.
    pub fn add(&mut self, tree: &Tree, overhead: usize) -> Tree {
        let mut own = tree.size() + overhead;
        let tree = tree.sharing(&mut |file| {
            own -= file.size();
            let (shared, counts) = self.files.entry(file.digest()).or_insert_with(|| (file.clone(), [0; 2]));
            for (count, bytes) in counts.iter_mut().zip(&mut self.bytes) {
                *bytes += if *count == 0 { shared.size() } else { 0 };
                *count += 1;
            }
            shared.clone()
        });
        self.bytes = self.bytes.map(|bytes| bytes + own);
        tree
    }

    /// Takes a tree that `add` returned out of one set.
    pub fn remove(&mut self, tree: &Tree, overhead: usize, set: Set) {
        let mut freed = tree.size() + overhead;
        tree.for_each_file(&mut |file| {
            let Some((_, counts)) = self.files.get_mut(&file.digest()) else { return };
            counts[set as usize] -= 1;
            if counts[set as usize] > 0 {
                freed -= file.size();
            } else if *counts == [0; 2] {
                self.files.remove(&file.digest());
            }
        });
        self.bytes[set as usize] -= freed;
    }
}
