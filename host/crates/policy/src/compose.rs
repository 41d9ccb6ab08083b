//! An entry's `compose`: which resources a step may make or change.

use fkw_crossplane::Request;
use fkw_crossplane::proto::{Resource, RunFunctionResponse, State};
use fkw_crossplane::value::Map;
use serde::Deserialize;

use crate::Subject;
use crate::kind::{KindPattern, any_matches};
use crate::objects::{self, Object};
use crate::pattern::NamespacePattern;
use crate::read::Reads;
use crate::syntax::filled;
use crate::violation::{Findings, cut};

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
    let earlier = &request.message().desired;
    resources(&response.desired)
        .filter(|(name, now)| resource(earlier, name).is_none_or(|it| it.body() != now.body()))
        .map(|(name, now)| (name.as_str(), now.object()))
}

pub(crate) fn resources(state: &Option<State>) -> impl Iterator<Item = (&String, &Resource)> {
    state.iter().flat_map(|state| &state.resources)
}

fn resource<'a>(state: &'a Option<State>, name: &str) -> Option<&'a Resource> {
    state.as_ref()?.resources.get(name)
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
                let places = places(subject, request, name, &object);
                for namespace in places.into_iter().chain(object.target_namespaces()) {
                    self.check_namespace(subject, name, &object, namespace, findings);
                }
                if let Some(path) = object.unchecked_patch() {
                    let (name, path) = (cut(name), cut(path));
                    let what =
                        format_args!("{name:?} has its provider set {path:?}, which cannot be checked");
                    findings.add("compose", what);
                }
                if let Some(reads) = reads {
                    reads.check_resource(name, &object, places, findings);
                }
            }
        }
        self.check_earlier(request, response, findings);
        if let Some(most) = self.max_resources.filter(|&most| count > most) {
            findings.add("compose.maxResources", format_args!("{count} resources, where {most} are allowed"));
        }
    }

    /// To replace an earlier step's resource is to delete it, and to withhold one is to prevent it.
    fn check_earlier(&self, request: &Request, response: &RunFunctionResponse, findings: &mut Findings<'_>) {
        for (name, earlier) in resources(&request.message().desired) {
            let verb = match resource(&response.desired, name) {
                Some(now) if now.body() == earlier.body() => continue,
                Some(_) => "changes an earlier step's",
                None => "withholds an earlier step's",
            };
            objects::within(earlier.object())
                .for_each(|object| self.check_kind(name, verb, &object, findings));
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

    fn check_namespace(
        &self,
        subject: Subject<'_>,
        name: &str,
        object: &Object<'_>,
        namespace: &str,
        findings: &mut Findings<'_>,
    ) {
        let is_allowed = namespace.is_empty()
            || subject.namespace == Some(namespace)
            || match &self.namespaces {
                Some(patterns) => patterns.iter().any(|it| it.matches(namespace, subject.namespace)),
                None => subject.namespace.is_none(),
            };
        if !is_allowed {
            let (name, kind, namespace) = (cut(name), object.kind, cut(namespace));
            findings
                .add("compose.namespaces", format_args!("{name:?} has {kind} for namespace {namespace:?}"));
        }
    }
}

/// The namespaces in which an object may end up. Either may be empty.
fn places<'a>(subject: Subject<'a>, request: &'a Request, name: &str, object: &Object<'a>) -> [&'a str; 2] {
    match subject.namespace {
        _ if object.is_wrapped => [object.namespace(), ""],
        // Crossplane puts a namespaced XR's resources in its namespace.
        Some(own) if subject.is_namespaced => [own, ""],
        // It keeps a resource that exists where it is, whatever namespace is desired.
        _ => {
            let observed = resource(&request.message().observed, name);
            [object.namespace(), observed.map_or("", |it| it.object().text(&["metadata", "namespace"]))]
        }
    }
}
