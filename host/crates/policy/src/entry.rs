//! One item of `tenants`, and the checks that it makes of a call.

use fkw_crossplane::proto::{ResourceSelector, RunFunctionResponse};
use fkw_crossplane::{Request, View};
use fkw_sources::Rules;
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::compose::Compose;
use crate::read::{ReadRule, Reads};
use crate::sources::{ReadFile, Sources};
use crate::subject::Match;
use crate::syntax::{Mistake, filled};
use crate::violation::Findings;
use crate::{Limits, Subject, Violation, tenant_code};

const MAX_NAME_BYTES: usize = 253;

/// An entry as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntrySyntax {
    pub name: Spanned<String>,
    #[serde(default, rename = "match", deserialize_with = "filled")]
    conditions: Option<Match>,
    #[serde(default, deserialize_with = "filled")]
    sources: Option<Sources>,
    #[serde(default, deserialize_with = "filled")]
    compose: Option<Compose>,
    #[serde(default, deserialize_with = "filled")]
    read: Option<Vec<ReadRule>>,
    #[serde(default, deserialize_with = "filled")]
    limits: Option<Limits>,
}

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    pub limits: Limits,
    /// For the source that a step names.
    pub sources: Rules,
    /// For the dependencies of a tenant's code. None if it may bring none.
    tenant_sources: Option<Rules>,
    pub(crate) conditions: Match,
    compose: Compose,
    read: Option<Vec<ReadRule>>,
}

impl Entry {
    pub(crate) fn new(syntax: EntrySyntax, read_file: ReadFile<'_>) -> Result<Self, Mistake> {
        let EntrySyntax { name, conditions, sources, compose, read, limits } = syntax;
        let (conditions, sources) = (conditions.unwrap_or_default(), sources.unwrap_or_default());
        let (compose, limits) = (compose.unwrap_or_default(), limits.unwrap_or_default());
        let mistake = |cause: &str| Mistake::at(name.referenced, format!("entry {:?}: {cause}", name.value));
        conditions.validate().and(sources.validate()).map_err(mistake)?;
        if !(1..=MAX_NAME_BYTES).contains(&name.value.len()) {
            return Err(mistake("a name has 1 to 253 characters"));
        }
        let runs_tenant_code = sources.tenant_code == Some(true);
        if runs_tenant_code && compose.allow.is_none() {
            return Err(mistake("sources.tenantCode needs a compose.allow list"));
        }
        let (sources, tenant_sources) = sources.into_rules(read_file)?;
        let tenant_sources = runs_tenant_code.then_some(tenant_sources);
        Ok(Self { name: name.value, limits, sources, tenant_sources, conditions, compose, read })
    }

    pub fn violation(&self, rule: &'static str, what: String) -> Violation {
        Violation { entry: Some(self.name.clone()), rule, what }
    }

    /// The rules for a tenant's code, if the entry lets it run.
    pub fn tenant_sources(&self) -> Result<&Rules, Violation> {
        let refusal =
            || self.violation(tenant_code::RULE, "spec.sourceFrom runs the tenant's own code".into());
        self.tenant_sources.as_ref().ok_or_else(refusal)
    }

    /// Whether `read` allows a requirement. None if the entry leaves that to the server's default.
    pub fn may_require(
        &self,
        request: &Request,
        is_tenants_code: bool,
        selector: &ResourceSelector,
    ) -> Option<bool> {
        Some(self.reads(Subject::of(request), is_tenants_code)?.allow_selector(selector))
    }

    /// Checks the objects that a program is about to be given.
    pub fn check_request(&self, request: &Request, is_tenants_code: bool) -> Vec<Violation> {
        let mut findings = Findings::new(&self.name);
        if let Some(reads) = self.reads(Subject::of(request), is_tenants_code) {
            reads.check_request(request.message(), &mut findings);
        }
        findings.violations
    }

    /// `request` is what the program saw, and `view` is given if the program came from the cluster.
    pub fn check_response(
        &self,
        request: &Request,
        view: Option<&View>,
        response: &RunFunctionResponse,
    ) -> Vec<Violation> {
        let (subject, mut findings) = (Subject::of(request), Findings::new(&self.name));
        let whole = view.and_then(View::hidden_from_tenant);
        let reads = self.reads(subject, whole.is_some());
        if let Some(reads) = reads {
            reads.check_response(response, &mut findings);
        }
        self.compose.check(subject, reads, request, response, &mut findings);
        if let Some((view, whole)) = view.zip(whole) {
            tenant_code::check(view, whole, request, response, &mut findings);
        }
        findings.violations
    }

    /// A tenant's code reads nothing by default.
    fn reads<'a>(&'a self, subject: Subject<'a>, is_tenants_code: bool) -> Option<Reads<'a>> {
        let rules = self.read.as_deref().or(is_tenants_code.then_some(&[]))?;
        Some(Reads { rules, subject, is_tenants_code })
    }
}
