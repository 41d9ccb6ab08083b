use fkw_crossplane::proto::{Ready, Resource, RunFunctionResponse};
use serde_json::{Value as Json, json};

use crate::support::*;

const NAME: &str = "krm.kcl.dev/composition-resource-name";
const READY: &str = "krm.kcl.dev/ready";

fn annotated(annotations: Json) -> Json {
    json!({"kind": "Thing", "metadata": {"name": "a", "annotations": annotations}})
}

fn ready(object: Json) -> Resource {
    Resource { ready: Ready::True.into(), ..resource(object) }
}

fn readiness(response: &RunFunctionResponse, name: &str) -> Ready {
    response.desired.as_ref().unwrap().resources[name].ready()
}

#[test]
fn annotations_give_name_and_readiness_and_leave_an_empty_map() {
    let response = respond(&request(""), json!([annotated(json!({NAME: "b", READY: "False"}))]));
    assert_eq!(composed(&response), json!({"b": annotated(json!({}))}));
    assert_eq!(readiness(&response, "b"), Ready::False);
}

#[test]
fn a_bad_annotation_is_fatal() {
    let response = respond(&request(""), json!([annotated(json!({NAME: "b", "port": 80}))]));
    assert_fatal(&response, r#"annotation "port" of Thing/a must be a string, but is a number"#);
    let response = respond(&request(""), json!([annotated(json!({READY: "true"}))]));
    assert_fatal(&response, r#"annotation value "true": must be True, False, or Unspecified"#);
}

#[test]
fn a_name_may_be_used_once() {
    for target in ["Default", "Resources"] {
        let response = respond(&request(target), json!([named("b"), annotated(json!({NAME: "b"}))]));
        assert!(response.fatal_message().unwrap().contains(r#"name "b" returned: Thing/b and Thing/a."#));
    }
}

#[test]
fn default_replaces_a_resource_and_resources_merges_its_top_level() {
    let earlier = json!({"spec": {"a": 1}, "status": {"b": 2}});
    let document = json!({"metadata": {"name": "a"}, "spec": {"c": 3}});
    let merged = json!({"metadata": {"name": "a"}, "spec": {"c": 3}, "status": {"b": 2}});
    for (target, expected) in [("Default", &document), ("Resources", &merged)] {
        let response = respond(&with_desired(target, "a", ready(earlier.clone())), json!([document]));
        assert_eq!(composed(&response), json!({"a": expected}));
        assert_eq!(readiness(&response, "a"), Ready::Unspecified);
    }
}

#[test]
fn an_untouched_resource_passes_through_unread() {
    for target in ["Default", "Resources", "PatchDesired", "XR"] {
        let unreadable = Resource {
            resource: Some(b"\xff".as_slice().into()),
            connection_details: [("a".into(), "b".into())].into(),
            ready: Ready::True.into(),
        };
        let response = respond(&with_desired(target, "a", unreadable.clone()), json!([]));
        assert_eq!(response.desired.unwrap().resources["a"], unreadable);
    }
}

#[test]
fn an_earlier_steps_ready_annotation_is_read_by_some_targets() {
    let cases = [("Default", Ready::Unspecified), ("Resources", Ready::True), ("PatchDesired", Ready::True)];
    for (target, expected) in cases {
        let request = with_desired(target, "a", resource(annotated(json!({READY: "True"}))));
        assert_eq!(readiness(&respond(&request, json!([])), "a"), expected, "{target}");
    }
}

#[test]
fn the_xrs_status_is_merged_deeply_and_its_readiness_stays() {
    let mut request = request("");
    let earlier = json!({"status": {"keep": 1, "map": {"a": 1, "b": 1}, "list": [1, 2]}});
    request.desired.as_mut().unwrap().composite = Some(ready(earlier));
    let mut document = xr();
    document["spec"] = json!({"ignored": true});
    document["status"] = json!({"map": {"b": null}, "list": []});
    let response = respond(&request, json!([document]));
    let status = json!({"keep": 1, "map": {"a": 1, "b": null}, "list": []});
    let expected = json!({"apiVersion": "example.org/v1", "kind": "XApp", "status": status});
    assert_eq!(decode(composite(&response).body()), expected);
    assert_eq!(composite(&response).ready(), Ready::True);
}

fn patch(earlier: Json, spec: Json) -> RunFunctionResponse {
    let request = with_desired("PatchDesired", "a", ready(json!({"kind": "Old", "spec": earlier})));
    respond(&request, json!([{"kind": "New", "metadata": {"name": "a"}, "spec": spec}]))
}

#[test]
fn a_patch_sets_only_leaves() {
    let cases = [
        (json!(["a", "b"]), json!(["z"]), json!(["z", "b"])),
        (json!({"a": 1}), json!({"a": {}, "b": [[], {}]}), json!({"a": 1})),
        (json!({"a": {"b": 1}}), json!({"a": null}), json!({"a": null})),
        (json!([null]), json!([{"a": 1}, {}, 3]), json!([{"a": 1}, null, 3])),
    ];
    for (earlier, spec, expected) in cases {
        let response = patch(earlier, spec);
        assert_eq!(composed(&response), json!({"a": {"kind": "Old", "spec": expected}}));
        assert_eq!(readiness(&response, "a"), Ready::True);
    }
}

#[test]
fn a_patchs_keys_are_opaque_and_its_lists_may_be_long() {
    let spec = json!({"app.conf": "a", "b[0]": "b", "'c'": "c", "0": "d", "long": vec![1; 2000]});
    assert_eq!(composed(&patch(json!({}), spec.clone()))["a"]["spec"], spec);
}

#[test]
fn a_patch_cannot_pass_through_another_shape() {
    assert_fatal(&patch(json!({"a": null}), json!({"a": {"b": 1}})), r#"spec.a: not an object, in "a""#);
    assert_fatal(&patch(json!([{}]), json!([[1]])), r#"spec[0]: not an array, in "a""#);
}

#[test]
fn every_patch_needs_a_match() {
    let request = with_desired("PatchDesired", "a", resource(json!({})));
    let response = respond(&request, json!([named("a"), named("b"), named("a")]));
    assert_fatal(&response, r#"found 2 / 3 patches: no desired resource is named "b""#);
}

#[test]
fn patch_resources_starts_from_the_bases() {
    let request = |base: Json| {
        with_input(
            json!({"spec": {"source": "a", "target": "PatchResources", "resources": [{"name": "a", "base": base}]}}),
        )
    };
    let patches = json!([{"metadata": {"name": "a"}, "spec": {"b": 2}}]);
    let response = respond(&request(json!({"spec": {"a": 1}})), patches.clone());
    assert_eq!(composed(&response), json!({"a": {"spec": {"a": 1, "b": 2}}}));
    assert_fatal(&respond(&request(json!(1)), patches), r#"the base of "a": expected a map, found a number"#);
}

#[test]
fn the_xr_target_sets_every_field() {
    let document = json!({"apiVersion": "example.org/v2", "metadata": {"annotations": {READY: "True"}}});
    let response = respond(&request("XR"), json!([document]));
    let expected = json!({"apiVersion": "example.org/v2", "kind": "XApp", "metadata": document["metadata"]});
    assert_eq!(decode(composite(&response).body()), expected);
}
