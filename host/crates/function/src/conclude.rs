//! From a program's response to the step's, under the policy.

use std::sync::Arc;

use fkw_crossplane::proto::RunFunctionResponse;
use fkw_crossplane::{Request, View};

use crate::options::Evaluation;
use crate::ruling::Ruling;
use crate::steps::{REQUEST_DIVISOR, Steps};

impl Steps {
    /// `size` is that of the program's output.
    pub(crate) async fn conclude(
        &self,
        evaluation: &Evaluation,
        response: RunFunctionResponse,
        size: usize,
    ) -> RunFunctionResponse {
        let Evaluation { call, view, ruling, .. } = evaluation;
        if view.is_none() && ruling.is_idle() || response.fatal_message().is_some() {
            return response;
        }
        let (request, view, ruling) = (call.shared_request().clone(), view.clone(), ruling.clone());
        let size = size + request.size() / REQUEST_DIVISOR;
        let check = move || {
            conclude(&request, view.as_deref(), &ruling, response)
                .unwrap_or_else(|message| request.fail(message))
        };
        self.offload.run(size, check).await
    }
}

/// The error is the text of a fatal result.
fn conclude(
    request: &Arc<Request>,
    view: Option<&View>,
    ruling: &Ruling,
    mut response: RunFunctionResponse,
) -> Result<RunFunctionResponse, String> {
    ruling.note_response(request, &response);
    if let Some(entry) = ruling.entry() {
        ruling.judge(request, entry.check_response(request, view, &response))?;
    }
    if let Some(least) = ruling.limits().min_ttl
        && let Some(ttl) = response.meta.as_mut().and_then(|meta| meta.ttl.as_mut())
        // Zero is for ever.
        && ttl.seconds != 0
    {
        ttl.seconds = ttl.seconds.max(least.as_secs_f64().ceil() as i64);
    }
    if let Some(view) = view {
        view.restore(&mut response);
    }
    Ok(response)
}
