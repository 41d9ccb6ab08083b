//! A file's text, in whichever encoding it was saved, and places in it.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::{fmt, str};

use anyhow::{Context, Result, anyhow, ensure};
use fkw_program::Size;

const MAX_FILE_SIZE: usize = 256 << 20;

#[derive(Debug)]
pub(super) struct Text {
    name: String,
    /// Every line ends in a line feed alone.
    pub contents: String,
}

/// Shown as `file:line`.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: usize,
}

impl Text {
    pub fn new(name: String, contents: &str) -> Self {
        // Files that were joined with `cat` keep each one's byte-order mark.
        let contents = contents.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
        Self { name, contents: contents.trim_start_matches('\u{feff}').to_owned() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() <= MAX_FILE_SIZE, "{name}: the file is larger than {}", Size(MAX_FILE_SIZE));
        match decode(&bytes) {
            Ok(contents) => Ok(Self::new(name, &contents)),
            Err(line) => Err(anyhow!("{name}:{line}: this is not UTF-8 text; save the file as UTF-8")),
        }
    }

    pub fn place(&self, line: usize) -> Place<'_> {
        Place { file: &self.name, line }
    }
}

/// Windows PowerShell saves a command's output as UTF-16. The error is the first line that is not text.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let line_after = |bytes: &[u8]| 1 + bytes.iter().filter(|&&byte| byte == b'\n').count();
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (units, odd) = bytes.as_chunks();
        let mut text = String::new();
        for character in char::decode_utf16(units.iter().copied().map(unit)) {
            text.push(character.map_err(|_| line_after(text.as_bytes()))?);
        }
        if odd.is_empty() { Ok(text) } else { Err(line_after(text.as_bytes())) }
    };
    let text = match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes)?,
        _ => str::from_utf8(bytes).map_err(|error| line_after(&bytes[..error.valid_up_to()]))?.to_owned(),
    };
    match text.find('\0') {
        Some(offset) => Err(line_after(&text.as_bytes()[..offset])),
        None => Ok(text),
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}
