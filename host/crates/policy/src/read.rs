//! An entry's `read`: which objects of the cluster a program may be given.

use fkw_crossplane::proto::{ResourceSelector, RunFunctionRequest, RunFunctionResponse};
use serde::Deserialize;

use crate::kind::{KindPattern, any_matches};
use crate::pattern::NamespacePattern;
use crate::syntax::filled;
use crate::violation::{Findings, cut};
use crate::{Kind, Object, Subject};

const RULE: &str = "read";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadRule {
    kinds: Vec<KindPattern>,
    /// None is every namespace, and cluster-scoped objects.
    #[serde(default, deserialize_with = "filled")]
    namespaces: Option<Vec<NamespacePattern>>,
}

/// The rules, as they apply to one call.
#[derive(Clone, Copy)]
pub(crate) struct Reads<'a> {
    pub rules: &'a [ReadRule],
    pub subject: Subject<'a>,
    pub is_tenants_code: bool,
}

impl Reads<'_> {
    /// An empty namespace is a cluster-scoped object's, or a selector's that covers them all.
    fn allow(self, kind: Kind<'_>, namespace: &str) -> bool {
        let covers = |pattern: &NamespacePattern| pattern.matches(namespace, self.subject.namespace);
        self.rules.iter().any(|rule| {
            any_matches(&rule.kinds, kind)
                && rule.namespaces.as_ref().is_none_or(|all| all.iter().any(covers))
        })
    }

    pub fn allow_selector(self, selector: &ResourceSelector) -> bool {
        self.allow(Kind::new(&selector.api_version, &selector.kind), selector.namespace())
    }

    /// `reader` and `name` say who reads, for the message.
    fn check(self, reader: &str, name: &str, kind: Kind<'_>, namespace: &str, findings: &mut Findings<'_>) {
        if self.allow(kind, namespace) {
            return;
        }
        let name = cut(name);
        match cut(namespace) {
            "" => findings.add(RULE, format_args!("{reader} {name:?} reads {kind} across the cluster")),
            other => {
                findings.add(RULE, format_args!("{reader} {name:?} reads {kind} in namespace {other:?}"))
            }
        }
    }

    /// Checks what is read on behalf of a composed object, which lies in one of `places`.
    pub fn check_resource(
        self,
        name: &str,
        object: &Object<'_>,
        places: [&str; 2],
        findings: &mut Findings<'_>,
    ) {
        for (kind, namespace) in object.reads() {
            self.check("the resource", name, kind, namespace, findings);
        }
        let Some(named) = object.connection_secret_namespace() else { return };
        // The object's own namespace wins if its kind has one, and we cannot tell whether it does.
        for namespace in places.into_iter().chain([named]).filter(|namespace| !namespace.is_empty()) {
            if self.is_tenants_code || self.subject.namespace != Some(namespace) {
                let reader = "the writeConnectionSecretToRef of";
                self.check(reader, name, Kind::new("v1", "Secret"), namespace, findings);
            }
        }
    }

    /// What the step declares arrives without being asked for.
    pub fn check_request(self, request: &RunFunctionRequest, findings: &mut Findings<'_>) {
        for (key, group) in request.required_resources.iter().chain(&request.extra_resources) {
            for item in &group.items {
                let object = item.object();
                let namespace = object.text(&["metadata", "namespace"]);
                self.check("the requirement", key, Kind::of(&object), namespace, findings);
            }
        }
    }

    pub fn check_response(self, response: &RunFunctionResponse, findings: &mut Findings<'_>) {
        let Some(wanted) = &response.requirements else { return };
        for (key, selector) in wanted.resources.iter().chain(&wanted.extra_resources) {
            let kind = Kind::new(&selector.api_version, &selector.kind);
            self.check("the requirement", key, kind, selector.namespace(), findings);
        }
    }
}
