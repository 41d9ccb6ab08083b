//! Finds the directories of a repository that a package's path dependencies lead to.

use fkw_program::path;

use super::objects::Objects;
use crate::error::{Error, Result};
use crate::text::{TOML_GROWTH, decode_text};
use crate::work::Work;

const MAX_PACKAGES: usize = 256;
const MAX_PATH_BYTES: usize = 4096;

/// `root`, and the other directories that its packages depend on by path, directly or not.
/// Every package beneath these counts, since a `package` key may select any of them.
pub(super) async fn reachable(objects: &mut Objects<'_>, root: &str, work: &Work) -> Result<Vec<String>> {
    let (mut roots, mut visited) = (vec![root.to_owned()], 0);
    while visited < roots.len() {
        let level = roots[visited..].to_vec();
        visited = roots.len();
        let (manifests, _reservation) = objects.read(move |checkout| checkout.manifests(&level)).await?;
        for (root, file) in manifests {
            let Some(file) = file else { continue };
            let (length, parse) = (file.len(), move || Ok(declared_paths(&file.bytes()).unwrap_or_default()));
            let (paths, _reservation) = work.parse(length, length * TOML_GROWTH, parse).await?;
            for found in paths.iter().filter_map(|relative| inside(&root, relative)) {
                if !roots.iter().any(|root| root.is_empty() || path::beneath(root, &found).is_some()) {
                    roots.push(found);
                }
                if roots.len() > MAX_PACKAGES {
                    return Err(Error::limit(format!("it has more than {MAX_PACKAGES} path dependencies")));
                }
            }
        }
    }
    Ok(roots)
}

/// A faulty manifest is reported by whoever uses the package.
fn declared_paths(manifest: &[u8]) -> Option<Vec<String>> {
    let manifest: toml::Table = decode_text(manifest).ok()?.parse().ok()?;
    let declarations = manifest.get("dependencies")?.as_table()?.values();
    Some(declarations.filter_map(|fields| Some(fields.get("path")?.as_str()?.to_owned())).collect())
}

/// None if the path leaves the repository.
fn inside(root: &str, relative: &str) -> Option<String> {
    // No directory has this name, so a path that leaves cannot come back.
    const TOP: &str = "/\0";
    let joined = path::join(&format!("{TOP}/{root}"), relative);
    path::beneath(TOP, &joined).filter(|path| path.len() <= MAX_PATH_BYTES).map(str::to_owned)
}
