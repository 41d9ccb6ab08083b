//! A local directory as it was at one moment.

use std::path::Path;

use fkw_fetch::{Error, Format, Loaded, Meter, Result};
use fkw_program::{MANIFEST, Node, Tree, path};

use super::roots::Roots;
use super::walk::{self, unreadable};

/// How often to start again when the files change while they are read.
const ATTEMPTS: usize = 5;

/// What to load for a program at `source`: the nearest directory with a `kcl.mod` that the roots
/// allow, or else its own. A file that is a root by itself is loaded alone.
pub(crate) fn package_directory(roots: &Roots, source: &str) -> Result<String> {
    roots.check(source)?;
    let open = roots.open();
    let (_, metadata) = open.follow(Path::new(source)).map_err(|error| unreadable(source, &error))?;
    let own =
        path::parent(source).filter(|parent| !metadata.is_dir() && roots.cover(parent)).unwrap_or(source);
    let has_manifest = |root: &&str| open.follow(&Path::new(root).join(MANIFEST)).is_ok();
    Ok(path::ancestors(own).take_while(|root| roots.cover(root)).find(has_manifest).unwrap_or(own).to_owned())
}

/// Loads a directory, an archive or a lone file. Returns `None` if it is still at version `known`.
pub(crate) fn load(
    roots: &Roots,
    source: &str,
    known: Option<&str>,
    meter: &Meter<'_>,
) -> Result<Option<Loaded>> {
    roots.check(source)?;
    let version = || walk::version(&roots.open(), source, meter).map(|version| version.to_string());
    if known.is_some() && known == Some(&version()?) {
        return Ok(None);
    }
    // A ConfigMap is swapped as a whole, so a mix of its old and new files must never be served.
    for _ in 0..ATTEMPTS {
        let (node, listed) = walk::read(&roots.open(), source, meter)?;
        let version = version()?;
        if version == listed.to_string() {
            let (mount, tree) = unpack(source, node, meter)?;
            return Ok(Some(Loaded { mount: mount.to_owned(), tree, version, is_immutable: false }));
        }
    }
    Err(Error::unavailable(format!("{source} keeps changing while it is read")))
}

/// Returns the tree, and the directory at which programs see it.
fn unpack<'a>(source: &'a str, node: Node, meter: &Meter<'_>) -> Result<(&'a str, Tree)> {
    match (node, Format::of_file(source)) {
        (Node::Directory(tree), _) => Ok((source, tree)),
        (Node::File(file), Some(format)) => {
            meter.reserve(file.len())?;
            Ok((source, format.unpack(&file.bytes(), meter)?))
        }
        (file @ Node::File(_), None) => {
            Ok((path::parent(source).unwrap_or("/"), Tree::new([(path::name(source).to_owned(), file)])))
        }
        (Node::Unreadable(reason), _) => Err(Error::refused(&*reason).about(source)),
    }
}
