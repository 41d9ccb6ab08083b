//! One call as a worker runs it: link, evaluate, and check the answer.

use std::sync::Arc;

use fkw_program::{Program, Switches};
use fkw_sandbox::{EvalContext, EvalOptions, Failure, Format, Inputs, InstanceInputs, Limit, Meter, wit};
use fkw_scheduler::Lease;

use crate::link::{Linked, Linker};
use crate::render::{Draft, Renderer};
use crate::{Difference, Output};

const MAX_WARNINGS: usize = 16;
const MAX_DIFFERENCES: usize = 64;

impl crate::Evaluator {
    /// Compiles what is not cached, and runs the program.
    ///
    /// It must run in a task of the sandbox's scheduler, and `lease` must have an instance's slot.
    pub async fn evaluate(
        &self,
        lease: &Lease,
        program: &Arc<Program>,
        call: &EvalOptions,
        meter: &Arc<Meter>,
    ) -> Result<Output, Failure> {
        // An attempt that was preempted may have printed.
        meter.take_printed();
        let _trim = TrimOnDrop(&self.linker);
        let linked = self.linker.link(lease, program, call.compatibility, meter).await?;
        let _pinned = lease.reserve(linked.artifact_size).await?;
        let mut inputs = Inputs::default();
        let evaluation = self.describe(program, call, &linked, &mut inputs);
        let given = InstanceInputs { inputs, meter: meter.clone(), lease: lease.clone() };
        let context = EvalContext::new(program.clone(), linked.units.clone(), call);

        let answer = self.sandbox.evaluate(&evaluation, given, context).await?;
        let units: Vec<_> = linked.units.iter().map(|unit| unit.files.as_slice()).collect();
        let renderer = Renderer { program, units: &units, max_size: self.sandbox.limits.max_error_size };
        let outcome = match answer {
            Ok(outcome) if outcome.output.len() <= self.sandbox.limits.max_output_size => outcome,
            Ok(_) | Err(wit::Diagnostic { kind: wit::DiagnosticKind::OutputSize, .. }) => {
                return Err(Failure::Limit(Limit::OutputSize(self.sandbox.limits.max_output_size)));
            }
            Err(error) => return Err(Failure::Diagnostic(renderer.render(&Draft::from(error)).await)),
        };
        let mut output =
            Output { bytes: outcome.output.into(), warnings: Vec::new(), differences: Vec::new() };
        for warning in outcome.warnings.into_iter().take(MAX_WARNINGS) {
            let warning = wit::Diagnostic { kind: wit::DiagnosticKind::Warning, ..warning };
            output.warnings.push(renderer.render(&Draft::from(warning)).await);
        }
        for wit::Difference { name, place, releases } in outcome.differences.into_iter().take(MAX_DIFFERENCES)
        {
            let (name, place) = (renderer.name(&name), renderer.file_and_line(place).await);
            output.differences.push(Difference {
                name,
                place,
                releases: releases.into_iter().map(Into::into).collect(),
            });
        }
        Ok(output)
    }

    fn describe(
        &self,
        program: &Program,
        call: &EvalOptions,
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
            max_output_bytes: u32::try_from(self.sandbox.limits.max_output_size).unwrap_or(u32::MAX),
            compatibility: call.compatibility.into(),
        }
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
