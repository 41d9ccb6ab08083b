//! The other functions that nearly every pipeline has, run in this process.

mod environment;

use anyhow::Result;
use fkw_crossplane::proto::{RunFunctionRequest, RunFunctionResponse};
use fkw_crossplane::readiness::{self, Rules};

use super::Step;
use crate::terminal;

#[derive(Clone, Copy)]
pub enum Builtin {
    AutoReady,
    EnvironmentConfigs,
}

/// Each with the last part of its package's name, and the group of its input.
const KNOWN: [(Builtin, &str, &str); 2] = [
    (Builtin::AutoReady, "function-auto-ready", "autoready.fn.crossplane.io"),
    (Builtin::EnvironmentConfigs, "function-environment-configs", "environmentconfigs.fn.crossplane.io"),
];

impl Builtin {
    /// Recognises a step by its Function's package, else by its input's type, else by the Function's name.
    pub fn of(step: &Step, package: &str) -> Option<Self> {
        let repository = package.rsplit('/').next().and_then(|last| last.split([':', '@']).next());
        let by_package = KNOWN.iter().find(|(_, name, _)| repository == Some(name));
        let known = by_package.or_else(|| match &step.input {
            Some(input) => KNOWN.iter().find(|(.., group)| input.is(group, "Input")),
            None => KNOWN
                .iter()
                .find(|(_, name, _)| step.function.ends_with(name.trim_start_matches("function-"))),
        });
        known.map(|(builtin, ..)| *builtin)
    }

    pub fn run(self, step: &Step, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
        let mut response = RunFunctionResponse {
            desired: request.desired.clone(),
            context: request.context.clone(),
            ..Default::default()
        };
        match (self, &step.input) {
            (Self::AutoReady, input) => {
                for field in ["celHealthCheckCustomization", "celHealthCheckCustomizationFrom"] {
                    if let Some(input) = input.as_ref().filter(|input| input.get(&[field]).is_some()) {
                        let place = input.place(&[field]);
                        terminal::warn(format_args!(
                            "{place}: {field} is ignored, as it is without function-auto-ready's alpha feature gate"
                        ));
                    }
                }
                readiness::mark(
                    &request.observed,
                    response.desired.get_or_insert_default(),
                    Rules::AutoReady,
                );
            }
            (Self::EnvironmentConfigs, Some(input)) => environment::run(input, request, &mut response)?,
            (Self::EnvironmentConfigs, None) => {}
        }
        Ok(response)
    }
}
