//! Indexes a pack, and then reads single objects from it. Only the compressed pack is held.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Write};

use bytes::Bytes;
use fkw_program::{Buffer, File};
use fkw_scheduler::Reservation;
use flate2::bufread::ZlibDecoder;
use gix_hash::{Kind as Hash, ObjectId};
use gix_object::Kind;

use super::delta::{self, read_byte, read_size};
use crate::error::{Error, Result};
use crate::meter::Meter;

/// What an object costs in the index.
const OBJECT_OVERHEAD: usize = 384;
/// What a pack that holds more than the source may unfold to. This bounds the time to index it.
const MAX_UNFOLDED_BYTES: u64 = 16 << 30;

/// What a pack was fetched for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Contents {
    /// Only the source, so the limit of a source applies.
    Source,
    /// The source and more.
    Repository,
    /// Commits and tags. Other objects are not indexed.
    History,
}

pub(super) struct Pack {
    bytes: Bytes,
    entries: Vec<Entry>,
    /// Each id is computed here from the contents, so nothing can pose as a pinned commit.
    ids: BTreeMap<ObjectId, Object>,
    _reservation: Option<Reservation>,
}

#[derive(Clone, Copy)]
pub(super) struct Object {
    pub kind: Kind,
    pub length: usize,
    entry: usize,
}

struct Entry {
    /// Where its header starts, and where its deflated data does.
    offset: usize,
    data: usize,
    /// Of the object, once deltas are applied.
    length: usize,
    /// The entry that it is a delta on.
    base: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Offset(usize),
    Id(ObjectId),
}

#[derive(Clone, Copy)]
enum Header {
    Whole(Kind),
    Delta(Base),
}

impl Pack {
    pub fn index(bytes: Bytes, hash: Hash, contents: Contents, meter: &Meter<'_>) -> Result<Self> {
        let left = if contents == Contents::Source {
            meter.limits.packed_bytes() as u64
        } else {
            MAX_UNFOLDED_BYTES
        };
        let pack = Self { bytes, entries: Vec::new(), ids: BTreeMap::new(), _reservation: None };
        let mut indexer = Indexer { pack, hash, contents, meter, left, waiting: BTreeMap::new() };
        indexer.read_entries().and_then(|()| indexer.apply_deltas()).map_err(unwrapped)?;
        Ok(indexer.pack)
    }

    /// Keeps as much of the reservation for indexing as the index needs.
    pub fn holding(self, mut reservation: Reservation) -> Self {
        reservation.shrink_to(self.entries.len() * OBJECT_OVERHEAD);
        Self { _reservation: Some(reservation), ..self }
    }

    pub fn find(&self, id: &ObjectId) -> Option<Object> {
        self.ids.get(id).copied()
    }

    pub fn objects(&self) -> impl Iterator<Item = (&ObjectId, &Object)> {
        self.ids.iter()
    }

    /// The result is scratch memory, so it must be dropped before the next object is read.
    pub fn read(&self, object: Object, meter: &Meter<'_>) -> Result<Buffer> {
        self.expand(object.entry, meter).map_err(unwrapped)
    }

    /// It holds a delta's base whole, but never the file itself.
    pub fn read_file(&self, object: Object, meter: &Meter<'_>) -> Result<File> {
        let read = || {
            let mut file = meter.writer(object.length as u64)?;
            let base = self.entries[object.entry].base.map(|base| self.expand(base, meter)).transpose()?;
            self.write(object.entry, base.as_deref(), &mut file, meter)?;
            file.finish()
        };
        read().map_err(unwrapped)
    }

    /// Applies the chain of deltas that ends in `entry`.
    fn expand(&self, entry: usize, meter: &Meter<'_>) -> io::Result<Buffer> {
        let chain: Vec<_> = std::iter::successors(Some(entry), |at| self.entries[*at].base).collect();
        let mut object: Option<Buffer> = None;
        for entry in chain.into_iter().rev() {
            let held = object.as_deref().map_or(0, <[u8]>::len);
            object = Some(self.buffer(entry, object.as_deref(), held, meter)?);
        }
        object.ok_or_else(no_base)
    }

