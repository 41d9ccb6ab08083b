//! Turns directories of one commit into a tree.
//!
//! A server that filters leaves out the blobs. A checkout then lists those that it lacks, and is run
//! again once they have been fetched.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use fkw_program::{File, MANIFEST, Node, Tree, path};
use gix_hash::ObjectId;
use gix_object::tree::EntryKind;
use gix_object::{Kind, TreeRefIter};

use super::pack::{Object, Pack, damaged};
use super::submodule::{MAX_SUBMODULES, Submodule, url_of};
use crate::error::{Error, Result};
use crate::meter::{Counter, Meter};
use crate::subdirectory::descend;
use crate::text::MAX_TOML_BYTES;

const MAX_LINKS: usize = 16;
const MAX_LINK_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;
const MAX_GITMODULES_BYTES: usize = 256 << 10;
/// How many times its length a tree object takes once it is parsed.
const LISTING_GROWTH: usize = 8;

const NOT_FETCHED: &str =
    "it is a git submodule that has no HTTPS URL in .gitmodules, or is set not to update";

/// The trees from the top down to a directory, with their names, so that `..` in a link can be resolved.
type TreePath = Vec<(Rc<str>, ObjectId)>;
type Listing = Rc<HashMap<Rc<str>, (EntryKind, ObjectId)>>;
/// Directories by path, each with its `kcl.mod` if it has one.
type Manifests = BTreeMap<String, Option<File>>;

#[derive(Clone)]
enum Target {
    Directory(TreePath),
    File(ObjectId),
    /// With its path in the repository, and whether the path that was resolved goes on inside it.
    Submodule {
        path: String,
        commit: ObjectId,
        is_passed: bool,
    },
    Unreadable(&'static str),
}

pub(super) struct Checkout<'a> {
    packs: &'a [Arc<Pack>],
    top: ObjectId,
    meter: &'a Meter<'a>,
    /// A small pack can name the same tree a billion times over.
    counter: Counter<'a>,
    listings: HashMap<ObjectId, Listing>,
    files: HashMap<ObjectId, File>,
    /// The directories that are being walked, to notice a link back to one.
    above: Vec<TreePath>,
    /// The blobs that no pack holds. Unless it is empty, no result is complete.
    pub missing: BTreeSet<ObjectId>,
    pub submodules: Vec<Submodule>,
}

impl<'a> Checkout<'a> {
    pub fn new(packs: &'a [Arc<Pack>], top: ObjectId, meter: &'a Meter<'a>) -> Self {
        let (listings, files, above, missing, submodules) = Default::default();
        Self { packs, top, meter, counter: Counter::new(meter), listings, files, above, missing, submodules }
    }

    /// The path of the one directory that `pattern` matches, and whether it lies in a submodule.
    pub fn find_directory(&mut self, pattern: &str) -> Result<(String, bool)> {
        let meter = self.meter;
        let top = (String::new(), Target::Directory(self.top()));
        let (path, target) = descend(top, pattern, meter, |(path, target), segment| {
            let Target::Directory(at) = target else {
                return Ok(vec![(joined(path, segment.text), target.clone())]);
            };
            let mut matches = Vec::new();
            for name in self.listing(at)?.keys() {
                meter.checkpoint()?;
                if segment.matches(name)
                    && let inner @ (Target::Directory(_) | Target::Submodule { .. }) =
                        self.resolve(at.clone(), name, &mut 0)?
                {
                    self.counter.count(at.len(), 0)?;
                    meter
                        .reserve((at.len() + 1) * (size_of::<(Rc<str>, ObjectId)>() + 2 * MAX_NAME_BYTES))?;
                    matches.push((joined(path, name), inner));
                }
            }
            Ok(matches)
        })?;
        Ok((path, matches!(target, Target::Submodule { .. })))
    }

    /// Of every directory at or beneath one of `roots`, outside submodules.
    pub fn manifests(&mut self, roots: &[String]) -> Result<Manifests> {
        let mut found = Manifests::new();
        for root in roots {
            if let Target::Directory(at) = self.resolve(self.top(), root, &mut 0)? {
                self.add_manifests(&at, root, &mut found)?;
            }
        }
        Ok(found)
    }

