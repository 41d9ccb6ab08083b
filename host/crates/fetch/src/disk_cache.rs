//! Keeps a command's fetched trees on disk, so that it starts quickly and works offline.
//!
//! The server never uses this. Nothing here fails: a cache that cannot be read or written is a miss.

use std::fs::{self, DirBuilder};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fkw_program::{Digest, Node, Tree};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fetched::Fetched;
use crate::meter::{Counter, Meter};

/// One gzip file for each origin and login. It holds lines of JSON: a header, and then the tree, depth first.
#[derive(Clone)]
pub(crate) struct CacheFile(PathBuf);

#[derive(Serialize, Deserialize)]
enum Record {
    /// Its contents follow.
    File {
        length: usize,
    },
    /// Its entries follow.
    Directory {
        entries: usize,
    },
    Unreadable(String),
}

impl CacheFile {
    pub fn new(directory: &Path, key: Digest) -> Self {
        Self(directory.join(key.to_string()))
    }

    /// How long ago its origin last confirmed it.
    pub fn age(&self) -> Option<Duration> {
        Some(fs::metadata(&self.0).ok()?.modified().ok()?.elapsed().unwrap_or(Duration::MAX))
    }

    pub fn read(&self, meter: &Meter<'_>) -> Option<Fetched> {
        let mut input = BufReader::new(GzDecoder::new(fs::File::open(&self.0).ok()?));
        let (version, is_private, metadata, entries) = read_line(&mut input).ok()?;
        let tree = read_tree(&mut input, entries, 1, &mut Counter::new(meter), meter).ok()?;
        // Reading on checks the file's checksum.
        input.fill_buf().ok()?.is_empty().then_some(Fetched { version, is_private, tree, metadata })
    }

    pub fn write(&self, fetched: &Fetched, meter: &Meter<'_>) -> Option<()> {
        // Private packages are among them.
        DirBuilder::new().recursive(true).mode(0o700).create(self.0.parent()?).ok()?;
        let draft = self.0.with_extension(std::process::id().to_string());
        let Fetched { version, is_private, tree, metadata } = fetched;
        let write = || {
            let mut output = BufWriter::new(GzEncoder::new(fs::File::create(&draft)?, Compression::fast()));
            write_line(&mut output, &(version, is_private, metadata, tree.names().len()))?;
            write_tree(&mut meter.yielding(&mut output), tree)?;
            output.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
            fs::rename(&draft, &self.0)
        };
        write().or_else(|_| fs::remove_file(&draft)).ok()
    }

    pub fn confirm(&self) -> Option<()> {
        fs::File::open(&self.0).ok()?.set_modified(SystemTime::now()).ok()
    }

    pub fn remove(&self) -> Option<()> {
        fs::remove_file(&self.0).ok()
    }
}

fn write_tree(output: &mut impl Write, tree: &Tree) -> io::Result<()> {
    for (name, node) in tree.entries() {
        match node {
            Node::File(file) => {
                write_line(output, &(name, Record::File { length: file.len() }))?;
                file.pieces().try_for_each(|piece| output.write_all(&piece))?;
            }
            Node::Directory(inner) => {
                write_line(output, &(name, Record::Directory { entries: inner.names().len() }))?;
                write_tree(output, inner)?;
            }
            Node::Unreadable(reason) => write_line(output, &(name, Record::Unreadable(reason.to_string())))?,
        }
    }
    Ok(())
}

fn read_tree(
    input: &mut impl BufRead,
    entries: usize,
    depth: usize,
    counter: &mut Counter<'_>,
    meter: &Meter<'_>,
) -> io::Result<Tree> {
    let read_entry = |_| {
        let (name, record): (String, _) = read_line(input)?;
        counter.count(depth, if let Record::File { length } = record { length } else { 0 })?;
        meter.reserve_entry(&name)?;
        let node = match record {
            Record::File { length } => Node::File(meter.read_file(input.take(length as u64), length as u64)?),
            Record::Directory { entries } => {
                Node::Directory(read_tree(input, entries, depth + 1, counter, meter)?)
            }
            Record::Unreadable(reason) => Node::Unreadable(reason.into()),
        };
        Ok((name, node))
    };
    (0..entries).map(read_entry).collect::<io::Result<Vec<_>>>().map(Tree::new)
}

fn write_line(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(output, "{}", serde_json::to_string(value)?)
}

fn read_line<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    input.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
