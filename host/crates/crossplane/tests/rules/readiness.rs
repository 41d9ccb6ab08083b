//! `spec.autoReady`.

use fkw_crossplane::proto::Ready;
use serde_json::{Value as Json, json};

use crate::support::*;

fn readiness(spec: Json, desired: Json, observed: Json) -> Ready {
    let request = observing(with_input(json!({"spec": spec})), json!({"a": observed}));
    respond(&request, json!([desired])).desired.unwrap().resources["a"].ready()
}

fn conditions(types: &[&str]) -> Json {
    types.iter().map(|name| json!({"type": name, "status": "True"})).collect()
}

#[test]
fn each_kind_is_ready_by_its_own_rule() {
    let address = json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}});
    let deployment = |available| json!({"updatedReplicas": 2, "availableReplicas": available, "conditions": conditions(&["Available"])});
    let set = |revision| json!({"readyReplicas": 2, "currentReplicas": 2, "currentRevision": "a", "updateRevision": revision});
    let daemons = |ready| json!({"desiredNumberScheduled": 3, "numberReady": ready, "updatedNumberScheduled": 3, "numberAvailable": 3});
    let cron = |time| json!({"lastScheduleTime": "2026-01-02T00:00:00Z", "lastSuccessfulTime": time});
    let with = |types| json!({"conditions": conditions(types)});
    for (api_version, kind, ready, unready) in [
        ("v1", "Service", address.clone(), json!({})),
        ("networking.k8s.io/v1", "Ingress", address, json!({})),
        ("v1", "PersistentVolumeClaim", json!({"phase": "Bound"}), json!({"phase": "Pending"})),
        ("v1", "Pod", json!({"phase": "Succeeded"}), json!({"phase": "Running"})),
        ("apps/v1", "Deployment", deployment(2), deployment(1)),
        ("apps/v1", "StatefulSet", set("a"), set("b")),
        ("apps/v1", "DaemonSet", daemons(3), daemons(2)),
        ("apps/v1", "ReplicaSet", json!({"availableReplicas": 3}), json!({"availableReplicas": 1})),
        ("batch/v1", "Job", with(&["Complete"]), with(&["Failed", "Complete"])),
        ("batch/v1", "CronJob", cron("2026-01-02T00:00:09Z"), cron("2026-01-01T00:00:09Z")),
        (
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            with(&["ScalingActive"]),
            with(&["FailedGetScale", "ScalingActive"]),
        ),
        ("example.org/v1", "Bucket", with(&["Synced", "Ready"]), with(&["Synced"])),
        (
            "example.org/v1",
            "Twice",
            with(&["Ready"]),
            json!({"conditions": [{"type": "Ready", "status": "False"}, {"type": "Ready", "status": "True"}]}),
        ),
        (
            "example.org/v1",
            "ProviderConfig",
            json!({}),
            json!({"conditions": [{"type": "Ready", "status": "False"}]}),
        ),
    ] {
        for (status, expected) in [(ready, Ready::True), (unready, Ready::Unspecified)] {
            let spec = json!({"replicas": 2, "type": "LoadBalancer"});
            let observed = json!({"apiVersion": api_version, "kind": kind, "spec": spec, "status": status});
            let input = json!({"source": "x", "autoReady": true});
            assert_eq!(readiness(input, named("a"), observed), expected, "{kind}");
        }
    }
}

#[test]
fn auto_ready_is_opt_in_and_yields_to_the_annotation() {
    let role = || json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role"});
    let on = || json!({"source": "x", "autoReady": true});
    let mut unready = named("a");
    unready["metadata"]["annotations"]["krm.kcl.dev/ready"] = "False".into();
    assert_eq!(readiness(on(), named("a"), role()), Ready::True);
    assert_eq!(readiness(on(), unready, role()), Ready::False);
    assert_eq!(readiness(json!({"source": "x"}), named("a"), role()), Ready::Unspecified);
}
