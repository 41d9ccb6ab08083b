//! A file's text, and places in it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fkw_program::{Place, Size};

const MAX_FILE_SIZE: usize = 256 << 20;

#[derive(Debug)]
pub(super) struct Text {
    pub name: String,
    /// False if no file holds this text, so that its line numbers would mislead.
    pub has_lines: bool,
    /// Every line ends in a line feed alone.
    pub contents: String,
}

impl Text {
    pub fn new(name: String, contents: &str) -> Self {
        // Files that were joined with `cat` keep each one's byte-order mark.
        let contents = contents.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
        Self { name, has_lines: true, contents }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() <= MAX_FILE_SIZE, "{name}: the file is larger than {}", Size(MAX_FILE_SIZE));
        Self::decode(name, &bytes)
    }

    pub fn decode(name: String, bytes: &[u8]) -> Result<Self> {
        // A byte-order mark selects UTF-16, which Windows PowerShell writes.
        let (contents, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let text = Self::new(name, &contents);
        let line = || 1 + text.contents.lines().take_while(|line| !line.contains('\u{fffd}')).count();
        ensure!(!is_malformed, "{}: this is not UTF-8 text; save the file as UTF-8", text.place(line()));
        Ok(text)
    }

    pub fn place(&self, line: usize) -> Place {
        Place { file: self.name.clone(), line: if self.has_lines { line } else { 0 }, column: 0 }
    }
}
