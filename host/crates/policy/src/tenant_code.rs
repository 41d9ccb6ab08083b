//! Keeps a tenant's code from the context and from other steps' resources. It cannot see them, but it can guess.

use std::collections::BTreeSet;

use fkw_crossplane::proto::RunFunctionResponse;
use fkw_crossplane::value::Map;
use fkw_crossplane::{Request, View, order};

use crate::compose::resources;
use crate::objects;
use crate::violation::{Findings, cut};

pub(crate) const RULE: &str = "sources.tenantCode";

/// `whole` is the request as it came, and `visible` what the program was shown of it.
pub(crate) fn check(
    view: &View,
    whole: &Request,
    visible: &Request,
    response: &RunFunctionResponse,
    findings: &mut Findings<'_>,
) {
    if response.context.is_some() {
        findings.add(RULE, format_args!("a tenant's code sets the context"));
    }
    let own: BTreeSet<_> = resources(&visible.message().observed).map(|(name, _)| name).collect();
    let all = resources(&whole.message().desired).chain(resources(&whole.message().observed));
    let (mut names, mut taken) = (BTreeSet::from_iter(order::withheld_earlier(whole)), BTreeSet::new());
    for (name, resource) in all.filter(|(name, _)| !own.contains(name)) {
        names.insert(name.as_str());
        taken.extend(identities(resource.object()));
    }
    for (name, resource) in resources(&response.desired) {
        if name.is_empty() {
            // Crossplane would believe its own annotation about its name.
            findings.add(RULE, format_args!("a resource has no name"));
        } else if names.contains(name.as_str()) {
            findings.add(RULE, format_args!("{:?} is the name of another step's resource", cut(name)));
        } else if let Some((kind, object)) = identities(resource.object()).find(|it| taken.contains(it)) {
            let (name, object) = (cut(name), cut(object));
            findings
                .add(RULE, format_args!("{name:?} is the {kind} {object:?}, which another step composes"));
        }
    }
    // That step's resource would take the name in the cluster, and the status, that the tenant chose.
    if let Some(name) = view.taken_over() {
        findings.add(
            RULE,
            format_args!("an earlier step composes {:?}, which the tenant's code made", cut(name)),
        );
    }
}

/// The kind, in lower case, and the name. The namespace is left out, because Crossplane may yet fill it in.
fn identities(resource: Map<'_>) -> impl Iterator<Item = (String, &str)> {
    let named = objects::within(resource).map(|object| (object.kind, object.name));
    named.filter(|(_, name)| !name.is_empty()).map(|(kind, name)| (kind.to_string().to_lowercase(), name))
}
