//! What a program is given: Crossplane's types, in the terms of the sandbox and of the sources.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use fkw_crossplane::{Call, Compatibility, FOCUS};
use fkw_program::{Config, Program, Switches};
use fkw_sandbox::{Format, Inputs, OptionProvider};

/// A call whose program has been found. Every run of it sees the same options and the same time.
pub(super) struct Evaluation {
    pub call: Arc<Call>,
    pub program: Arc<Program>,
    pub time: SystemTime,
    pub variables: Arc<[(String, String)]>,
}

impl Evaluation {
    pub fn under(&self, compatibility: Compatibility) -> fkw_sandbox::Call {
        fkw_sandbox::Call {
            time: self.time,
            compatibility: for_sandbox(compatibility),
            format: Format::Protobuf,
            focus: &FOCUS,
            variables: self.variables.clone(),
            options: Some(Arc::new(BuiltInOptions {
                call: self.call.clone(),
                inline: self.program.is_inline(),
            })),
        }
    }
}

pub(super) fn for_sandbox(compatibility: Compatibility) -> fkw_sandbox::Compatibility {
    match compatibility {
        Compatibility::None => fkw_sandbox::Compatibility::None,
        Compatibility::UpToV0122 => fkw_sandbox::Compatibility::UpToV0122,
        Compatibility::V0123 => fkw_sandbox::Compatibility::V0123,
    }
}

/// `config.debug` has no counterpart: all that it does in function-kcl is to rewrite source files.
pub(super) fn source_config(config: fkw_crossplane::Config) -> Config {
    Config {
        arguments: config.arguments,
        settings: config.settings,
        overrides: config.overrides,
        path_selectors: config.path_selectors,
        vendor: config.vendor,
        switches: Switches {
            sort_keys: config.sort_keys,
            show_hidden: config.show_hidden,
            disable_none: config.disable_none,
            strict_range_check: config.strict_range_check,
            include_schema_type_path: false,
        },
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
