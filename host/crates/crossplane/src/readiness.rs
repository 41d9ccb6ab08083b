//! Decides from an observed resource whether it is ready, as function-auto-ready 0.7 does.

use crate::observed;
use crate::proto::{Ready, State};
use crate::value::{Map, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Exactly those of function-auto-ready.
    AutoReady,
    /// Also counts as ready the kinds that never report a status.
    Extended,
}

/// Marks the desired resources that are observed and ready, unless a step has set their readiness.
pub fn mark(observed: &Option<State>, desired: &mut State, rules: Rules) {
    for (name, resource) in &mut desired.resources {
        let is_ready =
            || observed::resources(observed).get(name).is_some_and(|it| is_ready(it.body(), rules));
        if resource.ready() == Ready::Unspecified && is_ready() {
            resource.set_ready(Ready::True);
        }
    }
}

pub(crate) fn is_ready(observed: &[u8], rules: Rules) -> bool {
    Map::parse(observed).is_ok_and(|object| {
        is_healthy(&object)
            || ready_condition(&object).is_some_and(|it| it.text(&["status"]) == "True")
            || (rules == Rules::Extended && has_no_status(&object))
    })
}

/// The checks for Kubernetes' own kinds.
fn is_healthy(object: &Map<'_>) -> bool {
    let number = |path: &[&str]| match object.at(path) {
        Some(Value::Number(number)) => Some(number),
        _ => None,
    };
    let count = |field: &str| number(&["status", field]);
    let text = |field: &str| object.text(&["status", field]);
    let replicas = || number(&["spec", "replicas"]).or(Some(1.0));
    let all_equal = |wanted: Option<f64>, fields: &[&str]| {
        wanted.is_some() && fields.iter().all(|field| count(field) == wanted)
    };
    let has_address = || !list(object, &["status", "loadBalancer", "ingress"]).is_empty();
    match (object.text(&["apiVersion"]), object.text(&["kind"])) {
        ("v1", "ConfigMap" | "Secret" | "ServiceAccount" | "Namespace") => true,
        ("v1", "Service") => object.text(&["spec", "type"]) != "LoadBalancer" || has_address(),
        ("v1", "PersistentVolumeClaim") => text("phase") == "Bound",
        // A running Pod is ready by its `Ready` condition, like any other kind.
        ("v1", "Pod") => text("phase") == "Succeeded",
        ("apps/v1", "Deployment") => {
            all_equal(replicas(), &["updatedReplicas", "availableReplicas"]) && is_true(object, "Available")
        }
        ("apps/v1", "StatefulSet") => {
            all_equal(replicas(), &["readyReplicas", "currentReplicas"])
                && !text("currentRevision").is_empty()
                && text("currentRevision") == text("updateRevision")
        }
        ("apps/v1", "DaemonSet") => all_equal(
            count("desiredNumberScheduled"),
            &["numberReady", "updatedNumberScheduled", "numberAvailable"],
        ),
        ("apps/v1", "ReplicaSet") => {
            count("observedGeneration").unwrap_or(0.0) >= number(&["metadata", "generation"]).unwrap_or(0.0)
                && !is_true(object, "ReplicaFailure")
                && count("availableReplicas").or(Some(0.0)) >= replicas()
        }
        ("batch/v1", "Job") => first_true(object, &["Complete", "Failed", "Suspended"]) == Some("Complete"),
        ("batch/v1", "CronJob") => {
            // The API server writes times in UTC with whole seconds, so they sort as text.
            let (scheduled, succeeded) = (text("lastScheduleTime"), text("lastSuccessfulTime"));
            let is_running = !list(object, &["status", "active"]).is_empty();
            matches!(object.at(&["spec", "suspend"]), Some(Value::Bool(true)))
                || (!scheduled.is_empty() && (is_running || succeeded >= scheduled))
        }
        ("autoscaling/v2", "HorizontalPodAutoscaler") => {
            let types = [
                "ScalingActive",
                "ScalingLimited",
                "FailedGetScale",
                "FailedUpdateScale",
                "FailedGetResourceMetric",
                "InvalidSelector",
            ];
            matches!(first_true(object, &types), Some("ScalingActive" | "ScalingLimited"))
        }
        ("networking.k8s.io/v1", "Ingress") => has_address(),
        _ => false,
    }
}

fn has_no_status(object: &Map<'_>) -> bool {
    let group = object.text(&["apiVersion"]).rsplit_once('/').unwrap_or_default().0;
    match (group, object.text(&["kind"])) {
        ("rbac.authorization.k8s.io", _)
        | ("networking.k8s.io", "NetworkPolicy")
        | ("storage.k8s.io", "StorageClass")
        | ("policy", "PodDisruptionBudget")
        | ("apiextensions.crossplane.io", "EnvironmentConfig") => true,
        // A few providers do report on their configuration, and then that decides.
        (_, "ProviderConfig" | "ClusterProviderConfig") => ready_condition(object).is_none(),
        _ => false,
    }
}

/// Of several, Crossplane reads the first.
fn ready_condition<'a>(object: &Map<'a>) -> Option<Map<'a>> {
    conditions(object).find(|condition| condition.text(&["type"]) == "Ready")
}

fn is_true(object: &Map<'_>, condition: &str) -> bool {
    first_true(object, &[condition]).is_some()
}

/// Returns the type of the first true condition that has one of these types.
fn first_true<'a>(object: &Map<'a>, types: &[&str]) -> Option<&'a str> {
    let met = conditions(object).filter(|condition| condition.text(&["status"]) == "True");
    met.map(|condition| condition.text(&["type"])).find(|found| types.contains(found))
}

fn conditions<'a>(object: &Map<'a>) -> impl Iterator<Item = Map<'a>> + use<'a> {
    list(object, &["status", "conditions"]).into_iter().filter_map(|condition| match condition {
        Value::Map(condition) => Some(condition),
        _ => None,
    })
}

fn list<'a>(object: &Map<'a>, path: &[&str]) -> Vec<Value<'a>> {
    match object.at(path) {
        Some(Value::List(list)) => list.into_items(),
        _ => Vec::new(),
    }
}
