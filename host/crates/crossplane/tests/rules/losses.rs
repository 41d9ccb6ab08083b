//! Outputs that would lose a resource.

use fkw_crossplane::Notice;
use fkw_crossplane::proto::{Resources, RunFunctionRequest};
use serde_json::{Value as Json, json};

use crate::support::*;

const NAME: &str = "krm.kcl.dev/composition-resource-name";

fn with_database(request: RunFunctionRequest) -> RunFunctionRequest {
    observing(request, json!({"db": named("db")}))
}

fn typed(api_version: &str, kind: &str) -> Json {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}})
}

#[test]
fn a_resource_without_a_kind_or_a_name_may_not_delete_another() {
    let cases = [
        (json!([{"region": "north"}]), "set `items` to the list of resources"),
        (json!([{}]), "set `items` to the list of resources"),
        (json!([{"item": [named("db")]}]), r#"rename "item" to `items`"#),
        (json!([{"items": [named("a"), {"metadata": {"name": "b"}}]}]), "items[1] has no kind"),
        (json!([{"items": [{"kind": "Thing"}, named("a")]}]), r#"items[0], of kind "Thing", has no name"#),
        (json!([{"items": [{"kind": "Thing", "metadata": {"name": 7}}]}]), "set metadata.name"),
        (json!([{"kind": "Thing", "metadata": {"name": "db", "annotations": {NAME: ""}}}]), "has no name"),
    ];
    for target in ["Default", "Resources"] {
        for (stream, cause) in &cases {
            let response = answer(&with_database(request(target)), stream.clone()).response;
            assert_mentions(response.fatal_message(), &[cause, r#"observed resource "db" would be deleted"#]);

            let kept = with_database(with_desired(target, "db", resource(named("db"))));
            assert_eq!(answer(&kept, stream.clone()).response.fatal_message(), None);
            assert_eq!(answer(&request(target), stream.clone()).response.fatal_message(), None);
        }
    }
}

#[test]
fn a_complete_output_may_delete_resources() {
    assert_eq!(composed(&respond(&with_database(request("")), json!([]))), json!({}));
    // The document has the kind of the resource that it is merged over.
    let request = with_database(with_desired("Resources", "a", resource(named("a"))));
    assert_eq!(composed(&respond(&request, json!([{"metadata": {"name": "a"}}]))), json!({"a": named("a")}));
}

#[test]
fn nothing_is_deleted_while_a_requirement_is_open() {
    let ask = json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "RequiredResources", "requirements": {"k": {}}});
    let items = json!([ask, {"kind": "Thing"}]);
    let mut request = with_database(request(""));
    assert_eq!(respond(&request, items.clone()).fatal_message(), None);
    request.required_resources.insert("k".into(), Resources::default());
    assert_mentions(respond(&request, items).fatal_message(), &["has no name"]);
}

#[test]
fn ignored_bases_may_not_delete_their_resources() {
    let input = json!({"spec": {"source": "a", "resources": [{"name": "db", "base": named("db")}]}});
    assert_fatal(&respond(&with_database(with_input(input)), json!([])), "set spec.target to PatchResources");
}

#[test]
fn a_child_of_the_xrs_own_kind_is_fatal() {
    let mut request = request("");
    let own = |metadata: Json, field: &str| json!({"apiVersion": "example.org/v1", "kind": "XApp", "metadata": metadata, field: {"a": 1}});
    let observed = own(json!({"name": "app", "namespace": "here"}), "spec");
    request.observed.as_mut().unwrap().composite = Some(resource(observed.clone()));
    for metadata in [
        json!({"name": "child"}),
        json!({"generateName": "app-"}),
        json!({"annotations": {NAME: "child"}}),
        json!({"name": "app", "namespace": "there"}),
    ] {
        let response = respond(&request, json!([own(metadata.clone(), "spec")]));
        assert_mentions(response.fatal_message(), &["items[0] has the XR's own kind", "`target: Resources`"]);
        let response = respond(&request, json!([own(metadata, "status")]));
        assert_eq!(decode(composite(&response).body())["status"], json!({"a": 1}));
    }
    for document in [observed, own(json!({}), "spec")] {
        assert_eq!(composed(&respond(&request, json!([document]))), json!({}));
    }
}

#[test]
fn an_operation_does_not_drop_a_resource_that_has_no_kind() {
    let request = RunFunctionRequest { observed: None, ..request("") };
    let response = respond(&request, json!([{"metadata": {"name": "a"}, "spec": {}}]));
    assert_fatal(&response, "set its apiVersion and kind");
}

#[test]
fn a_merge_over_another_kind_is_fatal() {
    let request = with_desired("Resources", "web", resource(typed("a.example/v1", "Bucket")));
    for (api_version, kind) in [("a.example/v1", "Queue"), ("b.example/v1", "Bucket"), ("v1", "Bucket")] {
        let response = respond(&request, json!([typed(api_version, kind)]));
        let kinds =
            [format!("kind {kind:?} of {api_version:?}"), r#"kind "Bucket" of "a.example/v1""#.into()];
        assert_mentions(response.fatal_message(), &[&kinds[0], &kinds[1], NAME]);
    }
    let newer = typed("a.example/v2", "Bucket");
    assert_eq!(composed(&respond(&request, json!([newer]))), json!({"web": newer}));
}

#[test]
fn another_kind_is_not_merged_over_the_xr() {
    let response = respond(&request("XR"), json!([xr(), typed("v1", "ConfigMap")]));
    assert_mentions(
        response.fatal_message(),
        &[r#"items[1], of kind "ConfigMap""#, "XApp", "`target: Default`"],
    );
}

#[test]
fn another_kind_does_not_replace_a_resource_that_exists() {
    let (earlier, later) = (typed("v1", "ConfigMap"), typed("v1", "Service"));
    let by_base = json!({"spec": {"source": "a", "target": "PatchResources", "resources": [{"name": "web", "base": later}]}});
    for (mut request, items) in [(request(""), json!([later])), (with_input(by_base), json!([]))] {
        request.desired.as_mut().unwrap().resources.insert("web".into(), resource(earlier.clone()));
        let response = respond(&observing(request.clone(), json!({"web": earlier})), items.clone());
        assert_mentions(response.fatal_message(), &["Service", "ConfigMap", NAME]);

        for observed in [json!({}), json!({"web": later})] {
            let answer = answer(&observing(request.clone(), observed), json!([{"items": items}]));
            assert_eq!(composed(&answer.response), json!({"web": later}));
            assert_eq!(answer.notices, [Notice::ReplacedOtherKind { name: "web".into() }]);
        }
    }
}
