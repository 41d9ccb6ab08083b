//! Reads the objects of a pack that is held in memory.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use bytes::Bytes;
use gix_hash::{Kind::Sha1, ObjectId};
use gix_object::Kind;
use gix_pack::cache::DecodeEntry;
use gix_pack::data::decode::entry::ResolvedBase;
use gix_pack::data::entry::Header;
use gix_pack::data::{self, Entry};

use crate::allowance::Allowance;
use crate::error::{Error, Result};

const HEADER_BYTES: u64 = 12;
/// What an object costs in memory besides its contents.
const OBJECT_OVERHEAD: usize = 256;

/// By id. Each id is computed here from the contents, so nothing can pose as a pinned commit.
pub(super) type Objects = BTreeMap<ObjectId, (Kind, Bytes)>;

#[derive(PartialEq, Eq, Hash)]
enum Base {
    Offset(u64),
    Id(ObjectId),
}

/// The objects read so far, by their offset, from which gitoxide takes a delta's base.
#[derive(Default)]
struct Decoded(HashMap<u64, (Kind, Bytes)>);

impl DecodeEntry for Decoded {
    fn put(&mut self, _: u32, _: u64, _: &[u8], _: Kind, _: usize) {}

    fn get(&mut self, _: u32, data_offset: u64, out: &mut Vec<u8>) -> Option<(Kind, usize)> {
        let (kind, bytes) = self.0.get(&data_offset)?;
        out.clear();
        out.extend_from_slice(bytes);
        Some((*kind, 0))
    }
}

pub(super) fn read(bytes: &[u8], allowance: &Allowance) -> Result<Objects> {
    let limits = allowance.limits();
    let pack = data::File::from_data(bytes, PathBuf::new(), Sha1).map_err(damaged)?;
    // Applying a delta takes room for its base and its result, beside the object that is kept.
    let pack = pack.with_alloc_limit_bytes(Some(limits.bytes / 2));
    let mut inflate = gix_zlib::Inflate::default();
    let mut buffer = Vec::new();
    let mut left = limits.bytes;
    let mut spend = |bytes: usize| {
        left = left.checked_sub(bytes).ok_or_else(|| limits.too_large())?;
        allowance.hold(bytes)
    };

    // A pack has no index: only inflating an entry shows where the next one starts.
    let mut ready = Vec::new();
    let mut waiting: HashMap<Base, Vec<Entry>> = HashMap::new();
    let (mut offset, mut inflated) = (HEADER_BYTES, 0_u64);
    for _ in 0..pack.num_objects() {
        spend(OBJECT_OVERHEAD)?;
        let entry = pack.entry(offset).map_err(damaged)?;
        inflated = inflated.saturating_add(entry.decompressed_size);
        if inflated > limits.bytes as u64 {
            return Err(limits.too_large());
        }
        buffer.resize(entry.decompressed_size as usize, 0);
        offset = entry.data_offset
            + pack.decompress_entry(&entry, &mut inflate, &mut buffer).map_err(damaged)? as u64;
        let base = match entry.header {
            Header::OfsDelta { base_distance } => Base::Offset(
                entry
                    .checked_base_pack_offset(base_distance)
                    .ok_or_else(|| damaged("a delta has no base"))?,
            ),
            Header::RefDelta { base_id } => Base::Id(base_id),
            _ => {
                ready.push((entry, None));
                continue;
            }
        };
        waiting.entry(base).or_default().push(entry);
    }

    // Each delta is applied once, right after its base.
    let (mut objects, mut decoded) = (Objects::new(), Decoded::default());
    while let Some((entry, base)) = ready.pop() {
        let find_base = |_: &gix_hash::oid, _: &mut Vec<u8>| Ok(base.clone().map(ResolvedBase::InPack));
        let kind = pack
            .decode_entry(entry.clone(), &mut buffer, &mut inflate, &find_base, &mut decoded)
            .map_err(damaged)?
            .kind;
        spend(buffer.len())?;
        let id = gix_object::compute_hash(Sha1, kind, &buffer).map_err(damaged)?;
        let object = (kind, Bytes::copy_from_slice(&buffer));
        decoded.0.insert(entry.data_offset, object.clone());
        objects.insert(id, object);
        let deltas = [Base::Offset(entry.pack_offset()), Base::Id(id)]
            .into_iter()
            .filter_map(|base| waiting.remove(&base));
        ready.extend(deltas.flatten().map(|delta| (delta, Some(entry.clone()))));
    }
    if waiting.is_empty() { Ok(objects) } else { Err(damaged("a delta has no base")) }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid("the git pack is damaged, or an object in it is too large").quoting(cause)
}
