//! What a caller asks of one evaluation.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use fkw_program::{Compatibility, File};

/// How the result is encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// A `google.protobuf.ListValue` with one item for each document.
    #[default]
    Protobuf,
    /// The text that the official evaluator prints.
    Json,
    Yaml,
}

/// All that an evaluation depends on besides its program.
#[derive(Clone)]
pub struct EvalOptions {
    /// What the program's clock shows throughout. A clock that moved would let it time its neighbours.
    pub time: SystemTime,
    pub compatibility: Compatibility,
    pub format: Format,
    /// If the result is one map that has the first of these keys, only these keys are encoded.
    pub focus: &'static [&'static str],
    /// All that `file.read_env` can see.
    pub variables: Arc<[(String, String)]>,
    /// These win over the program's own `-D` options.
    pub options: Option<Arc<dyn OptionProvider>>,
    /// Replaces the sandbox's limit for the evaluation. Compiling is shared, and so keeps that limit.
    pub max_memory: Option<usize>,
}

impl Default for EvalOptions {
    fn default() -> Self {
        let (compatibility, format, focus, variables, options) = Default::default();
        Self { time: SystemTime::now(), compatibility, format, focus, variables, options, max_memory: None }
    }
}

/// Builds the value of `option(name)` when a program first asks for it.
pub trait OptionProvider: Send + Sync {
    /// A `Value` of `wit/value.proto`, which may refer to bytes that were added to `inputs`.
    ///
    /// It runs on a worker, at the tenant's expense, and cannot be interrupted. Once it has given
    /// a value for a name, it is not asked for that name again.
    fn find(&self, name: &str, inputs: &mut Inputs) -> Option<Bytes>;
}

/// The `Input` message of `wit/value.proto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    pub index: u32,
    pub length: u32,
}

/// All the bytes that one instance can read.
#[derive(Clone, Debug, Default)]
pub struct Inputs(Vec<Readable>);

#[derive(Clone, Debug)]
enum Readable {
    Bytes(Bytes),
    /// Decompressed only as it is read.
    File(File),
}

impl Inputs {
    /// Copies nothing. The guest cannot address more than the first 4 GiB.
    pub fn add(&mut self, bytes: Bytes) -> Input {
        self.push(bytes.len(), Readable::Bytes(bytes))
    }

    pub fn add_file(&mut self, file: File) -> Input {
        self.push(file.len(), Readable::File(file))
    }

    /// Returns `None` unless all of `range` lies in that input.
    pub(crate) fn read(&self, index: u32, range: Range<usize>) -> Option<Bytes> {
        match self.0.get(index as usize)? {
            Readable::Bytes(bytes) => (range.end <= bytes.len()).then(|| bytes.slice(range)),
            Readable::File(file) => (range.end <= file.len()).then(|| file.read(range)),
        }
    }

    fn push(&mut self, length: usize, readable: Readable) -> Input {
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        let input = Input { index: narrow(self.0.len()), length: narrow(length) };
        self.0.push(readable);
        input
    }
}