    fn add_manifests(&mut self, at: &TreePath, path: &str, found: &mut Manifests) -> Result<()> {
        if self.above.contains(at) || found.contains_key(path) {
            return Ok(());
        }
        self.counter.count(path::segments(path).count(), 0)?;
        self.meter.reserve_entry(path)?;
        let manifest = match self.resolve(at.clone(), MANIFEST, &mut 0)? {
            Target::File(id) => self.small_blob(id, MAX_TOML_BYTES)?,
            _ => None,
        };
        found.insert(path.to_owned(), manifest);
        self.above.push(at.clone());
        for (name, (kind, _)) in self.listing(at)?.iter() {
            self.meter.checkpoint()?;
            if matches!(kind, EntryKind::Tree | EntryKind::Link)
                && let Target::Directory(inner) = self.resolve(at.clone(), name, &mut 0)?
            {
                self.add_manifests(&inner, &joined(path, name), found)?;
            }
        }
        self.above.pop();
        Ok(())
    }

    /// None if there is no such file, or it is longer than `max_length`.
    fn read_file(&mut self, path: &str, max_length: usize) -> Result<Option<File>> {
        let Target::File(id) = self.resolve(self.top(), path, &mut 0)? else { return Ok(None) };
        self.small_blob(id, max_length)
    }

    /// The whole repository, without what is neither in one of `directories` nor on the way to one.
    pub fn tree(&mut self, directories: &[String]) -> Result<Tree> {
        self.directory(&self.top(), "", directories)
    }

    fn top(&self) -> TreePath {
        vec![("".into(), self.top)]
    }

    fn directory(&mut self, at: &TreePath, path: &str, wanted: &[String]) -> Result<Tree> {
        let is_whole = !self.above.is_empty() || wanted.iter().any(|directory| directory == path);
        self.above.extend(is_whole.then(|| at.clone()));
        let mut entries = Vec::new();
        for name in self.listing(at)?.keys() {
            self.meter.checkpoint()?;
            let inner = joined(path, name);
            if is_whole || wanted.iter().any(|directory| path::beneath(&inner, directory).is_some()) {
                self.meter.reserve_entry(name)?;
                let target = self.resolve(at.clone(), name, &mut 0)?;
                entries.push((name.to_string(), self.node(target, inner, wanted)?));
            }
        }
        self.above.pop();
        Ok(Tree::new(entries))
    }

    fn node(&mut self, target: Target, path: String, wanted: &[String]) -> Result<Node> {
        let blob = if let Target::File(id) = target { self.blob(id)? } else { None };
        self.counter.count(path::segments(&path).count(), blob.map_or(0, |(_, object)| object.length))?;
        let reason = match target {
            Target::File(id) => match blob.filter(|_| self.missing.is_empty()) {
                Some((pack, object)) => return self.file(id, pack, object).map(Node::File),
                None => "it has not been fetched",
            },
            Target::Directory(at) if self.above.contains(&at) => "it is a link to a directory that holds it",
            Target::Directory(at) => return self.directory(&at, &path, wanted).map(Node::Directory),
            Target::Submodule { is_passed: true, .. } => "it is a link into a git submodule",
            Target::Submodule { path: real, commit, .. } => {
                self.add_submodule(path, &real, commit)?;
                NOT_FETCHED
            }
            Target::Unreadable(reason) => reason,
        };
        Ok(Node::Unreadable(reason.into()))
    }

    fn add_submodule(&mut self, path: String, real: &str, commit: ObjectId) -> Result<()> {
        let Some(file) = self.read_file(".gitmodules", MAX_GITMODULES_BYTES)? else { return Ok(()) };
        self.meter.reserve_scratch(4 * file.len())?;
        if let Some(url) = url_of(&String::from_utf8_lossy(&file.bytes()), real) {
            let submodule = Submodule { path, url: url.to_owned(), commit: commit.to_string() };
            self.meter.reserve(submodule.size())?;
            self.submodules.push(submodule);
        }
        if self.submodules.len() > MAX_SUBMODULES {
            return Err(Error::limit(format!("it has more than {MAX_SUBMODULES} git submodules")));
        }
        Ok(())
    }

