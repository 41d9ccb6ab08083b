//! Runs a program for `eval`: under the function's limits, but with no request around it.

use std::sync::Arc;

use fkw_sandbox::{Call, Failure, Format, Limit, Report};
use fkw_sources::Program;

use super::Function;

impl Function {
    pub async fn evaluate_alone(&self, program: Arc<Program>, format: Format) -> Result<Report, Failure> {
        let call = Call { format, variables: self.variables.clone(), ..Call::default() };
        let mut report = self.sandbox.enter("", 0)?.evaluate(program, call).await;
        // The sandbox's own limit is a multiple of the flag that the message names.
        if let Err(Failure::Limit(Limit::OutputSize(size))) = &mut report.result {
            *size = self.bounds.max_response_size;
        }
        Ok(report)
    }
}
