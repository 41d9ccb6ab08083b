//! The evaluator as a WebAssembly component: the exports of `wit/evaluator.wit`.

#[cfg(target_family = "wasm")]
mod allocator;
#[cfg(target_family = "wasm")]
mod bulk_memory;
#[cfg(target_family = "wasm")]
mod compare_memory;
mod diagnostic;
mod host;

#[expect(unsafe_code, reason = "the canonical ABI passes raw pointers, and wit-bindgen writes that code")]
#[expect(clippy::too_many_arguments, reason = "the canonical ABI passes each field of a record apart")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "evaluator", generate_all });

    use super::Evaluator;
    export!(Evaluator);
}

#[cfg(target_family = "wasm")]
use std::arch::wasm32::memory_grow;
use std::rc::Rc;

use bindings::function_kcl::evaluator::types::{Compatibility, Difference, Format, Switches, Unit};
use bindings::{Compilation, Diagnostic, Evaluation, Guest, ImportRequest, Outcome, Source};
use host::Imports;
use kcl_evaluator::{self as kcl, Inputs};

struct Evaluator;

impl Guest for Evaluator {
    fn scan(source: Source) -> Result<Vec<ImportRequest>, Diagnostic> {
        let inputs: Rc<dyn Inputs> = Rc::new(Imports::default());
        let request = |kcl::ImportRequest { span, dots, segments, referenced, optional }| ImportRequest {
            place: kcl::Place::from(span).into(),
            dots,
            segments,
            referenced,
            optional,
        };
        Ok(kcl::scan(&inputs, &source.into())?.into_iter().map(request).collect())
    }

    fn lambdas(source: Source) -> Result<Vec<String>, Diagnostic> {
        let inputs: Rc<dyn Inputs> = Rc::new(Imports::default());
        Ok(kcl::lambdas(&inputs, &source.into())?)
    }

    fn compile(
        Compilation { name, source, imports, dependencies }: Compilation,
    ) -> Result<Vec<u8>, Diagnostic> {
        let inputs: Rc<dyn Inputs> = Rc::new(Imports::default());
        let compilation =
            kcl::Compilation { name, source: source.into(), imports, dependencies: units(dependencies) };
        Ok(kcl::compile(&inputs, &compilation)?)
    }

    fn evaluate(evaluation: Evaluation) -> Result<Outcome, Diagnostic> {
        let imports = Rc::new(Imports::default());
        let outcome = kcl::evaluate(imports.clone(), evaluation.into());
        // Malformed bytes read as empty, so whatever the program made of them is wrong.
        if imports.saw_malformed_value() {
            return Err(
                kcl::Diagnostic::evaluation("a value in the request is not a valid protobuf Struct").into()
            );
        }
        let kcl::Outcome { output, warnings, differences } = outcome?;
        Ok(Outcome {
            output,
            warnings: warnings.into_iter().map(Diagnostic::from).collect(),
            differences: differences.into_iter().map(Difference::from).collect(),
        })
    }
}

fn units(units: Vec<Unit>) -> Vec<(String, kcl::Input)> {
    units.into_iter().map(|unit| (unit.name, unit.artifact.into())).collect()
}

impl From<Source> for kcl::Source {
    fn from(Source { files, overrides, compatibility }: Source) -> kcl::Source {
        kcl::Source {
            files: files.into_iter().map(Into::into).collect(),
            overrides,
            compatibility: compatibility.into(),
        }
    }
}

impl From<Evaluation> for kcl::Evaluation {
    fn from(evaluation: Evaluation) -> kcl::Evaluation {
        let is_on = |switch| evaluation.switches.contains(switch);
        kcl::Evaluation {
            units: units(evaluation.units),
            strict_range_check: is_on(Switches::STRICT_RANGE_CHECK),
            working_directory: evaluation.working_directory,
            variables: evaluation.variables,
            compatibility: evaluation.compatibility.into(),
            output: kcl::Output {
                format: match evaluation.format {
                    Format::Protobuf => kcl::Format::Protobuf,
                    Format::Json => kcl::Format::Json,
                    Format::Yaml => kcl::Format::Yaml,
                },
                selectors: evaluation.selectors,
                focus: evaluation.focus,
                sort_keys: is_on(Switches::SORT_KEYS),
                show_hidden: is_on(Switches::SHOW_HIDDEN),
                disable_none: is_on(Switches::DISABLE_NONE),
                include_schema_type_path: is_on(Switches::INCLUDE_SCHEMA_TYPE_PATH),
                is_inline_source: is_on(Switches::INLINE_SOURCE),
                max_bytes: evaluation.max_output_bytes as usize,
            },
        }
    }
}

impl From<Compatibility> for kcl::Compatibility {
    fn from(compatibility: Compatibility) -> kcl::Compatibility {
        match compatibility {
            Compatibility::None => kcl::Compatibility::None,
            Compatibility::UpToV0122 => kcl::Compatibility::UpToV0122,
            Compatibility::V0123 => kcl::Compatibility::V0123,
        }
    }
}

impl From<kcl::Difference> for Difference {
    fn from(kcl::Difference { switch, place }: kcl::Difference) -> Difference {
        let release = |release: &kcl::Compatibility| match release {
            kcl::Compatibility::None => Compatibility::None,
            kcl::Compatibility::UpToV0122 => Compatibility::UpToV0122,
            kcl::Compatibility::V0123 => Compatibility::V0123,
        };
        let releases = switch.releases().iter().map(release).collect();
        Difference { name: switch.name().into(), place: place.map(Into::into), releases }
    }
}
