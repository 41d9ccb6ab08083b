//! Turns one commit of a pack into a tree.

use std::collections::HashMap;
use std::rc::Rc;

use fkw_program::{File, Node, Tree, path};
use gix_hash::{Kind::Sha1, ObjectId};
use gix_object::tree::EntryKind;
use gix_object::{CommitRefIter, Kind, TagRefIter, TreeRefIter};

use super::pack::{self, Objects, damaged};
use crate::error::{Error, Result};
use crate::meter::{Counter, Meter};
use crate::payload::descend;

/// Enough of a commit or a tag to hold the id that it starts with.
const FIRST_LINE: std::ops::Range<usize> = 0..128;
const MAX_LINKS: usize = 16;
const MAX_LINK_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;
/// A mode, a name and an id.
const MAX_ENTRY_BYTES: usize = 8 + MAX_NAME_BYTES + 20;
/// How many times its length a tree object takes once it is parsed.
const LISTING_GROWTH: usize = 8;

/// The files beneath `subdirectory` in the commit, or tag, whose id starts with `prefix`.
pub fn check_out(pack: &[u8], prefix: &str, subdirectory: &str, meter: &Meter<'_>) -> Result<Tree> {
    let objects = pack::read(pack, meter)?;
    let top = vec![top_tree(&objects, prefix)?];
    let mut checkout =
        Checkout { objects: &objects, listings: HashMap::new(), meter, counter: Counter::new(meter) };
    let at = descend(top, subdirectory, meter, |at| checkout.directories(at))?;
    checkout.tree(&at, &mut Vec::new())
}

fn top_tree(objects: &Objects, prefix: &str) -> Result<ObjectId> {
    let is_match = |(id, (kind, _)): &(&ObjectId, &(Kind, _))| {
        matches!(kind, Kind::Commit | Kind::Tag) && id.to_string().starts_with(prefix)
    };
    let mut id = match objects.iter().filter(is_match).collect::<Vec<_>>()[..] {
        [(id, _)] => *id,
        [] => return Err(Error::not_found("the repository has no such branch, tag or commit")),
        _ => return Err(Error::invalid("more than one commit starts with those digits")),
    };
    loop {
        match objects.get(&id) {
            Some((Kind::Tag, tag)) => {
                id = TagRefIter::from_bytes(&tag.read(FIRST_LINE), Sha1).target_id().map_err(damaged)?
            }
            Some((Kind::Commit, commit)) => {
                return CommitRefIter::from_bytes(&commit.read(FIRST_LINE), Sha1).tree_id().map_err(damaged);
            }
            _ => return Err(Error::invalid("the tag does not point to a commit")),
        }
    }
}

/// The ids of the trees from the root down to a directory, so that `..` in a link can be resolved.
type TreePath = Vec<ObjectId>;
type Listing = Rc<HashMap<String, (EntryKind, ObjectId)>>;

enum Target {
    Directory(TreePath),
    File(ObjectId),
    Unreadable(&'static str),
}

struct Checkout<'a> {
    objects: &'a Objects,
    listings: HashMap<ObjectId, Listing>,
    /// A small pack can name the same tree a billion times over.
    counter: Counter<'a>,
    meter: &'a Meter<'a>,
}

