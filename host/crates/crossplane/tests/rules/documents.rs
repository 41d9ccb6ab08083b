use fkw_crossplane::Notice;
use serde_json::json;

use crate::support::*;

#[test]
fn each_shape_of_output_gives_its_documents() {
    let (a, b) = (named("a"), named("b"));
    let run = json!({"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLRun"});
    let with_items = json!({"kind": "Thing", "metadata": {"name": "c"}, "items": [1]});
    let cases = [
        (json!([]), json!({})),
        (json!([null]), json!({})),
        (json!([{"items": null, "other": 1}]), json!({})),
        (json!([{"items": [a, null, b], "other": 1}]), json!({"a": a, "b": b})),
        (json!([a]), json!({"a": a})),
        (json!([a, run, with_items]), json!({"a": a, "c": with_items})),
        (json!([{"kind": "List", "items": [a, run]}]), json!({"a": a})),
        (json!([{"kind": "List", "items": [{"items": [a, b]}]}]), json!({"a": a, "b": b})),
        (json!([{"kind": "ResourceList", "functionConfig": {}}]), json!({})),
    ];
    for (stream, expected) in cases {
        assert_eq!(composed(&answer(&request(""), stream.clone()).response), expected, "{stream}");
    }
}

#[test]
fn a_wrong_shape_is_fatal_and_says_where() {
    let cases = [
        (json!(3), "SequenceNode but got ScalarNode: items is a number"),
        (
            json!([named("a"), [named("b")]]),
            "MappingNode but got SequenceNode: a document is a list, in items[1]",
        ),
        (json!([{"metadata": [1]}]), "metadata is a list, in items[0]"),
        (json!([{"metadata": {"annotations": "x"}}]), "metadata.annotations is a string, in items[0]"),
    ];
    for (items, ending) in cases {
        assert_fatal(&respond(&request(""), items), ending);
    }
}

#[test]
fn empty_metadata_and_bookkeeping_are_dropped() {
    let index = "config.kubernetes.io/index";
    let cases = [
        (json!(null), json!({"kind": "A"})),
        (json!({"annotations": {index: "0"}}), json!({"kind": "A"})),
        (json!({"annotations": null, "labels": {}}), json!({"kind": "A", "metadata": {"labels": {}}})),
        (
            json!({"annotations": {index: "0", "a": null}}),
            json!({"kind": "A", "metadata": {"annotations": {"a": ""}}}),
        ),
    ];
    for (metadata, expected) in cases {
        let response = respond(&request(""), json!([{"kind": "A", "metadata": metadata}]));
        assert_eq!(composed(&response), json!({"": expected}));
    }
}

#[test]
fn a_program_without_items_gives_its_variables_and_a_notice() {
    let answer = answer(&request(""), json!([{"a": 1}]));
    assert_eq!(composed(&answer.response), json!({"": {"a": 1}}));
    assert_eq!(answer.notices, [Notice::MissingItems { near_miss: None }]);
}

#[test]
fn a_variable_that_is_nearly_items_is_named() {
    let answer = answer(&request(""), json!([{"a": 1, "item": []}]));
    assert_eq!(answer.notices, [Notice::MissingItems { near_miss: Some("item".into()) }]);
}

#[test]
fn a_resource_without_a_name_gives_a_notice() {
    let answer = answer(&request(""), json!([{"items": [named("a"), null, {"kind": "Bucket"}]}]));
    assert_eq!(answer.notices, [Notice::UnnamedResource { index: 2, kind: "Bucket".into() }]);
}

#[test]
fn text_is_never_read_as_yaml() {
    let document = json!({"kind": "A", "data": {"<<": {"on": "1_000"}, "last": "two\nlines\n"}});
    let response = respond(&request(""), json!([document, named("b")]));
    assert_eq!(composed(&response)[""], document);
}

#[test]
fn a_failure_returns_the_state_and_context_as_they_came() {
    let mut request = with_desired("", "earlier", resource(named("earlier")));
    request.context = Some(encode(json!({"a": 1})));
    let response = call(&request).unwrap().answer(b"\xff\xff").response;
    assert_fatal(&response, "cannot read the program's output: it is not a valid protobuf Struct");
    assert_eq!((response.desired, response.context), (request.desired, request.context));
    assert_eq!(response.meta.unwrap().ttl.unwrap().seconds, 60);
}
