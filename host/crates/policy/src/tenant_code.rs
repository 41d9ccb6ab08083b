//! Keeps a tenant's code from the context and from other steps' resources. It cannot see them, but it can guess.

use std::collections::BTreeSet;

use fkw_crossplane::Request;
use fkw_crossplane::proto::RunFunctionResponse;
use fkw_crossplane::value::Map;

use crate::compose::resources;
use crate::objects;
use crate::violation::{Findings, cut};

pub(crate) const RULE: &str = "sources.tenantCode";

/// `whole` is the request as it came, and `visible` what the program was shown of it.
pub(crate) fn check(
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
    let (mut names, mut taken) = (BTreeSet::new(), BTreeSet::new());
    for (name, resource) in all.filter(|(name, _)| !own.contains(name)) {
        names.insert(name);
        taken.extend(identities(resource.object()));
    }
    for (name, resource) in resources(&response.desired) {
        if names.contains(name) {
            findings.add(RULE, format_args!("{:?} is the name of another step's resource", cut(name)));
        } else if let Some((kind, object)) = identities(resource.object()).find(|it| taken.contains(it)) {
            let (name, object) = (cut(name), cut(object));
            findings
                .add(RULE, format_args!("{name:?} is the {kind} {object:?}, which another step composes"));
        }
    }
}

/// The kind, in lower case, and the name. The namespace is left out, because Crossplane may yet fill it in.
fn identities(resource: Map<'_>) -> impl Iterator<Item = (String, &str)> {
    let named = objects::within(resource).map(|object| (object.kind, object.text(&["metadata", "name"])));
    named.filter(|(_, name)| !name.is_empty()).map(|(kind, name)| (kind.to_string().to_lowercase(), name))
}
