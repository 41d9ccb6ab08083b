//! The policy as it applies to one call, and what the call has done under it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fkw_crossplane::proto::{ResourceSelector, RunFunctionResponse};
use fkw_crossplane::{Masker, Request};
use fkw_policy::{Entry, Limits, Mode, Policy, Subject, Violation};
use fkw_program::{Program, Size};
use fkw_sandbox::{Limit, Usage};
use fkw_scheduler::{Allowance, lock};

use crate::audit::{Audit, Listing};

/// Caller and worker share it, so that a call that is cut off still has its audit line.
pub(crate) struct Ruling {
    /// None if there is no policy.
    found: Option<Result<Arc<Entry>, Violation>>,
    mode: Mode,
    is_tenants_code: AtomicBool,
    /// Whether to note what is composed and required.
    lists: bool,
    audit: Mutex<Audit>,
}

impl Ruling {
    /// The whole call is judged by this version of the policy.
    pub fn new(policy: Option<&Policy>, request: &Request, lists: bool) -> Arc<Self> {
        Arc::new(Self {
            found: policy.map(|policy| policy.entry_for(Subject::of(request)).cloned()),
            mode: policy.map(|policy| policy.mode).unwrap_or_default(),
            is_tenants_code: false.into(),
            lists,
            audit: Mutex::default(),
        })
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.found.as_ref()?.as_deref().ok()
    }

    /// Why there is no entry, if there is a policy.
    pub fn mismatch(&self) -> Option<Violation> {
        self.found.as_ref()?.as_ref().err().cloned()
    }

    pub fn is_enforced(&self) -> bool {
        self.mode == Mode::Enforce || self.is_tenants_code.load(Relaxed)
    }

    /// Whether there is anything to do with a response.
    pub fn is_idle(&self) -> bool {
        self.found.is_none() && !self.lists
    }

    /// Those that are in force.
    pub fn limits(&self) -> Limits {
        self.entry().filter(|_| self.is_enforced()).map(|entry| entry.limits).unwrap_or_default()
    }

    pub fn allowance(&self) -> Allowance {
        let Limits { cpu_time, weight, .. } = self.limits();
        Allowance { max_cpu_time: cpu_time, weight }
    }

    /// From now on the policy is enforced. Without a policy a tenant's code does not run at all, and
    /// audit mode must not allow more than that.
    pub fn note_tenants_code(&self) {
        self.is_tenants_code.store(true, Relaxed);
    }

    /// Notes the violations. The error is the text of a fatal result, unless the policy only audits.
    pub fn judge(&self, request: &Arc<Request>, violations: Vec<Violation>) -> Result<(), String> {
        let mode = if self.is_enforced() { Mode::Enforce } else { Mode::Audit };
        let refusal = violations.first().filter(|_| mode == Mode::Enforce).map(Violation::to_string);
        if !violations.is_empty() {
            let masker = Masker::new(request.clone());
            for mut violation in violations {
                masker.mask(&mut violation.what);
                self.note(violation, mode);
            }
        }
        refusal.map_or(Ok(()), Err)
    }

    /// Whether `read` takes the place of the server's rule about Secrets. In audit mode it only adds to it.
    pub fn decides(&self, request: &Request, selector: &ResourceSelector) -> bool {
        let is_tenants_code = self.is_tenants_code.load(Relaxed);
        let is_allowed = self.entry().and_then(|entry| entry.may_require(request, is_tenants_code, selector));
        is_allowed.is_some_and(|is_allowed| is_allowed || self.is_enforced())
    }

    /// If the limit is the entry's own, notes that and returns the text of a fatal result.
    pub fn claim(&self, limit: Limit) -> Option<String> {
        let own = self.limits();
        let is_own = match limit {
            Limit::CpuTime(time) => own.cpu_time == Some(time),
            Limit::Memory(size) => own.memory == Some(size),
            _ => false,
        };
        let violation = self.excess(limit).filter(|_| is_own)?;
        self.note(violation.clone(), Mode::Enforce);
        Some(violation.to_string())
    }

    pub fn note_program(&self, program: &Arc<Program>) {
        lock(&self.audit).program = Some(program.clone());
    }

    pub fn note_response(&self, request: &Arc<Request>, response: &RunFunctionResponse) {
        if self.lists {
            let listing = Listing::of(request, response);
            lock(&self.audit).listing = listing;
        }
    }

    /// Ends the call. In audit mode no limit of the entry has stopped it, so its usage is compared now.
    pub fn close(&self, usage: Usage) -> Audit {
        if let Some(Entry { limits, .. }) = self.entry().filter(|_| !self.is_enforced()) {
            let time = limits.cpu_time.filter(|&most| usage.cpu_time > most).map(Limit::CpuTime);
            let memory = limits.memory.filter(|&most| usage.peak_memory > most).map(Limit::Memory);
            for violation in time.into_iter().chain(memory).filter_map(|limit| self.excess(limit)) {
                self.note(violation, Mode::Audit);
            }
        }
        let audit = std::mem::take(&mut *lock(&self.audit));
        Audit { entry: self.found.clone().and_then(Result::ok), ..audit }
    }

    fn excess(&self, limit: Limit) -> Option<Violation> {
        let (rule, what) = match limit {
            Limit::CpuTime(time) => {
                ("limits.cpuTime", format!("the call needs more than {time:?} of CPU time"))
            }
            Limit::Memory(size) => ("limits.memory", format!("the program needs more than {}", Size(size))),
            _ => return None,
        };
        Some(self.entry()?.violation(rule, what))
    }

    /// An attempt that is preempted finds the same again.
    fn note(&self, violation: Violation, mode: Mode) {
        let (violations, found) = (&mut lock(&self.audit).violations, (violation, mode));
        if !violations.contains(&found) {
            violations.push(found);
        }
    }
}
