//! How long a copy of local files is trusted.

use std::time::Duration;

use fkw_program::Tree;

const FILES_PER_SECOND: usize = 100;
const MAX_SECONDS: usize = 30;

/// A check looks at every file, so it would cost more than all calls if large packages had it as often.
pub(crate) fn max_age(tree: &Tree) -> Duration {
    Duration::from_secs(tree.node_count().div_ceil(FILES_PER_SECOND).clamp(1, MAX_SECONDS) as u64)
}

#[test]
fn a_larger_package_is_trusted_for_longer() {
    use fkw_program::{File, Node};

    let seconds = |files: usize| {
        let inner = Tree::new((1..files).map(|n| (n.to_string(), Node::File(File::new("")))));
        max_age(&Tree::new([("inner".to_owned(), Node::Directory(inner))])).as_secs()
    };
    assert_eq!([1, 100, 101, 5000].map(seconds), [1, 1, 2, 30]);
}
