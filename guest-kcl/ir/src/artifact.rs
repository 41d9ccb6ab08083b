//! The artifact: flat bytes whose parts are addressed by offset, and read only when needed.
//!
//! ```text
//! header | lambdas, schemas and checked types, in any order | schema table | exports | unit
//! ```
//!
//! The header and the table are rows of two little-endian `u32`: an offset and a length. `codec` has the
//! format of the other parts.

use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::{Input, Inputs};

use crate::codec::{self, Stored};
use crate::{Export, Lambda, Schema, Unit};

const ROW_BYTES: u32 = 8;
const HEADER_BYTES: u32 = 3 * ROW_BYTES;

/// A part of an artifact.
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub(crate) offset: u32,
    pub(crate) length: u32,
}

impl Chunk {
    fn to_row(self) -> [u8; ROW_BYTES as usize] {
        (u64::from(self.length) << 32 | u64::from(self.offset)).to_le_bytes()
    }

    fn from_row(bytes: &[u8], row: usize) -> Result<Chunk> {
        let row = u64::from_le_bytes(*bytes.as_chunks().0.get(row).ok_or_else(damaged)?);
        Ok(Chunk { offset: row as u32, length: (row >> 32) as u32 })
    }
}

pub struct Writer {
    bytes: Vec<u8>,
}

impl Default for Writer {
    fn default() -> Writer {
        Writer { bytes: vec![0; HEADER_BYTES as usize] }
    }
}

impl Writer {
    pub fn lambda(&mut self, lambda: &Lambda) -> Chunk {
        self.encode(lambda)
    }

    pub fn schema(&mut self, schema: &Schema) -> Chunk {
        self.encode(schema)
    }

    pub fn raw(&mut self, bytes: &[u8]) -> Chunk {
        let chunk = Chunk { offset: self.bytes.len() as u32, length: bytes.len() as u32 };
        self.bytes.extend_from_slice(bytes);
        chunk
    }

    pub fn finish(mut self, schemas: &[Chunk], exports: Vec<Export>, unit: &Unit) -> Vec<u8> {
        let table: Vec<u8> = schemas.iter().flat_map(|chunk| chunk.to_row()).collect();
        let header = [self.raw(&table), self.encode(&exports), self.encode(unit)].map(Chunk::to_row);
        self.bytes[..HEADER_BYTES as usize].copy_from_slice(header.as_flattened());
        self.bytes
    }

    fn encode(&mut self, part: &impl Stored) -> Chunk {
        self.raw(&codec::encode(part))
    }
}

/// An artifact that the host holds.
pub struct Artifact {
    inputs: Rc<dyn Inputs>,
    input: Input,
    header: Vec<u8>,
}

impl Artifact {
    pub fn open(inputs: Rc<dyn Inputs>, input: Input) -> Result<Artifact> {
        let mut artifact = Artifact { inputs, input, header: Vec::new() };
        artifact.header = artifact.raw(Chunk { offset: 0, length: HEADER_BYTES })?;
        Ok(artifact)
    }

    pub fn schema(&self, index: u32) -> Result<Schema> {
        let table = Chunk::from_row(&self.header, 0)?;
        if index >= table.length / ROW_BYTES {
            return Err(damaged());
        }
        let row =
            self.raw(Chunk { offset: table.offset.saturating_add(index * ROW_BYTES), length: ROW_BYTES })?;
        self.decode(Chunk::from_row(&row, 0)?)
    }

    pub fn exports(&self) -> Result<Vec<Export>> {
        self.decode(Chunk::from_row(&self.header, 1)?)
    }

    pub fn unit(&self) -> Result<Unit> {
        self.decode(Chunk::from_row(&self.header, 2)?)
    }

    pub fn lambda(&self, chunk: Chunk) -> Result<Lambda> {
        self.decode(chunk)
    }

    pub fn raw(&self, chunk: Chunk) -> Result<Vec<u8>> {
        match chunk.offset.checked_add(chunk.length) {
            Some(end) if end <= self.input.length => {
                Ok(self.inputs.read(self.input.index, chunk.offset, chunk.length))
            }
            _ => Err(damaged()),
        }
    }

    fn decode<T: Stored>(&self, chunk: Chunk) -> Result<T> {
        codec::decode(&self.raw(chunk)?).ok_or_else(damaged)
    }
}

fn damaged() -> Diagnostic {
    Diagnostic::limit("a compiled unit is damaged; this is a fault in the evaluator, not in the program")
}
