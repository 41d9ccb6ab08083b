//! An entry's `compose`: which resources a step may make or change.

use fkw_crossplane::proto::{Resource, RunFunctionResponse, State};
use fkw_crossplane::value::Map;
use fkw_crossplane::{CLAIM_NAMESPACE_LABEL, Request};
use serde::Deserialize;

use crate::Subject;
use crate::kind::{KindPattern, any_matches};
use crate::objects::{self, Object};
use crate::pattern::NamespacePattern;
use crate::read::Reads;
use crate::syntax::filled;
use crate::violation::{Findings, cut};

/// The fields by which a nested XR would pass for another tenant's.
const CLAIM_PATHS: [&[&str]; 2] =
    [&["spec", "claimRef", "namespace"], &["metadata", "labels", CLAIM_NAMESPACE_LABEL]];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Compose {
    #[serde(deserialize_with = "filled")]
    pub allow: Option<Vec<KindPattern>>,
    deny: Vec<KindPattern>,
    /// Besides the tenant's own.
    #[serde(deserialize_with = "filled")]
    namespaces: Option<Vec<NamespacePattern>>,
    #[serde(deserialize_with = "filled")]
    max_resources: Option<usize>,
}

/// The desired resources that a step has added or changed, by name.
pub fn composed<'a>(
    request: &'a Request,
    response: &'a RunFunctionResponse,
) -> impl Iterator<Item = (&'a str, Map<'a>)> {
    resources(&response.desired)
        .filter(|(name, resource)| earlier(request, name).is_none_or(|it| it.body() != resource.body()))
        .map(|(name, resource)| (name.as_str(), resource.object()))
}

pub(crate) fn resources(state: &Option<State>) -> impl Iterator<Item = (&String, &Resource)> {
    state.iter().flat_map(|state| &state.resources)
}

fn earlier<'a>(request: &'a Request, name: &str) -> Option<&'a Resource> {
    request.message().desired.as_ref()?.resources.get(name)
}

impl Compose {
    pub fn check(
        &self,
        subject: Subject<'_>,
        reads: Option<Reads<'_>>,
        request: &Request,
        response: &RunFunctionResponse,
        findings: &mut Findings<'_>,
    ) {
        let mut count = 0;
        for (name, resource) in composed(request, response) {
            count += 1;
            for object in objects::within(resource) {
                self.check_kind(name, if object.is_wrapped { "wraps" } else { "is" }, &object, findings);
                self.check_namespaces(subject, name, &object, findings);
                if let Some(path) = object.unchecked_patch() {
                    let (name, path) = (cut(name), cut(path));
                    let what =
                        format_args!("{name:?} has its provider set {path:?}, which cannot be checked");
                    findings.add("compose", what);
                }
                if let Some(reads) = reads {
                    for (kind, namespace) in object.reads() {
                        reads.check("the resource", name, kind, namespace, findings);
                    }
                }
            }
            // To replace a resource is to delete it.
            for object in earlier(request, name).into_iter().flat_map(|it| objects::within(it.object())) {
                self.check_kind(name, "changes an earlier step's", &object, findings);
            }
        }
        if let Some(most) = self.max_resources.filter(|&most| count > most) {
            findings.add("compose.maxResources", format_args!("{count} resources, where {most} are allowed"));
        }
    }

    fn check_kind(&self, name: &str, verb: &str, object: &Object<'_>, findings: &mut Findings<'_>) {
        let kind = object.kind;
        let rule = if [kind].into_iter().chain(kind.item()).any(|kind| any_matches(&self.deny, kind)) {
            "compose.deny"
        } else if self.allow.as_ref().is_some_and(|allow| !any_matches(allow, kind)) {
            "compose.allow"
        } else {
            return;
        };
        findings.add(rule, format_args!("{:?} {verb} {kind}", cut(name)));
    }

    fn check_namespaces(
        &self,
        subject: Subject<'_>,
        name: &str,
        object: &Object<'_>,
        findings: &mut Findings<'_>,
    ) {
        if subject.namespace.is_none() && self.namespaces.is_none() {
            return;
        }
        // Crossplane itself puts a namespaced XR's resources in its namespace.
        let is_moved = subject.is_namespaced && !object.is_wrapped;
        let place = (!is_moved).then(|| object.text(&["metadata", "namespace"]));
        for namespace in place.into_iter().chain(CLAIM_PATHS.map(|path| object.text(path))) {
            let is_allowed = namespace.is_empty()
                || subject.namespace == Some(namespace)
                || self.namespaces.iter().flatten().any(|it| it.matches(namespace, subject.namespace));
            if !is_allowed {
                let (name, kind, namespace) = (cut(name), object.kind, cut(namespace));
                findings.add(
                    "compose.namespaces",
                    format_args!("{name:?} has {kind} for namespace {namespace:?}"),
                );
            }
        }
    }
}
