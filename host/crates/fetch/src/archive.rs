//! Unpacks an archive straight into a tree.

use std::cell::Cell;
use std::io::{self, Cursor, Read};

use fkw_program::{Size, Tree};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::decoding::errors::FrameDecoderError;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::meter::{Counter, Meter};
use crate::tree_builder::TreeBuilder;

/// What xz and zstd may look back over. The first is enough for their default levels and for
/// `zstd -19`, and the last for `xz -9` and `zstd --long=26`.
const WINDOWS: [usize; 3] = [9 << 20, 33 << 20, 80 << 20];
/// What a decoder needs besides a window. bzip2 needs the most.
const DECODER_BYTES: usize = 5 << 20;
/// The most that may lie between two files of a tar. Its reader holds long names and attributes whole.
const MAX_HEADER_BYTES: usize = 256 << 10;
/// A tar entry's headers and padding, with room for a long name.
const TAR_ENTRY_BYTES: usize = 2048;
/// What the index of a zip takes for each entry, besides its texts.
const ZIP_ENTRY_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Tar,
    TarGzip,
    TarBzip2,
    TarXz,
    TarZstd,
    Zip,
}

const SUFFIXES: [(&str, Format); 10] = [
    ("tar", Format::Tar),
    ("tar.gz", Format::TarGzip),
    ("tgz", Format::TarGzip),
    ("tar.bz2", Format::TarBzip2),
    ("tbz2", Format::TarBzip2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
    ("tar.zst", Format::TarZstd),
    ("tzst", Format::TarZstd),
    ("zip", Format::Zip),
];

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        SUFFIXES.iter().find(|(suffix, _)| *suffix == name).map(|(_, format)| *format)
    }

    pub fn of_file(name: &str) -> Option<Self> {
        let ends_in = |suffix| name.strip_suffix(suffix).is_some_and(|stem: &str| stem.ends_with('.'));
        SUFFIXES.iter().find(|(suffix, _)| ends_in(*suffix)).map(|(_, format)| *format)
    }

    pub fn unpack(self, bytes: &[u8], meter: &Meter<'_>) -> Result<Tree> {
        // A window's size shows only while decoding, and reserving the largest would hold up others.
        for window in WINDOWS {
            let mut tree = TreeBuilder::new(meter);
            match self.unpack_into(&mut tree, bytes, window, meter).map_err(io::Error::downcast) {
                Ok(()) => return Ok(tree.finish()),
                Err(Ok(refusal)) => return Err(refusal),
                Err(Err(error)) if error.kind() == io::ErrorKind::OutOfMemory => {}
                Err(Err(error)) => {
                    return Err(Error::invalid("the archive is damaged or of another format").quoting(error));
                }
            }
        }
        let most = Size(WINDOWS[WINDOWS.len() - 1]);
        Err(Error::limit(format!("it is compressed with a window of more than {most}")))
    }

    /// Fails with [`io::ErrorKind::OutOfMemory`] if the archive needs a larger window.
    fn unpack_into(
        self,
        tree: &mut TreeBuilder<'_>,
        bytes: &[u8],
        window: usize,
        meter: &Meter<'_>,
    ) -> io::Result<()> {
        meter.reserve_scratch(match self {
            Self::Tar | Self::TarGzip | Self::Zip => 4 * MAX_HEADER_BYTES,
            Self::TarBzip2 => DECODER_BYTES,
            Self::TarXz => DECODER_BYTES + window,
            // Its buffer is copied as it doubles.
            Self::TarZstd => DECODER_BYTES + 2 * window,
        })?;
        let input = meter.yielding(bytes);
        match self {
            Self::Zip => unzip(bytes, tree, meter),
            Self::Tar => untar(input, tree, meter),
            Self::TarGzip => untar(flate2::bufread::MultiGzDecoder::new(input), tree, meter),
            Self::TarBzip2 => untar(bzip2::bufread::MultiBzDecoder::new(input), tree, meter),
            Self::TarXz => {
                untar(lzma_rust2::XzReader::new_mem_limit(input, true, (window >> 10) as u32), tree, meter)
            }
            Self::TarZstd => match StreamingDecoder::new_with_max_window_size(input, window as u64) {
                Ok(decoder) => untar(decoder, tree, meter),
                Err(FrameDecoderError::WindowSizeTooBig { .. }) => Err(io::ErrorKind::OutOfMemory.into()),
                Err(error) => Err(io::Error::other(error)),
            },
        }
    }
}

