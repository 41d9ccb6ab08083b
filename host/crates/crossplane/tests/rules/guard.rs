//! The guard, on the responses that the default and an older release would give.

use fkw_crossplane::guard::{self, Difference};
use fkw_crossplane::proto::{Resources, RunFunctionRequest};
use fkw_program::Compatibility;
use serde_json::{Value as Json, json};

use crate::support::*;

/// The fatal message, given the `items` of the default and of v0.12.2.
fn verdict(request: &RunFunctionRequest, default: Json, older: Json) -> Option<String> {
    let differences = [Difference { name: "scoping".into(), place: Some("prog.k:2".into()) }];
    let (default, older) = (respond(request, default), respond(request, older));
    guard::check(&checked(request), &default, &older, Compatibility::UpToV0122, &differences).err()
}

/// The field that the guard names, given a resource's top-level fields on each side.
fn changed_field(observed: &Json, default: &Json, older: &Json) -> Option<String> {
    let whole = |fields: &Json| {
        let mut resource = named("a");
        resource.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        resource
    };
    let request = observing(request(""), json!({"a": whole(observed)}));
    let message = verdict(&request, json!([whole(default)]), json!([whole(older)]))?;
    let (field, _) = message.split_once(r#" of the observed resource "a" would change: "#).unwrap();
    Some(field.strip_prefix("the field ").unwrap().to_owned())
}

fn having(names: &[&str]) -> RunFunctionRequest {
    observing(request(""), names.iter().map(|&name| (name, named(name))).collect())
}

#[test]
fn a_resource_that_an_older_release_named_is_not_deleted() {
    assert_eq!(
        verdict(&having(&["old"]), json!([named("new")]), json!([named("old")])).unwrap(),
        "the observed resource \"old\" would be deleted: it is as function-kcl v0.12.2 renders it, and this \
         program's result depends on the release (scoping at prog.k:2). To keep it, add \
         `krm.kcl.dev/compatibility: v0.12.2` to the input's metadata.annotations; to accept the change, \
         add `krm.kcl.dev/compatibility: none`"
    );
    let message = verdict(&having(&["a", "b", "c"]), json!([]), json!([named("b"), named("c")]));
    assert_mentions(message.as_deref(), &[r#""b" would be deleted, with 1 more"#]);
}

#[test]
fn new_xrs_and_those_that_the_default_made_go_on() {
    assert!(!guard::has_observed_resources(&checked(&having(&[]))));
    assert!(guard::has_observed_resources(&checked(&having(&["a"]))));
    for names in [&[][..], &["new"], &["new", "dropped by both"]] {
        assert_eq!(verdict(&having(names), json!([named("new")]), json!([named("old")])), None);
    }
}

#[test]
fn a_response_that_crossplane_does_not_act_on_is_not_judged() {
    // A fatal response has the earlier steps' resources, which are no release's rendering.
    let earlier = json!({"kind": "Thing", "metadata": {"name": "old"}, "spec": 1});
    let request = observing(with_desired("", "old", resource(earlier.clone())), json!({"old": earlier}));
    let changed = json!([named("old")]);
    assert_eq!(verdict(&request, changed, json!(["fatal"])), None);

    let mut request = having(&["old"]);
    assert_eq!(verdict(&request, json!(["fatal"]), json!([named("old")])), None);
    let ask = json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "RequiredResources", "requirements": {"k": {}}});
    assert_eq!(verdict(&request, json!([ask]), json!([ask, named("old")])), None);
    request.required_resources.insert("k".into(), Resources::default());
    assert!(verdict(&request, json!([ask]), json!([ask, named("old")])).is_some());
}

#[test]
fn a_field_that_is_as_an_older_release_renders_it_is_not_changed() {
    // The observed, default and older values of `spec`, and the field.
    let cases = [
        (json!([{"a.b": "x\n", "added": 1}, {"a.b": "x"}, {"a.b": "x\n"}]), r#"spec["a.b"]"#),
        (json!([1, "1", 1]), "spec"),
        (json!([false, true, false]), "spec"),
        (json!([{"a": 1}, {}, {"a": 1}]), "spec.a"),
        (json!([{"a": {}}, {}, {"a": {}}]), "spec.a"),
        (json!([{"b": 2}, null, {"a": 1, "b": 2}]), "spec.b"),
        (json!([[0, {"a": 1, "added": 1}, "added"], [0, {"a": 2}], [0, {"a": 1}]]), "spec[1].a"),
        (json!([[{"a": 1, "added": 1}], [{"a": 1}, {"a": 2}], [{"a": 1, "b": null}]]), "spec"),
        (json!([[1, 2], [1], [1, 2]]), "spec"),
    ];
    for (values, field) in cases {
        let [observed, default, older] = [0, 1, 2].map(|side| json!({"spec": values[side]}));
        assert_eq!(changed_field(&observed, &default, &older).as_deref(), Some(field), "{values}");
        // The default made it, or neither did.
        assert_eq!(changed_field(&default, &default, &older), None, "{values}");
        assert_eq!(changed_field(&json!({"spec": "other"}), &default, &older), None, "{values}");
    }
}

#[test]
fn a_change_that_the_release_does_not_explain_goes_on() {
    for [observed, default, older] in [
        [json!({"a": 1, "b": "x"}), json!({"a": 2, "b": "x"}), json!({"a": 2, "b": "y"})],
        [json!({"a": 1}), json!({"a": 1, "new": 2}), json!({"a": 1})],
        [json!({"a": null}), json!({"a": 1}), json!({"a": null})],
        [json!({"status": {"a": 1}}), json!({"status": {"a": 2}}), json!({"status": {"a": 1}})],
    ] {
        assert_eq!(changed_field(&observed, &default, &older), None, "{observed}");
    }
}

#[test]
fn a_secrets_string_data_is_compared_with_its_observed_data() {
    let observed = json!({"kind": "Secret", "data": {"key": "b2xk"}});
    let [new, old] = ["new", "old"].map(|text| json!({"kind": "Secret", "stringData": {"key": text}}));
    assert_eq!(changed_field(&observed, &new, &old).as_deref(), Some("stringData.key"));
    assert_eq!(changed_field(&observed, &old, &new), None);
}

#[test]
fn the_xrs_fields_and_connection_details_count() {
    let status = |value| json!({"apiVersion": "example.org/v1", "kind": "XApp", "status": {"id": value}});
    let details = |value| json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": "CompositeConnectionDetails", "data": {"url": value}});
    let mut request = observing(with_xr(status("old")), json!({"a": named("a")}));
    let xr = request.observed.as_mut().unwrap().composite.as_mut().unwrap();
    xr.connection_details.insert("url".into(), "old".into());
    for (new, old, loss) in [
        (status("new"), status("old"), "the field status.id of the XR would change"),
        (details("bmV3"), details("b2xk"), r#"the connection detail "url" of the XR would change"#),
    ] {
        assert_mentions(verdict(&request, json!([new]), json!([old])).as_deref(), &[loss]);
        assert_eq!(verdict(&request, json!([old]), json!([new])), None);
    }
}

#[test]
fn the_message_names_the_release_and_the_first_differences() {
    let request = having(&["old"]);
    let (default, older) = (respond(&request, json!([])), respond(&request, json!([named("old")])));
    let differences = ["a", "b", "c", "d", "e"].map(|name| Difference { name: name.into(), place: None });
    let message =
        guard::check(&checked(&request), &default, &older, Compatibility::V0123, &differences).err();
    assert_mentions(message.as_deref(), &["(a, b, c, and 2 more)", "`krm.kcl.dev/compatibility: v0.12.3`"]);
}
