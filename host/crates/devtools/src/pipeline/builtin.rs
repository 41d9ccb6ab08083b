//! The other functions that nearly every pipeline has, run in this process.

mod environment;

use anyhow::{Result, ensure};
use fkw_crossplane::proto::{RunFunctionRequest, RunFunctionResponse};
use fkw_crossplane::readiness::{self, Rules};
use regex_lite::Regex;

use super::Step;
use crate::manifest::Object;
use crate::terminal;

const CEL_FIELDS: [&str; 2] = ["celHealthCheckCustomization", "celHealthCheckCustomizationFrom"];
const GO_DURATION: &str = r"^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$";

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
                input.iter().try_for_each(check_auto_ready_input)?;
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

fn check_auto_ready_input(input: &Object) -> Result<()> {
    input.refuse_unknown(&[&["apiVersion", "kind", "metadata", "ttl"][..], &CEL_FIELDS].concat())?;
    let ttl: String = input.parse(&["ttl"])?;
    let duration = Regex::new(GO_DURATION).expect("the pattern is valid");
    ensure!(
        ttl.is_empty() || duration.is_match(&ttl),
        "{}: expected a duration such as 90s or 1h30m, but found {ttl:?}",
        input.place(&["ttl"])
    );
    for field in CEL_FIELDS.into_iter().filter(|field| input.get(&[field]).is_some()) {
        let place = input.place(&[field]);
        terminal::warn(format_args!(
            "{place}: {field} is ignored, as it is without function-auto-ready's alpha feature gate"
        ));
    }
    Ok(())
}
