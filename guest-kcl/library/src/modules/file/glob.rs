//! Finds the paths that match a pattern. What lies outside the program's files matches nothing.

use glob::Pattern;
use kcl_diagnostic::{Diagnostic, Result};

use super::overlay::Tree;
use super::path::{join, resolve};

/// Absolute paths in the order of a walk by name. A `.` in the pattern stays in them.
pub(super) fn expand(tree: Tree<'_>, base: &str, pattern: &str) -> Result<Vec<String>> {
    let actual = |path: &str| resolve("/", path);
    let mut paths = vec![if pattern.starts_with('/') { "/" } else { base }.to_owned()];
    let mut parts = pattern.split('/').filter(|part| !part.is_empty()).peekable();
    while let Some(part) = parts.next() {
        let matcher = Pattern::new(part).map_err(|error| {
            Diagnostic::evaluation(format!("invalid glob pattern '{pattern}': {}", error.msg))
        })?;
        let mut next = Vec::new();
        for path in &paths {
            let directory = actual(path);
            if part == "**" {
                // At the end of a pattern it stands for at least one directory.
                let beneath = tree.walk(&directory).into_iter().skip(usize::from(parts.peek().is_none()));
                let directories = beneath.filter(|found| tree.is_directory(found));
                next.extend(directories.map(|found| [path, &found[directory.len()..]].concat()));
            } else if part.contains(['*', '?', '[']) {
                next.extend(
                    tree.list(&directory)
                        .iter()
                        .filter(|name| matcher.matches(name))
                        .map(|name| join(path, name)),
                );
            } else {
                next.push(join(path, part));
            }
        }
        next.sort_unstable_by(|left, right| left.split('/').cmp(right.split('/')));
        next.dedup();
        paths = next;
    }
    let wants_directories = pattern.ends_with('/');
    paths.retain(|path| {
        if wants_directories { tree.is_directory(&actual(path)) } else { tree.find(&actual(path)).is_ok() }
    });
    Ok(paths)
}
