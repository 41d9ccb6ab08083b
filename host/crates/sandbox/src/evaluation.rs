//! One call as a worker runs it: link, evaluate, and check the answer.

use std::sync::Arc;

use bytes::Bytes;
use fkw_sources::{Program, Switches};

use crate::guest::{Guest, Provisions, Surroundings, wit};
use crate::link::{Linked, Linker};
use crate::meter::Meter;
use crate::render::{Draft, Renderer};
use crate::{Call, Diagnostic, Failure, Format, Inputs, Limit, Limits};

const MAX_WARNINGS: usize = 16;

pub(crate) struct Evaluator {
    pub guest: Arc<Guest>,
    pub linker: Linker,
    pub limits: Limits,
}

pub(crate) struct Success {
    pub output: Bytes,
    pub warnings: Vec<Diagnostic>,
}

impl Evaluator {
    pub async fn run(
        self: Arc<Self>,
        program: Arc<Program>,
        call: Call,
        meter: Arc<Meter>,
    ) -> Result<Success, Failure> {
        let _trim = TrimOnDrop(&self.linker);
        let linked = self.linker.link(&program, &meter).await?;
        let mut inputs = Inputs::default();
        let evaluation = self.describe(&program, &call, &linked, &mut inputs);
        let provisions = Provisions { inputs, meter, pinned: linked.artifact_size() };
        let surroundings = Surroundings::new(program.clone(), linked.units.clone(), call.options);

        let too_large = Failure::Limit(Limit::OutputSize(self.limits.max_output_size));
        let outcome = match self.guest.evaluate(&evaluation, provisions, surroundings).await? {
            Ok(outcome) if outcome.output.len() <= self.limits.max_output_size => outcome,
            Ok(_) | Err(wit::Diagnostic { kind: wit::DiagnosticKind::OutputSize, .. }) => {
                return Err(too_large);
            }
            Err(error) => return Err(Failure::Diagnostic(self.render(&program, &linked, error).await)),
        };
        let mut warnings = Vec::new();
        for warning in outcome.warnings.into_iter().take(MAX_WARNINGS) {
            let warning = wit::Diagnostic { kind: wit::DiagnosticKind::Warning, ..warning };
            warnings.push(self.render(&program, &linked, warning).await);
        }
        Ok(Success { output: outcome.output.into(), warnings })
    }

    fn describe(
        &self,
        program: &Program,
        call: &Call,
        linked: &Linked,
        inputs: &mut Inputs,
    ) -> wit::Evaluation {
        let units = linked.units.iter().map(|unit| wit::Unit {
            name: unit.name.to_string(),
            artifact: inputs.add(unit.artifact.clone()).into(),
        });
        wit::Evaluation {
            units: units.collect(),
            selectors: program.options().selectors.clone(),
            switches: switches(program.options().switches),
            working_directory: program.layout().working_directory.clone(),
            variables: call.variables.to_vec(),
            format: match call.format {
                Format::Protobuf => wit::Format::Protobuf,
                Format::Json => wit::Format::Json,
                Format::Yaml => wit::Format::Yaml,
            },
            focus: call.focus.iter().map(|&key| key.to_owned()).collect(),
            max_output_bytes: u32::try_from(self.limits.max_output_size).unwrap_or(u32::MAX),
        }
    }

    async fn render(&self, program: &Program, linked: &Linked, diagnostic: wit::Diagnostic) -> Diagnostic {
        let units: Vec<_> = linked.units.iter().map(|unit| unit.files.as_slice()).collect();
        let renderer = Renderer { program, units: &units, max_size: self.limits.max_error_size };
        renderer.render(&Draft::from(diagnostic)).await
    }
}

fn switches(switches: Switches) -> wit::Switches {
    let Switches { sort_keys, show_hidden, disable_none, strict_range_check, include_schema_type_path } =
        switches;
    let flags = [
        (sort_keys, wit::Switches::SORT_KEYS),
        (show_hidden, wit::Switches::SHOW_HIDDEN),
        (disable_none, wit::Switches::DISABLE_NONE),
        (strict_range_check, wit::Switches::STRICT_RANGE_CHECK),
        (include_schema_type_path, wit::Switches::INCLUDE_SCHEMA_TYPE_PATH),
    ];
    flags.into_iter().filter(|&(on, _)| on).fold(wit::Switches::empty(), |all, (_, flag)| all | flag)
}

/// However a call ends, what it alone kept in the cache can then go.
struct TrimOnDrop<'a>(&'a Linker);

impl Drop for TrimOnDrop<'_> {
    fn drop(&mut self) {
        self.0.trim();
    }
}