    /// `held` is the scratch memory that stays in use beside it.
    fn buffer(
        &self,
        entry: usize,
        base: Option<&[u8]>,
        held: usize,
        meter: &Meter<'_>,
    ) -> io::Result<Buffer> {
        meter.reserve_scratch(held + self.entries[entry].length)?;
        let mut buffer = Buffer::new(self.entries[entry].length);
        self.write(entry, base, &mut buffer, meter).map(|()| buffer)
    }

    /// `base` is given if the entry is a delta.
    fn write(
        &self,
        entry: usize,
        base: Option<&[u8]>,
        out: &mut dyn Write,
        meter: &Meter<'_>,
    ) -> io::Result<()> {
        let (mut data, mut out) = (self.inflate(entry, meter), meter.yielding(out));
        match base {
            Some(base) => delta::apply(&mut BufReader::new(data), base, &mut out),
            None => io::copy(&mut data, &mut out).map(drop),
        }
    }

    fn inflate(&self, entry: usize, meter: &Meter<'_>) -> impl Read {
        meter.yielding(ZlibDecoder::new(meter.yielding(&self.bytes[self.entries[entry].data..])))
    }
}

struct Indexer<'a> {
    pack: Pack,
    hash: Hash,
    contents: Contents,
    meter: &'a Meter<'a>,
    /// How many more bytes the objects may unfold to.
    left: u64,
    /// The deltas on each base that have not been applied.
    waiting: BTreeMap<Base, Vec<usize>>,
}

impl Indexer<'_> {
    /// Only inflating an entry shows where the next one starts.
    fn read_entries(&mut self) -> io::Result<()> {
        let (pack, meter) = (self.pack.bytes.clone(), self.meter);
        let Some((&[b'P', b'A', b'C', b'K', 0, 0, 0, 2 | 3, a, b, c, d], mut rest)) =
            pack.split_first_chunk()
        else {
            return Err(io::Error::other("it does not start as a pack does"));
        };
        let mut deltas_left = self.left;
        for entry in 0..u32::from_be_bytes([a, b, c, d]) as usize {
            meter.reserve(OBJECT_OVERHEAD)?;
            let offset = pack.len() - rest.len();
            let (header, length) = read_header(&mut rest, offset, self.hash)?;
            let data = pack.len() - rest.len();
            let mut inflated = meter.yielding(ZlibDecoder::new(meter.yielding(&mut rest))).take(length + 1);
            let object_length = match header {
                Header::Whole(_) => length,
                Header::Delta(base) => {
                    deltas_left = self.spend(deltas_left, length)?;
                    self.waiting.entry(base).or_default().push(entry);
                    delta::read_lengths(&mut inflated)?.1
                }
            };
            self.left = self.spend(self.left, object_length)?;
            self.pack.entries.push(Entry { offset, data, length: object_length as usize, base: None });
            match header {
                Header::Whole(kind) if self.is_indexed(kind) => {
                    let id = self.hash(entry, kind, |hasher| io::copy(&mut inflated, hasher).map(drop))?;
                    self.add(id, entry, kind);
                }
                _ => _ = io::copy(&mut inflated, &mut io::sink())?,
            }
            if inflated.limit() != 1 {
                return Err(wrong_length());
            }
        }
        Ok(())
    }

    fn is_indexed(&self, kind: Kind) -> bool {
        self.contents != Contents::History || matches!(kind, Kind::Commit | Kind::Tag)
    }

    /// Works outwards from each whole object. A base is held only until its last delta is applied.
    fn apply_deltas(&mut self) -> io::Result<()> {
        let meter = self.meter;
        let whole: Vec<_> = self.pack.ids.iter().map(|(id, object)| (*id, *object)).collect();
        for (id, Object { kind, entry, .. }) in whole {
            meter.checkpoint()?;
            let deltas = self.take_deltas(entry, id);
            if deltas.is_empty() {
                continue;
            }
            let mut bases = vec![(entry, self.pack.expand(entry, meter)?, deltas)];
            let mut held = bases[0].1.len();
            while let Some((base, bytes, deltas)) = bases.last_mut()
                && let Some(entry) = deltas.pop()
            {
                let id =
                    self.hash(entry, kind, |hasher| self.pack.write(entry, Some(bytes), hasher, meter))?;
                self.pack.entries[entry].base = Some(*base);
                self.add(id, entry, kind);
                let further = self.take_deltas(entry, id);
                let next = (!further.is_empty()).then(|| self.pack.buffer(entry, Some(bytes), held, meter));
                if deltas.is_empty() {
                    held -= bytes.len();
                    bases.pop();
                }
                if let Some(object) = next.transpose()? {
                    held += object.len();
                    bases.push((entry, object, further));
                }
            }
        }
        if self.waiting.is_empty() || self.contents == Contents::History { Ok(()) } else { Err(no_base()) }
    }

    fn take_deltas(&mut self, entry: usize, id: ObjectId) -> Vec<usize> {
        let bases = [Base::Offset(self.pack.entries[entry].offset), Base::Id(id)];
        bases.into_iter().filter_map(|base| self.waiting.remove(&base)).flatten().collect()
    }

    /// Returns the id of the object that `write` writes, which must have the entry's length.
    fn hash(
        &self,
        entry: usize,
        kind: Kind,
        write: impl FnOnce(&mut Hashing) -> io::Result<()>,
    ) -> io::Result<ObjectId> {
        let mut hashing =
            Hashing { hasher: gix_hash::hasher(self.hash), left: self.pack.entries[entry].length };
        hashing.hasher.update(&gix_object::encode::loose_header(kind, hashing.left as u64));
        write(&mut hashing)?;
        if hashing.left > 0 {
            return Err(wrong_length());
        }
        hashing.hasher.try_finalize().map_err(|_| io::Error::other("an object is a SHA-1 collision"))
    }

    fn add(&mut self, id: ObjectId, entry: usize, kind: Kind) {
        self.pack.ids.entry(id).or_insert(Object { kind, length: self.pack.entries[entry].length, entry });
    }

    /// Each entry costs a little besides its length, which bounds their number.
    fn spend(&self, left: u64, length: u64) -> Result<u64> {
        left.checked_sub(length + OBJECT_OVERHEAD as u64 / 2).ok_or_else(|| match self.contents {
            Contents::Source => self.meter.limits.too_large(),
            _ => Error::limit(format!("the repository is larger than {}GiB", MAX_UNFOLDED_BYTES >> 30)),
        })
    }
}

