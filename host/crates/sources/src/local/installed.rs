//! The packages in `KCL_PKG_PATH`.

use std::collections::BTreeMap;
use std::fs;

use fkw_program::{MANIFEST, path};

/// The roots of the packages in `directory` that an import can name. The rest of it is never served, since
/// the package manager keeps its logins there.
pub fn installed_packages(directory: &str) -> BTreeMap<String, String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let names = entries.filter(|entry| entry.path().join(MANIFEST).is_file()).map(|entry| entry.file_name());
    let names = names.filter_map(|name| name.into_string().ok()).filter(|name| !name.contains(['.', '-']));
    names.map(|name| (name.clone(), path::join(directory, &name))).collect()
}
