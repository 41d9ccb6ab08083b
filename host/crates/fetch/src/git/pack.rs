//! Reads the objects of a pack as a stream, into files.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Write};

use fkw_program::{Buffer, File};
use flate2::bufread::ZlibDecoder;
use gix_hash::{Kind::Sha1, ObjectId};
use gix_object::Kind;

use super::delta::{self, read_byte, read_size};
use crate::error::{Error, Result};
use crate::meter::Meter;

/// What an object costs in memory besides its contents.
const OBJECT_OVERHEAD: usize = 512;
const ID_BYTES: usize = 20;

/// By id. Each id is computed here from the contents, so nothing can pose as a pinned commit.
pub(super) type Objects = BTreeMap<ObjectId, (Kind, File)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Offset(usize),
    Id(ObjectId),
}

enum Header {
    Whole(Kind),
    Delta(Base),
}

/// A delta that waits for its base.
struct Delta<'a> {
    offset: usize,
    deflated: &'a [u8],
}

pub(super) fn read(pack: &[u8], meter: &Meter<'_>) -> Result<Objects> {
    let left = meter.limits.packed_bytes() as u64;
    let mut reader =
        Reader { meter, left, objects: Objects::new(), ready: Vec::new(), waiting: BTreeMap::new() };
    let read = reader.read_entries(pack).and_then(|()| reader.apply_deltas());
    read.map_err(|error| error.downcast().unwrap_or_else(damaged))?;
    Ok(reader.objects)
}

struct Reader<'a> {
    meter: &'a Meter<'a>,
    /// How many more bytes the objects may unfold to.
    left: u64,
    objects: Objects,
    /// The objects whose deltas have not been applied, each with its offset.
    ready: Vec<(usize, ObjectId)>,
    waiting: BTreeMap<Base, Vec<Delta<'a>>>,
}

impl<'a> Reader<'a> {
    /// A pack has no index: only inflating an entry shows where the next one starts.
    fn read_entries(&mut self, pack: &'a [u8]) -> io::Result<()> {
        let Some((&[b'P', b'A', b'C', b'K', 0, 0, 0, 2 | 3, a, b, c, d], mut rest)) =
            pack.split_first_chunk()
        else {
            return Err(io::Error::other("it does not start as a pack does"));
        };
        let mut deltas_left = self.left;
        for _ in 0..u32::from_be_bytes([a, b, c, d]) {
            self.meter.reserve(OBJECT_OVERHEAD)?;
            let offset = pack.len() - rest.len();
            let (header, length) = read_header(&mut rest, offset)?;
            let (start, mut inflated) = (rest, ZlibDecoder::new(self.meter.yielding(&mut rest)));
            match header {
                Header::Whole(kind) => {
                    self.add(offset, kind, length, |object| io::copy(&mut inflated, object).map(drop))?;
                }
                Header::Delta(base) => {
                    deltas_left = self.spend(deltas_left, length)?;
                    if io::copy(&mut self.meter.yielding(inflated).take(length + 1), &mut io::sink())?
                        != length
                    {
                        return Err(wrong_length());
                    }
                    let deflated = &start[..start.len() - rest.len()];
                    self.waiting.entry(base).or_default().push(Delta { offset, deflated });
                }
            }
        }
        Ok(())
    }

    /// Each base is expanded once, and only one at a time.
    fn apply_deltas(&mut self) -> io::Result<()> {
        while let Some((offset, id)) = self.ready.pop() {
            self.meter.checkpoint()?;
            let deltas = [Base::Offset(offset), Base::Id(id)].map(|base| self.waiting.remove(&base));
            if deltas.iter().all(Option::is_none) {
                continue;
            }
            let (kind, file) = &self.objects[&id];
            let (kind, mut base) = (*kind, Buffer::new(file.len()));
            self.meter.reserve_scratch(file.len())?;
            for piece in file.pieces() {
                self.meter.checkpoint()?;
                base.append(&piece)?;
            }
            for Delta { offset, deflated } in deltas.into_iter().flatten().flatten() {
                let mut delta =
                    BufReader::new(self.meter.yielding(ZlibDecoder::new(self.meter.yielding(deflated))));
                let length = delta::read_header(&mut delta, &base)?;
                self.add(offset, kind, length, |object| delta::apply(&mut delta, &base, object))?;
            }
        }
        if self.waiting.is_empty() { Ok(()) } else { Err(no_base()) }
    }

    fn add(
        &mut self,
        offset: usize,
        kind: Kind,
        length: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        self.left = self.spend(self.left, length)?;
        let mut object = Hashed { writer: self.meter.writer(length)?, hasher: gix_hash::hasher(Sha1) };
        object.hasher.update(&gix_object::encode::loose_header(kind, length));
        write(&mut object)?;
        let file = object.writer.finish()?;
        if file.len() as u64 != length {
            return Err(wrong_length());
        }
        let id =
            object.hasher.try_finalize().map_err(|_| io::Error::other("an object is a SHA-1 collision"))?;
        self.objects.insert(id, (kind, file));
        self.ready.push((offset, id));
        Ok(())
    }

    /// Each entry costs a little besides its length, which bounds their number.
    fn spend(&self, left: u64, length: u64) -> Result<u64> {
        left.checked_sub(length + OBJECT_OVERHEAD as u64 / 2).ok_or_else(|| self.meter.limits.too_large())
    }
}

/// Returns what the entry at `offset` is, and the length of its data once inflated.
fn read_header(input: &mut &[u8], offset: usize) -> io::Result<(Header, u64)> {
    let first = read_byte(input)?;
    let length = u64::from(first & 0x0f) | if first & 0x80 == 0 { 0 } else { read_size(input)? << 4 };
    let header = match first >> 4 & 7 {
        1 => Header::Whole(Kind::Commit),
        2 => Header::Whole(Kind::Tree),
        3 => Header::Whole(Kind::Blob),
        4 => Header::Whole(Kind::Tag),
        6 => Header::Delta(Base::Offset(offset.checked_sub(read_distance(input)?).ok_or_else(no_base)?)),
        7 => {
            let mut id = [0; ID_BYTES];
            input.read_exact(&mut id)?;
            Header::Delta(Base::Id(id.into()))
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

/// Computes an object's id while it is written.
struct Hashed<W> {
    writer: W,
    hasher: gix_hash::Hasher,
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.writer.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn no_base() -> io::Error {
    io::Error::other("a delta has no base")
}

fn wrong_length() -> io::Error {
    io::Error::other("an object is not as long as its header says")
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid("the git pack is damaged").quoting(cause)
}
