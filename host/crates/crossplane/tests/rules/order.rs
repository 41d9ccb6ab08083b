//! `krm.kcl.dev/depends-on` and `spec.orderDeletion`.

use fkw_crossplane::proto::{Ready, RunFunctionRequest, RunFunctionResponse, Status};
use serde_json::{Value as Json, json};

use crate::support::*;

fn needing(name: &str, needs: &str) -> Json {
    json!({"kind": "Thing", "metadata": {"name": name, "annotations": {"krm.kcl.dev/depends-on": needs}}})
}

fn existing(name: &str, ready: &str) -> Json {
    let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
    json!({"apiVersion": "a/v1", "kind": "Thing", "metadata": {"name": name}, "status": status})
}

fn stack(observed: Json) -> RunFunctionResponse {
    respond(
        &observing(request(""), observed),
        json!([named("db"), named("cache"), needing("app", "db, cache")]),
    )
}

#[test]
fn a_resource_waits_until_its_dependencies_are_ready() {
    let waiting = stack(json!({"db": existing("db", "True"), "cache": existing("cache", "False")}));
    assert_eq!(composed(&waiting).get("app"), None);
    assert_eq!(composite(&waiting).ready(), Ready::False);
    assert_eq!(waiting.conditions[0].message(), "app waits for cache");
    assert_eq!(waiting.meta.unwrap().ttl.unwrap().seconds, 10);

    let released = stack(json!({"db": existing("db", "True"), "cache": existing("cache", "True")}));
    assert_eq!(composed(&released)["app"]["metadata"], json!({"name": "app", "annotations": {}}));
    assert_eq!(composite(&released).ready(), Ready::Unspecified);
    assert_eq!(released.conditions[0].status(), Status::ConditionTrue);
}

#[test]
fn while_a_resource_waits_the_ttl_is_short_whatever_the_program_asks() {
    for (asked, expected) in [(3, 3), (300, 10), (0, 10)] {
        let ttl = json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "TTL", "seconds": asked});
        let response = respond(&request(""), json!([named("db"), needing("app", "db"), ttl]));
        assert_eq!(response.meta.unwrap().ttl.unwrap().seconds, expected, "{asked}");
    }
}

#[test]
fn a_resource_that_exists_is_never_withheld() {
    assert_eq!(composed(&stack(json!({"app": existing("app", "False")})))["app"]["kind"], "Thing");
}

#[test]
fn a_later_step_may_depend_on_a_withheld_resource() {
    let RunFunctionResponse { desired, context, .. } = stack(json!({}));
    let response =
        respond(&RunFunctionRequest { desired, context, ..request("") }, json!([needing("dns", "app")]));
    assert_eq!(response.conditions[0].message(), "app waits for cache, db; dns waits for app");
}

#[test]
fn a_cycle_or_an_unknown_name_is_fatal() {
    for (items, ending) in [
        (json!([needing("a", "b"), needing("b", "c"), needing("c", "b")]), "a cycle: b -> c -> b"),
        (json!([needing("a", "a")]), "a cycle: a -> a"),
        (json!([named("cache"), needing("a", "cahce")]), "named \"cahce\"; did you mean \"cache\"?"),
    ] {
        assert_fatal(&respond(&request(""), items), ending);
    }
}

#[test]
fn order_deletion_adds_a_usage_once_both_exist() {
    let usage = |observed| {
        let request = with_input(json!({"spec": {"source": "x", "orderDeletion": true}}));
        composed(&respond(&observing(request, observed), json!([named("db"), needing("app", "db")])))["app-uses-db"].take()
    };
    let mut observed = json!({"db": existing("db-1", "True")});
    assert_eq!(usage(observed.clone()), Json::Null);
    observed["app"] = existing("app-1", "False");
    let reference = |name| json!({"apiVersion": "a/v1", "kind": "Thing", "resourceRef": {"name": name}});
    let spec = json!({"by": reference("app-1"), "of": reference("db-1"), "replayDeletion": true});
    let expected =
        json!({"apiVersion": "protection.crossplane.io/v1beta1", "kind": "ClusterUsage", "spec": spec});
    assert_eq!(usage(observed.clone()), expected);
    for name in ["app", "db"] {
        observed[name]["metadata"]["namespace"] = "team".into();
    }
    let namespaced = usage(observed);
    assert_eq!([&namespaced["kind"], &namespaced["metadata"]["namespace"]], ["Usage", "team"]);
}
