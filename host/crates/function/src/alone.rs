//! Runs a program for `eval` and `test`: under the function's limits, but with no request around it.

use std::sync::Arc;

use fkw_linker::Report;
use fkw_program::Program;
use fkw_sandbox::{EvalOptions, Failure, Format, Limit};
use fkw_scheduler::Owner;

use crate::Function;

impl Function {
    pub async fn evaluate_alone(&self, program: Arc<Program>, format: Format) -> Report {
        let call = EvalOptions { format, ..self.call_alone() };
        let mut report = self.steps.evaluator.run(&self.scheduler, Owner::default(), program, call).await;
        // The sandbox's own limit is a multiple of the flag that the message names.
        if let Err(Failure::Limit(Limit::OutputSize(size))) = &mut report.result {
            *size = self.steps.bounds.max_response_size;
        }
        report
    }

    /// The names of the top-level lambdas in one of a program's files.
    pub async fn lambdas(&self, program: Arc<Program>, file: &str) -> Result<Vec<String>, Failure> {
        self.steps.evaluator.lambdas(&self.scheduler, program, file.to_owned(), self.call_alone()).await
    }

    fn call_alone(&self) -> EvalOptions {
        let compatibility = self.steps.compatibility.unwrap_or_default();
        EvalOptions { compatibility, variables: self.steps.variables.clone(), ..EvalOptions::default() }
    }
}