impl Checkout<'_> {
    fn tree(&mut self, at: &TreePath, above: &mut Vec<TreePath>) -> Result<Tree> {
        above.push(at.clone());
        let mut entries = Vec::new();
        for name in self.listing(at)?.keys() {
            self.meter.reserve_entry(name)?;
            let node = match self.resolve(at.clone(), name, &mut 0)? {
                Target::File(id) => {
                    let file = self.object(id, Kind::Blob)?.clone();
                    self.counter.count(above.len(), file.len())?;
                    entries.push((name.clone(), Node::File(file)));
                    continue;
                }
                Target::Directory(inner) if above.contains(&inner) => {
                    Err("it is a link to a directory that holds it")
                }
                Target::Directory(inner) => Ok(inner),
                Target::Unreadable(reason) => Err(reason),
            };
            self.counter.count(above.len(), 0)?;
            entries.push(match node {
                Ok(inner) => (name.clone(), Node::Directory(self.tree(&inner, above)?)),
                Err(reason) => (name.clone(), Node::Unreadable(reason.into())),
            });
        }
        above.pop();
        Ok(Tree::new(entries))
    }

    fn directories(&mut self, at: &TreePath) -> Result<Vec<(String, TreePath)>> {
        let mut directories = Vec::new();
        for name in self.listing(at)?.keys() {
            self.counter.count(at.len(), 0)?;
            if let Target::Directory(inner) = self.resolve(at.clone(), name, &mut 0)? {
                self.meter.reserve(size_of_val(&*inner) + MAX_NAME_BYTES)?;
                directories.push((name.clone(), inner));
            }
        }
        Ok(directories)
    }

    /// What a relative path names. Links are followed anywhere inside the repository.
    fn resolve(&mut self, start: TreePath, relative: &str, links: &mut usize) -> Result<Target> {
        const LEADS_OUT: Target = Target::Unreadable("it is a link to nothing in the repository");
        let mut target = Target::Directory(start);
        for segment in path::segments(relative) {
            let Target::Directory(mut at) = target else { return Ok(LEADS_OUT) };
            target = match self.listing(&at)?.get(segment).copied() {
                None if segment == ".." && at.len() > 1 => {
                    at.pop();
                    Target::Directory(at)
                }
                None => return Ok(LEADS_OUT),
                Some((EntryKind::Tree, id)) => {
                    at.push(id);
                    Target::Directory(at)
                }
                Some((EntryKind::Blob | EntryKind::BlobExecutable, id)) => Target::File(id),
                Some((EntryKind::Commit, _)) => {
                    Target::Unreadable("it is a git submodule, which is not fetched")
                }
                Some((EntryKind::Link, id)) => {
                    *links += 1;
                    let text = self.object(id, Kind::Blob)?.read(0..MAX_LINK_BYTES + 1);
                    if *links > MAX_LINKS || text.len() > MAX_LINK_BYTES || text.starts_with(b"/") {
                        return Ok(LEADS_OUT);
                    }
                    self.resolve(at, &String::from_utf8_lossy(&text), links)?
                }
            };
        }
        Ok(target)
    }

    fn listing(&mut self, at: &TreePath) -> Result<Listing> {
        let Some(&id) = at.last() else { return Ok(Listing::default()) };
        if let Some(listing) = self.listings.get(&id) {
            return Ok(listing.clone());
        }
        let mut entries = HashMap::new();
        let object = self.object(id, Kind::Tree)?;
        if object.len() / MAX_ENTRY_BYTES > self.meter.limits.files {
            return Err(self.meter.limits.too_many());
        }
        self.meter.reserve(object.len() * LISTING_GROWTH)?;
        for entry in TreeRefIter::from_bytes(&object.bytes(), Sha1) {
            self.meter.checkpoint()?;
            let entry = entry.map_err(damaged)?;
            let name = entry.filename.to_string();
            if matches!(&*name, "" | "." | "..") || name.contains('/') || name.len() > MAX_NAME_BYTES {
                return Err(Error::invalid("the repository has an entry whose name is not allowed")
                    .quoting(format_args!("{name:?}")));
            }
            entries.insert(name, (entry.mode.kind(), entry.oid.to_owned()));
        }
        Ok(self.listings.entry(id).or_insert(Rc::new(entries)).clone())
    }

    fn object(&self, id: ObjectId, expected: Kind) -> Result<&File> {
        let object = self.objects.get(&id).filter(|(kind, _)| *kind == expected);
        object.map(|(_, file)| file).ok_or_else(|| damaged(format_args!("{expected} {id} is missing")))
    }
}