/// Returns what the entry at `offset` is, and the length of its data once inflated.
fn read_header(input: &mut &[u8], offset: usize, hash: Hash) -> io::Result<(Header, u64)> {
    let first = read_byte(input)?;
    let length = u64::from(first & 0x0f) | if first & 0x80 == 0 { 0 } else { read_size(input)? << 4 };
    let header = match first >> 4 & 7 {
        1 => Header::Whole(Kind::Commit),
        2 => Header::Whole(Kind::Tree),
        3 => Header::Whole(Kind::Blob),
        4 => Header::Whole(Kind::Tag),
        6 => Header::Delta(Base::Offset(offset.checked_sub(read_distance(input)?).ok_or_else(no_base)?)),
        7 => {
            let mut id = ObjectId::null(hash);
            input.read_exact(id.as_mut_slice())?;
            Header::Delta(Base::Id(id))
        }
        _ => return Err(io::Error::other("an object is of an unknown kind")),
    };
    Ok((header, length))
}

/// Reads how far back a base lies: seven bits in each byte, the highest first.
fn read_distance(input: &mut &[u8]) -> io::Result<usize> {
    let mut byte = read_byte(input)?;
    let mut distance = usize::from(byte & 0x7f);
    while byte & 0x80 != 0 {
        byte = read_byte(input)?;
        // Adding one gives each distance only one spelling.
        distance =
            distance.saturating_add(1).checked_mul(0x80).ok_or_else(no_base)? | usize::from(byte & 0x7f);
    }
    Ok(distance)
}

struct Hashing {
    hasher: gix_hash::Hasher,
    /// How many more bytes the object has.
    left: usize,
}

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.left = self.left.checked_sub(bytes.len()).ok_or_else(wrong_length)?;
        self.hasher.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn no_base() -> io::Error {
    io::Error::other("a delta has no base")
}

fn wrong_length() -> io::Error {
    io::Error::other("an object is not as long as its header says")
}

fn unwrapped(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(damaged)
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid("the git pack is damaged").quoting(cause).into_outage()
}
