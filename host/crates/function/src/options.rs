//! What a program is given: its options, its time and the release that it runs as.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use fkw_crossplane::{Call, FOCUS, View};
use fkw_program::{Compatibility, Program};
use fkw_sandbox::{EvalOptions, Format, Inputs, OptionProvider};

use crate::ruling::Ruling;

/// A call whose program has been found. Every run of it sees the same options and the same time.
pub(crate) struct Evaluation {
    pub call: Arc<Call>,
    pub program: Arc<Program>,
    pub time: SystemTime,
    pub variables: Arc<[(String, String)]>,
    /// If the program came by `spec.sourceFrom`.
    pub view: Option<Arc<View>>,
    pub ruling: Arc<Ruling>,
}

impl Evaluation {
    pub fn under(&self, compatibility: Compatibility) -> EvalOptions {
        EvalOptions {
            time: self.time,
            compatibility,
            format: Format::Protobuf,
            focus: &FOCUS,
            variables: self.variables.clone(),
            max_memory: self.ruling.limits().memory,
            options: Some(Arc::new(BuiltInOptions {
                call: self.call.clone(),
                inline: self.program.is_inline(),
            })),
        }
    }
}

struct BuiltInOptions {
    call: Arc<Call>,
    inline: bool,
}

impl OptionProvider for BuiltInOptions {
    fn find(&self, name: &str, inputs: &mut Inputs) -> Option<Bytes> {
        self.call.option(name, self.inline, &mut |bytes| inputs.add(bytes).index)
    }
}
