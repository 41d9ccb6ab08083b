//! What a caller asks of one evaluation.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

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
#[derive(Default)]
pub struct Call {
    /// Ends the call, waiting or running. So does dropping its future.
    pub deadline: Option<Instant>,
    pub format: Format,
    /// If the result is one map that has the first of these keys, only these keys are encoded.
    pub focus: &'static [&'static str],
    /// All that `file.read_env` can see.
    pub variables: Arc<[(String, String)]>,
    /// These win over the program's own `-D` options.
    pub options: Option<Arc<dyn OptionProvider>>,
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
#[derive(Debug, Default)]
pub struct Inputs(Vec<Bytes>);

impl Inputs {
    /// Copies nothing. The guest cannot address more than the first 4 GiB.
    pub fn add(&mut self, bytes: Bytes) -> Input {
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        let input = Input { index: narrow(self.0.len()), length: narrow(bytes.len()) };
        self.0.push(bytes);
        input
    }

    pub fn get(&self, index: u32) -> Option<&Bytes> {
        self.0.get(index as usize)
    }
}
