//! A local directory as it was at one moment.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::deferred::{Deferred, Reader};
use super::roots::Roots;
use super::survey::{Extent, Survey, unreadable};
use crate::allowance::Allowance;
use crate::archive::Format;
use crate::error::{Error, Result};
use crate::package::MANIFEST;
use crate::store::Loaded;
use crate::{Node, Tree, path};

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

/// Loads a directory, an archive or a lone file. None means that it is still at version `known`.
pub(crate) fn load(
    roots: &Arc<Roots>,
    source: &str,
    extent: Extent,
    known: Option<&str>,
    allowance: &Allowance,
) -> Result<Option<Loaded>> {
    roots.check(source)?;
    let reader = Reader::new(roots.clone());
    let take_survey = || Survey::take(&roots.open(), &reader, source, extent, allowance.limits());
    let mut survey = take_survey()?;
    if Some(survey.version().as_str()) == known {
        return Ok(None);
    }
    // A ConfigMap is swapped as a whole, so a mix of its old and new files must never be served.
    for _ in 0..ATTEMPTS {
        allowance.hold(survey.urgent.iter().map(|file| file.size()).sum())?;
        // A file that cannot be read is a fault only for the program that needs it.
        Deferred::read_all(&survey.urgent, &roots.open());
        let after = take_survey()?;
        let version = after.version();
        if version == survey.version() {
            let (mount, tree) = unpack(source, survey.node, allowance)?;
            reader.doubted.store(false, Relaxed);
            let doubted = reader.doubted.clone();
            return Ok(Some(Loaded { mount: mount.to_owned(), tree, version, settled: false, doubted }));
        }
        survey = after;
    }
    Err(Error::unavailable(format!("{source} keeps changing while it is read")))
}

/// Gives the tree, and the directory at which programs see it.
fn unpack<'a>(source: &'a str, node: Node, allowance: &Allowance) -> Result<(&'a str, Tree)> {
    match (node, Format::of_file(source)) {
        (Node::Directory(tree), _) => Ok((source, tree)),
        (Node::File(file), Some(format)) => {
            let packed = file.read_blocking().map_err(|error| error.about(source))?;
            Ok((source, format.unpack(packed.bytes(), allowance)?))
        }
        (file @ Node::File(_), None) => {
            Ok((path::parent(source).unwrap_or("/"), Tree::new([(path::name(source).to_owned(), file)])))
        }
        (Node::Unsurveyed, _) => unreachable!("a survey lists the directory that it starts from"),
        (Node::Unreadable(reason), _) => Err(Error::refused(&*reason).about(source)),
    }
}
