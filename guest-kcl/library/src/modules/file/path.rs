//! Paths as text. There are no symbolic links, so `..` needs no look at the files.

/// The absolute path, free of `.` and `..`, of what a program wrote.
pub(super) fn resolve(base: &str, written: &str) -> String {
    let base = if written.starts_with('/') { "" } else { base };
    let mut names = Vec::new();
    for name in base.split('/').chain(written.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

pub(super) fn join(directory: &str, name: &str) -> String {
    format!("{}/{name}", directory.trim_end_matches('/'))
}

pub(super) fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) | None => "/",
        Some((parent, _)) => parent,
    }
}
