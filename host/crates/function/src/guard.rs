//! Runs a program as older releases of function-kcl would, so that nobody loses a resource by moving.

use fkw_crossplane::guard;
use fkw_crossplane::proto::RunFunctionResponse;
use fkw_linker::Difference;
use fkw_program::Compatibility;
use fkw_sandbox::{Failure, Meter};
use fkw_scheduler::Lease;

use crate::options::Evaluation;
use crate::steps::Steps;

impl Steps {
    /// Returns `response`, or a fatal result if it would undo what an older release evidently made.
    pub(crate) async fn guard(
        &self,
        lease: &Lease,
        evaluation: &Evaluation,
        response: RunFunctionResponse,
        differences: &[Difference],
    ) -> Result<RunFunctionResponse, Failure> {
        let request = evaluation.call.request();
        if !guard::applies(request, &response) {
            return Ok(response);
        }
        for release in Compatibility::RELEASES {
            let met = differences.iter().filter(|difference| difference.releases.contains(&release));
            let met: Vec<_> =
                met.map(|it| guard::Difference { name: it.name.clone(), place: it.place.clone() }).collect();
            if met.is_empty() {
                continue;
            }
            let (call, unheard) = (evaluation.under(release), Meter::new(0));
            let output = match self.evaluator.evaluate(lease, &evaluation.program, &call, &unheard).await {
                Ok(output) => output,
                // A release on which the program fails has made nothing.
                Err(Failure::Diagnostic(_)) => continue,
                Err(failure) => return Err(failure),
            };
            let older = self.apply(lease, evaluation, output.bytes).await?.response;
            if let Err(message) = guard::check(request, &response, &older, release, &met) {
                return Ok(request.fail(message));
            }
        }
        Ok(response)
    }
}
