//! Unpacks an archive straight into a tree.

use std::io::{self, Cursor, Read};

use fkw_program::Tree;
use serde::{Deserialize, Serialize};

use crate::allowance::Allowance;
use crate::error::{Error, Result};
use crate::tree_builder::TreeBuilder;

/// The most that xz or zstd may allocate to look back in: enough for `xz -9` and `zstd -19`.
const MAX_WINDOW_BYTES: u32 = 80 << 20;
/// A tar entry's headers and padding, with room for a long name.
const TAR_ENTRY_BYTES: usize = 2048;
/// What `tar` pads its end to.
const TAR_RECORD_BYTES: usize = 10240;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Format {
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

    pub fn unpack(self, bytes: &[u8], allowance: &Allowance) -> Result<Tree> {
        let mut tree = TreeBuilder::new(allowance.limits());
        let unpacked = match self.decompress(bytes) {
            Ok(Some(stream)) => untar(stream, &mut tree, allowance),
            Ok(None) => unzip(bytes, &mut tree, allowance),
            Err(error) => Err(error),
        };
        let damaged = |error| Error::invalid("the archive is damaged or of another format").quoting(error);
        unpacked.map_err(|error| error.downcast().unwrap_or_else(damaged))?;
        Ok(tree.finish())
    }

    /// The tar stream, for every format that has one.
    fn decompress(self, bytes: &[u8]) -> io::Result<Option<Box<dyn Read + '_>>> {
        use ruzstd::decoding::StreamingDecoder;
        Ok(Some(match self {
            Self::Zip => return Ok(None),
            Self::Tar => Box::new(bytes),
            Self::TarGzip => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
            Self::TarBzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(bytes)),
            Self::TarXz => Box::new(lzma_rust2::XzReader::new_mem_limit(bytes, true, MAX_WINDOW_BYTES >> 10)),
            Self::TarZstd => Box::new(
                StreamingDecoder::new_with_max_window_size(bytes, MAX_WINDOW_BYTES.into())
                    .map_err(io::Error::other)?,
            ),
        }))
    }
}

fn untar(stream: impl Read, tree: &mut TreeBuilder, allowance: &Allowance) -> io::Result<()> {
    let limits = allowance.limits();
    let framing = limits.files.saturating_mul(TAR_ENTRY_BYTES).saturating_add(TAR_RECORD_BYTES);
    let mut archive = tar::Archive::new(allowance.meter(stream, limits.bytes.saturating_add(framing)));
    for entry in archive.entries()? {
        let entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let file = match entry.header().entry_type() {
            tar::EntryType::XGlobalHeader => continue,
            tar::EntryType::Directory => None,
            tar::EntryType::Regular => {
                let length = entry.size();
                Some(allowance.read_file(entry, length)?)
            }
            _ => return Err(not_a_file(&name)),
        };
        tree.add(&name, file).map_err(io::Error::other)?;
    }
    // Reading on checks the compression's own checksum. A tar ends in two empty blocks, of which
    // one is left; without it the archive was cut between two files.
    match io::copy(&mut archive.into_inner(), &mut io::sink())? {
        0 => Err(io::Error::other(Error::invalid("the archive ends too early"))),
        _ => Ok(()),
    }
}

fn unzip(bytes: &[u8], tree: &mut TreeBuilder, allowance: &Allowance) -> io::Result<()> {
    let limits = allowance.limits();
    // The reader indexes every entry before giving the first, at several times its size on disk.
    const DIRECTORY_RECORD: &[u8] = b"PK\x01\x02";
    if bytes.windows(4).filter(|window| *window == DIRECTORY_RECORD).count() > limits.files {
        return Err(io::Error::other(limits.too_many()));
    }
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        // Some Windows tools separate directories with a backslash.
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        if entry.is_symlink() {
            return Err(not_a_file(&name));
        }
        let length = entry.size();
        let file = if entry.is_dir() { None } else { Some(allowance.read_file(entry, length)?) };
        tree.add(&name, file).map_err(io::Error::other)?;
    }
    Ok(())
}

fn not_a_file(name: &str) -> io::Error {
    io::Error::other(Error::invalid("an archive may not hold a link or a special file").quoting(name))
}