/// A tar stream that fails past the limit of a source, or past what is allowed for the next entry.
struct Bounded<'a> {
    stream: &'a mut dyn Read,
    meter: &'a Meter<'a>,
    left: usize,
    entry_left: &'a Cell<usize>,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.meter.checkpoint()?;
        let count = self.stream.read(buffer)?;
        self.left = self.left.checked_sub(count).ok_or_else(|| self.meter.limits.too_large())?;
        let too_long = || Error::limit(format!("a header in it is larger than {}", Size(MAX_HEADER_BYTES)));
        self.entry_left.set(self.entry_left.get().checked_sub(count).ok_or_else(too_long)?);
        Ok(count)
    }
}

fn untar(mut stream: impl Read, tree: &mut TreeBuilder<'_>, meter: &Meter<'_>) -> io::Result<()> {
    let left = meter.limits.packed_bytes().saturating_add(meter.limits.files.saturating_mul(TAR_ENTRY_BYTES));
    let entry_left = Cell::new(MAX_HEADER_BYTES);
    let mut archive =
        tar::Archive::new(Bounded { stream: &mut stream, meter, left, entry_left: &entry_left });
    for entry in archive.entries()? {
        let entry = entry?;
        let (name, length) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        entry_left.set(usize::MAX);
        match entry.header().entry_type() {
            tar::EntryType::XGlobalHeader => {}
            tar::EntryType::Directory => tree.add_directory(&name)?,
            tar::EntryType::Regular => tree.add_file(&name, entry, length)?,
            _ => return Err(not_a_file(&name)),
        }
        entry_left.set(MAX_HEADER_BYTES);
    }
    // Reading on checks the compression's own checksum. A tar ends in two empty blocks, of which
    // one is left; without it the archive was cut between two files.
    entry_left.set(usize::MAX);
    match io::copy(&mut archive.into_inner(), &mut io::sink())? {
        0 => Err(Error::invalid("the archive ends too early").into()),
        _ => Ok(()),
    }
}

fn unzip(bytes: &[u8], tree: &mut TreeBuilder<'_>, meter: &Meter<'_>) -> io::Result<()> {
    reserve_zip_index(bytes, meter)?;
    let mut archive = zip::ZipArchive::new(meter.yielding(Cursor::new(bytes)))?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        // Some Windows tools separate directories with a backslash.
        let (name, length) = (String::from_utf8_lossy(entry.name_raw()).replace('\\', "/"), entry.size());
        if entry.is_symlink() {
            return Err(not_a_file(&name));
        } else if entry.is_dir() {
            tree.add_directory(&name)?;
        } else {
            tree.add_file(&name, entry, length)?;
        }
    }
    Ok(())
}

/// The reader indexes every entry before it returns the first. This counts all that could be one.
fn reserve_zip_index(bytes: &[u8], meter: &Meter<'_>) -> Result<()> {
    const RECORD_BYTES: usize = 46;
    let mut counter = Counter::new(meter);
    for (index, record) in bytes.windows(RECORD_BYTES).enumerate() {
        if record.starts_with(b"PK\x01\x02") {
            counter.count(0, 0)?;
            // The lengths of its name, its extra fields and its comment, which grow as they are decoded.
            let texts = [28, 30, 32].map(|at| usize::from(u16::from_le_bytes([record[at], record[at + 1]])));
            meter.reserve(ZIP_ENTRY_BYTES + 8 * texts.iter().sum::<usize>())?;
        } else if index % (64 << 10) == 0 {
            meter.checkpoint()?;
        }
    }
    Ok(())
}

fn not_a_file(name: &str) -> io::Error {
    io::Error::other(Error::invalid("an archive may not hold a link or a special file").quoting(name))
}
