//! From a call's input to its program, under the policy. The rules come before every cache.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use fkw_crossplane::proto::RunFunctionResponse;
use fkw_crossplane::{Call, Lookup, Request, SourceFrom, View};
use fkw_fetch::{Error, ErrorKind};
use fkw_policy::{Entry, Subject, Violation};
use fkw_program::{Problem, Program};
use fkw_sources::Scope;

use crate::options::Evaluation;
use crate::ruling::Ruling;
use crate::steps::{REQUEST_DIVISOR, Steps};

const NO_POLICY: &str = "spec.sourceFrom runs the tenant's own code, which needs a --policy with an entry \
    that has sources.tenantCode: true";

/// Why a call runs no program.
pub(crate) enum Halt {
    /// Crossplane has to fetch the program first.
    Ask(Box<RunFunctionResponse>),
    Input(Box<Problem>),
    /// The text of a fatal result.
    Fatal(String),
    /// Why the source or a dependency cannot be had.
    Source(String),
}

impl Steps {
    /// `request` becomes what the program may see of it. Only its secrets may be masked in an answer to
    /// a tenant's code, or a mask would confirm a guess at the others.
    pub(crate) async fn prepare(
        &self,
        call: Call,
        request: &mut Arc<Request>,
        ruling: &Arc<Ruling>,
        time: SystemTime,
        deadline: Option<Instant>,
    ) -> Result<Evaluation, Halt> {
        let (shared, whole) = (ruling.clone(), request.clone());
        let size =
            if call.input().source_from.is_some() { whole.size() } else { whole.size() / REQUEST_DIVISOR };
        let (call, view) = self.offload.run(size, move || admit(call, &whole, &shared)).await?;
        fkw_scheduler::set_allowance(ruling.allowance());
        *request = call.shared_request().clone();
        let program = self.resolve(&call, view.as_deref(), ruling, deadline).await?;
        ruling.note_program(&program);
        let variables =
            if call.input().runs_tenants_code() { Arc::default() } else { self.variables.clone() };
        Ok(Evaluation { call: Arc::new(call), program, time, variables, view, ruling: ruling.clone() })
    }

    async fn resolve(
        &self,
        call: &Call,
        view: Option<&View>,
        ruling: &Ruling,
        deadline: Option<Instant>,
    ) -> Result<Arc<Program>, Halt> {
        let (input, entry) = (call.input(), ruling.entry());
        let request = fkw_sources::Request {
            source: &input.source,
            dependencies: view.map_or(&input.dependencies, |view| &view.dependencies),
            config: &input.config,
            credentials: &input.credentials,
            insecure: input.insecure,
            deadline,
        };
        let open = Scope { files: view.map(|view| &view.files), ..Scope::default() };
        let plainly = |error: Error| Halt::Source(error.to_string());
        let Some(entry) = entry else {
            return self.resolver.resolve_in(request, open).await.map_err(plainly);
        };

        let rules =
            if input.runs_tenants_code() { entry.tenant_sources().map_err(refused)? } else { &entry.sources };
        let scope = Scope { rules: Some(rules), namespace: Subject::of(call.request()).namespace, ..open };
        let error = match self.resolver.resolve_in(request, scope).await {
            Ok(program) => return Ok(program),
            Err(error) => error,
        };
        match violation(entry, &error) {
            Some(violation) => ruling.judge(call.shared_request(), vec![violation]).map_err(Halt::Fatal)?,
            None if ruling.is_enforced() || !rules.changes_fetching() => return Err(plainly(error)),
            // Such as an outage, in which only the cache without the rules has a copy.
            None => {}
        }
        self.resolver.resolve_in(request, open).await.map_err(plainly)
    }
}

/// All the checks that need no source. Returns the call as its program sees it.
fn admit(call: Call, whole: &Arc<Request>, ruling: &Ruling) -> Result<(Call, Option<Arc<View>>), Halt> {
    let source_from = call.input().source_from.clone();
    let is_tenants = call.input().runs_tenants_code();
    if is_tenants {
        ruling.note_tenants_code();
    }
    let judge = |request: &Arc<Request>, violations: Vec<Violation>| {
        ruling.judge(request, violations).map_err(Halt::Fatal)
    };
    judge(whole, Vec::from_iter(ruling.mismatch()))?;
    match (ruling.entry(), &source_from) {
        (None, _) if is_tenants => return Err(Halt::Fatal(NO_POLICY.to_owned())),
        (Some(entry), _) if is_tenants => judge(whole, Vec::from_iter(entry.tenant_sources().err()))?,
        (Some(entry), Some(SourceFrom::ConfigMap { namespace, name })) => {
            let scope =
                Scope { rules: Some(&entry.sources), namespace: Subject::of(whole).namespace, files: None };
            let error = scope.check_config_map(namespace, name).err();
            judge(whole, Vec::from_iter(error.and_then(|error| violation(entry, &error))))?;
        }
        _ => {}
    }
    let (call, view) = match source_from {
        None => (call, None),
        Some(from) => match from.look_up(call).map_err(Halt::Fatal)? {
            Lookup::Found(call, view) => (*call, Some(Arc::from(view))),
            Lookup::Ask(response) => {
                ruling.note_response(whole, &response);
                return Err(Halt::Ask(response));
            }
        },
    };
    if let Some(entry) = ruling.entry() {
        judge(call.shared_request(), entry.check_request(call.request(), is_tenants))?;
    }
    Ok((call, view))
}

fn violation(entry: &Entry, error: &Error) -> Option<Violation> {
    let ErrorKind::Forbidden(rule) = error.kind() else { return None };
    Some(entry.violation(rule, error.to_string()))
}

fn refused(violation: Violation) -> Halt {
    Halt::Fatal(violation.to_string())
}
