//! `spec.orderDeletion`: a Usage for each dependency, so that Crossplane deletes in the reverse order.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::graph::Graph;
use crate::proto::{Ready, Resource, State};
use crate::value::{Map, from_json};
use crate::{Notice, observed};

const API_VERSION: &str = "protection.crossplane.io/v1beta1";
/// Each Usage is far larger than the annotation that asks for it.
const MAX_USAGES: usize = 2000;

/// A Usage refers to both resources by name, so it is added once both exist.
pub(super) fn add(
    graph: &Graph,
    state: &Option<State>,
    desired: &mut State,
    notices: &mut Vec<Notice>,
) -> Result<(), String> {
    if graph.edges().count() > MAX_USAGES {
        return Err(format!("spec.orderDeletion would add more than {MAX_USAGES} Usages"));
    }
    let observed = observed::resources(state).iter();
    let observed: BTreeMap<_, _> = observed.filter_map(|(name, it)| Some((&**name, target(it)?))).collect();
    for (user, used) in graph.edges() {
        let (Some(by), Some(of)) = (observed.get(user), observed.get(used)) else { continue };
        let Some(usage) = usage(by, of) else {
            notices.push(Notice::NoUsage { by: user.to_owned(), of: used.to_owned() });
            continue;
        };
        let name = format!("{user}-uses-{used}");
        let resource = Resource {
            resource: usage.as_object().map(from_json),
            ready: Ready::True.into(),
            ..Resource::default()
        };
        if desired.resources.insert(name.clone(), resource).is_some() {
            return Err(format!("spec.orderDeletion needs the resource name {name:?}, which is taken"));
        }
    }
    Ok(())
}

struct Target<'a> {
    reference: Json,
    namespace: &'a str,
}

fn target(resource: &Resource) -> Option<Target<'_>> {
    let object = Map::parse(resource.body()).ok()?;
    let reference = json!({
        "apiVersion": object.text(&["apiVersion"]),
        "kind": object.text(&["kind"]),
        "resourceRef": {"name": object.text(&["metadata", "name"])},
    });
    Some(Target { reference, namespace: object.text(&["metadata", "namespace"]) })
}

/// Returns `None` if only `by` has a namespace, which neither kind of Usage can express.
fn usage(by: &Target<'_>, of: &Target<'_>) -> Option<Json> {
    let spec = json!({"by": by.reference, "of": of.reference, "replayDeletion": true});
    let mut usage = json!({"apiVersion": API_VERSION, "kind": "Usage", "spec": spec});
    match (by.namespace, of.namespace) {
        ("", "") => usage["kind"] = "ClusterUsage".into(),
        (_, "") => return None,
        ("", namespace) => usage["metadata"]["namespace"] = namespace.into(),
        (namespace, other) => {
            usage["metadata"]["namespace"] = namespace.into();
            if other != namespace {
                usage["spec"]["of"]["resourceRef"]["namespace"] = other.into();
            }
        }
    }
    Some(usage)
}