    /// What a relative path names. Links are followed anywhere inside the repository.
    fn resolve(&mut self, start: TreePath, relative: &str, links: &mut usize) -> Result<Target> {
        const LEADS_OUT: Target = Target::Unreadable("it is a link to nothing in the repository");
        let mut target = Target::Directory(start);
        for segment in path::segments(relative) {
            let mut at = match target {
                Target::Directory(at) => at,
                Target::Submodule { path, commit, .. } => {
                    return Ok(Target::Submodule { path, commit, is_passed: true });
                }
                _ => return Ok(LEADS_OUT),
            };
            target = match self.listing(&at)?.get_key_value(segment) {
                None if segment == ".." && at.len() > 1 => {
                    at.pop();
                    Target::Directory(at)
                }
                None => return Ok(LEADS_OUT),
                Some((name, &(EntryKind::Tree, id))) => {
                    at.push((name.clone(), id));
                    Target::Directory(at)
                }
                Some((_, &(EntryKind::Blob | EntryKind::BlobExecutable, id))) => Target::File(id),
                Some((name, &(EntryKind::Commit, commit))) => {
                    let names: Vec<_> = at[1..].iter().map(|(name, _)| &**name).chain([&**name]).collect();
                    Target::Submodule { path: names.join("/"), commit, is_passed: false }
                }
                Some((_, &(EntryKind::Link, id))) => {
                    *links += 1;
                    let text = self.small_blob(id, MAX_LINK_BYTES)?.map(|file| file.bytes());
                    let Some(text) = text.filter(|text| *links <= MAX_LINKS && !text.starts_with(b"/"))
                    else {
                        return Ok(LEADS_OUT);
                    };
                    self.resolve(at, &String::from_utf8_lossy(&text), links)?
                }
            };
        }
        Ok(target)
    }

    fn listing(&mut self, at: &TreePath) -> Result<Listing> {
        let Some(&(_, id)) = at.last() else { return Ok(Listing::default()) };
        if let Some(listing) = self.listings.get(&id) {
            return Ok(listing.clone());
        }
        let (pack, object) =
            self.object(id, Kind::Tree)?.ok_or_else(|| damaged(format_args!("tree {id} is missing")))?;
        self.meter.reserve(object.length * LISTING_GROWTH)?;
        let mut entries = HashMap::new();
        for entry in TreeRefIter::from_bytes(&pack.read(object, self.meter)?, id.kind()) {
            self.meter.checkpoint()?;
            let entry = entry.map_err(damaged)?;
            let name = entry.filename.to_string();
            if matches!(&*name, "" | "." | "..") || name.contains('/') || name.len() > MAX_NAME_BYTES {
                return Err(Error::invalid("the repository has an entry whose name is not allowed")
                    .quoting(format_args!("{name:?}")));
            }
            entries.insert(name.into(), (entry.mode.kind(), entry.oid.to_owned()));
        }
        Ok(self.listings.entry(id).or_insert(Rc::new(entries)).clone())
    }

    fn small_blob(&mut self, id: ObjectId, max_length: usize) -> Result<Option<File>> {
        let blob = self.blob(id)?.filter(|(_, object)| object.length <= max_length);
        blob.map(|(pack, object)| self.file(id, pack, object)).transpose()
    }

    fn file(&mut self, id: ObjectId, pack: &Pack, object: Object) -> Result<File> {
        if let Some(file) = self.files.get(&id) {
            return Ok(file.clone());
        }
        self.meter.reserve_entry("")?;
        Ok(self.files.entry(id).or_insert(pack.read_file(object, self.meter)?).clone())
    }

    fn blob(&mut self, id: ObjectId) -> Result<Option<(&'a Pack, Object)>> {
        let blob = self.object(id, Kind::Blob)?;
        self.missing.extend(blob.is_none().then_some(id));
        Ok(blob)
    }

    fn object(&self, id: ObjectId, expected: Kind) -> Result<Option<(&'a Pack, Object)>> {
        match self.packs.iter().find_map(|pack| Some((&**pack, pack.find(&id)?))) {
            Some((_, object)) if object.kind != expected => {
                Err(damaged(format_args!("{id} is no {expected}")))
            }
            found => Ok(found),
        }
    }
}

fn joined(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
}
