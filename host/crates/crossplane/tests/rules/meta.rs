use fkw_crossplane::Notice;
use fkw_crossplane::proto::resource_selector::Match;
use fkw_crossplane::proto::{MatchLabels, Ready, ResourceSelector, Severity, Status, Target};
use serde_json::{Value as Json, json};

use crate::support::*;

fn meta(kind: &str, field: &str, body: Json) -> Json {
    json!({"apiVersion": "meta.krm.kcl.dev/v1alpha1", "kind": kind, field: body})
}

fn conditions(entries: Json) -> Json {
    meta("Conditions", "conditions", entries)
}

fn events(entries: Json) -> Json {
    meta("Events", "events", entries)
}

fn details(data: Json) -> Json {
    meta("CompositeConnectionDetails", "data", data)
}

#[test]
fn a_connection_detail_that_is_not_base64_is_fatal_and_not_quoted() {
    for value in ["YWJj!ZA==", "YWJjZA", "YQ==YQ==", "YW Jj", "-_-_", "hunter2"] {
        let response = respond(&request(""), json!([details(json!({"a": "YQ==", "password": value}))]));
        assert_fatal(&response, "data.password: the value is not base64; use base64.encode(value)");
        assert!(!response.fatal_message().unwrap().contains(value));
    }
    let response = respond(&request(""), json!([details(json!({"port": 5432}))]));
    assert_fatal(&response, "data.port: expected base64, found a number; use base64.encode(str(value))");
}

#[test]
fn a_connection_detail_that_is_none_is_left_out() {
    let documents = json!([
        details(json!({"wrapped": "YW\r\nJjZA==\n", "empty": "", "kept": "YQ=="})),
        details(json!({"kept": null, "later": null})),
        details(json!(null)),
        meta("CompositeConnectionDetails", "metadata", json!({"name": "no-data-yet"})),
    ]);
    let expected =
        [("wrapped", "abcd"), ("empty", ""), ("kept", "a")].map(|(key, it)| (key.into(), it.into()));
    assert_eq!(composite(&respond(&request(""), documents)).connection_details, expected.into());
}

#[test]
fn connection_details_outside_data_are_fatal() {
    let mut both = details(json!({}));
    both["stringData"] = json!({"a": "b"});
    let cases = [
        (both, r#"unknown field "stringData"; put the details in data, as base64"#),
        (
            meta("CompositeConnectionDetails", "spec", json!({"a": "YQ=="})),
            "put the details in data, as base64",
        ),
        (details(json!(["YQ=="])), "data: expected a map, found a list"),
    ];
    for (document, ending) in cases {
        assert_fatal(&respond(&request(""), json!([document])), ending);
    }
}

/// The one selector that a document of this kind asks for, and the notices.
fn select(kind: &str, selector: Json) -> (ResourceSelector, Vec<Notice>) {
    let answer = answer(&request(""), json!([meta(kind, "requirements", json!({"k": selector}))]));
    let requirements = answer.response.requirements.unwrap();
    (
        requirements
            .resources
            .into_values()
            .chain(requirements.extra_resources.into_values())
            .next()
            .unwrap(),
        answer.notices,
    )
}

#[test]
fn both_spellings_of_a_selectors_fields_count() {
    for kind in ["RequiredResources", "ExtraResources"] {
        for (name, namespace) in
            ["name", "matchName"].into_iter().flat_map(|name| [(name, "namespace"), (name, "matchNamespace")])
        {
            let (selector, notices) = select(kind, json!({name: "n", namespace: "s"}));
            assert_eq!((&selector.r#match, selector.namespace()), (&Some(Match::MatchName("n".into())), "s"));
            assert_eq!(notices, []);
        }
        assert_eq!(select(kind, json!({"matchLabels": {"a": "b"}, "namespace": "s"})).0.namespace(), "s");
        assert_eq!(select(kind, json!({"matchNamespace": "s"})).0.namespace(), "s");
    }
}

#[test]
fn required_labels_with_match_namespace_match_everywhere_with_a_notice() {
    let selector = json!({"matchLabels": {"a": "b"}, "matchNamespace": "s"});
    let (required, notices) = select("RequiredResources", selector.clone());
    assert_eq!((required.namespace, notices), (None, vec![Notice::NamespaceIgnored { key: "k".into() }]));
    assert_eq!(select("ExtraResources", selector).0.namespace(), "s");
}

#[test]
fn an_empty_name_in_a_selector_gives_a_notice() {
    assert_eq!(
        select("RequiredResources", json!({"name": null})).1,
        [Notice::EmptySelectorName { key: "k".into() }]
    );
    assert_eq!(select("RequiredResources", json!({"name": "", "matchLabels": {"a": "b"}})).1, []);
    assert_eq!(select("RequiredResources", json!({"kind": "A"})).1, []);
}

#[test]
fn an_unknown_field_in_a_selector_is_fatal() {
    let cases = [
        (
            "RequiredResources",
            json!({"matchLabel": {}}),
            r#"unknown field "matchLabel"; did you mean "matchLabels"?"#,
        ),
        ("ExtraResources", json!({"labels": {}}), "name, matchName, matchLabels, namespace, matchNamespace"),
        (
            "ExtraResources",
            json!({"name": "a", "matchName": "b"}),
            r#"name is "a" but matchName is "b"; keep one"#,
        ),
        (
            "RequiredSchemas",
            json!({"apiVersion": "v1", "kind": "A", "group": "g"}),
            "the fields are apiVersion, kind",
        ),
    ];
    for (kind, selector, ending) in cases {
        assert_fatal(
            &respond(&request(""), json!([meta(kind, "requirements", json!({"k": selector}))])),
            ending,
        );
    }
}

#[test]
fn no_part_of_a_condition_or_an_event_is_dropped_for_a_slip() {
    let cases = [
        (
            conditions(json!([{"type": "Up"}])),
            r#"conditions[0]: unknown field "type"; it belongs under condition"#,
        ),
        (conditions(json!([{"condtion": {}}])), r#"unknown field "condtion"; did you mean "condition"?"#),
        (conditions(json!([{"condition": {"Status": "True"}}])), r#"did you mean "status"?"#),
        (
            conditions(json!([{"condition": {"status": "true"}}])),
            r#""true" would mean Unknown; write "True""#,
        ),
        (conditions(json!([{"target": "compositeAndClaim"}])), r#"did you mean "CompositeAndClaim"?"#),
        (events(json!([{"target": "Claim"}])), "the targets are Composite, CompositeAndClaim"),
        (events(json!([{"event": {"mesage": "m"}}])), r#"did you mean "message"?"#),
    ];
    for (document, ending) in cases {
        assert_fatal(&respond(&request(""), json!([document])), ending);
    }
    let copied =
        json!({"type": "Up", "status": "True", "lastTransitionTime": "then", "observedGeneration": 3});
    let response = respond(&request(""), json!([conditions(json!([{"condition": copied}]))]));
    assert_eq!(response.conditions[0].status(), Status::ConditionTrue);
}

#[test]
fn context_documents_replace_each_others_keys_and_then_merge() {
    let mut request = request("");
    request.context = Some(encode(json!({"a": {"old": 1}, "b": 1})));
    let documents =
        [json!({"a": {"first": 1}}), json!({"a": {"second": 1}})].map(|data| meta("Context", "data", data));
    let context = respond(&request, json!(documents)).context.unwrap();
    assert_eq!(decode(&context), json!({"a": {"old": 1, "second": 1}, "b": 1}));
}

#[test]
fn a_name_beats_labels_in_a_requirement() {
    let required = json!({"one": {"kind": "A", "name": "n", "namespace": "s", "matchLabels": {"a": "b"}}});
    let extra = json!({"all": {"kind": "A", "matchNamespace": ""}});
    let documents =
        [meta("RequiredResources", "requirements", required), meta("ExtraResources", "requirements", extra)];
    let requirements = respond(&request(""), json!(documents)).requirements.unwrap();
    let (one, all) = (&requirements.resources["one"], &requirements.extra_resources["all"]);
    assert_eq!((&one.r#match, one.namespace()), (&Some(Match::MatchName("n".into())), "s"));
    assert_eq!((&all.r#match, &all.namespace), (&Some(Match::MatchLabels(MatchLabels::default())), &None));
    assert_eq!(respond(&request(""), json!([])).requirements, None);
}

#[test]
fn several_conditions_and_events_documents_all_count() {
    let condition = |status| json!({"type": "Up", "status": status});
    let documents = json!([
        conditions(json!([{"condition": condition("True"), "target": "CompositeAndClaim"}])),
        events(json!([{"event": {"message": "first"}}])),
        conditions(
            json!([{"condition": condition("False")}, {"condition": condition("maybe"), "force": true}])
        ),
        events(json!([{"event": {"type": "Warning", "message": "second"}}])),
    ]);
    let response = respond(&request(""), documents);
    let conditions: Vec<_> = response.conditions.iter().map(|it| (it.status(), it.target())).collect();
    assert_eq!(
        conditions,
        [(Status::ConditionTrue, Target::CompositeAndClaim), (Status::ConditionUnknown, Target::Composite)]
    );
    let results: Vec<_> = response.results.iter().map(|it| (it.severity(), it.message.as_str())).collect();
    assert_eq!(results, [(Severity::Normal, "first"), (Severity::Warning, "second")]);
}

#[test]
fn what_came_before_a_bad_event_stays() {
    let request = request("");
    let documents = json!([
        named("a"),
        conditions(json!([{"condition": {"type": "Up"}}])),
        events(json!([{"event": {}}, {"event": {"type": "Loud"}}])),
    ]);
    let response = respond(&request, documents);
    assert_fatal(&response, "invalid type Loud, must be one of [Normal, Warning]");
    assert_eq!((response.conditions.len(), response.results.len()), (1, 2));
    assert_eq!(response.desired, request.desired);
}

#[test]
fn the_shortest_ttl_counts_and_zero_is_the_longest() {
    let cases = [
        (json!([]), 60),
        (json!([null]), 60),
        (json!([600]), 600),
        (json!([0]), 0),
        (json!([0, 600, 30, null, 90]), 30),
    ];
    for (chosen, expected) in cases {
        let documents = chosen.as_array().unwrap().iter().map(|it| meta("TTL", "seconds", it.clone()));
        let response = respond(&request(""), documents.collect());
        assert_eq!(response.meta.unwrap().ttl.unwrap().seconds, expected, "{chosen}");
    }
}

#[test]
fn a_failure_has_the_usual_ttl_and_no_output() {
    let bad = events(json!([{"event": {"type": "Loud"}}]));
    let documents =
        json!([meta("TTL", "seconds", json!(9000)), meta("Output", "data", json!({"a": 1})), bad]);
    let response = respond(&request(""), documents);
    assert_eq!((response.meta.unwrap().ttl.unwrap().seconds, response.output), (60, None));
}

#[test]
fn outputs_are_merged_deeply() {
    let documents = [json!({"a": {"b": 1}}), json!({"a": {"c": 2}})].map(|data| meta("Output", "data", data));
    let output = respond(&request(""), json!(documents)).output.unwrap();
    assert_eq!(decode(&output), json!({"a": {"b": 1, "c": 2}}));
    assert_eq!(respond(&request(""), json!([])).output, None);
}

#[test]
fn the_xrs_readiness_replaces_an_earlier_steps() {
    let mut request = request("");
    request.desired.as_mut().unwrap().composite.get_or_insert_default().set_ready(Ready::False);
    let cases = [
        (json!(true), Ready::True),
        (json!("True"), Ready::True),
        (json!(false), Ready::False),
        (json!("Unspecified"), Ready::Unspecified),
        (json!(null), Ready::Unspecified),
    ];
    for (ready, expected) in cases {
        let response = respond(&request, json!([meta("CompositeReadiness", "ready", ready)]));
        assert_eq!(composite(&response).ready(), expected);
    }
}

#[test]
fn a_bad_meta_document_is_fatal() {
    let required = || meta("RequiredResources", "requirements", json!({"k": {}}));
    let cases = [
        (json!([meta("Events", "event", json!([]))]), "cannot get event resources: events: no such field"),
        (
            json!([conditions(json!([{"condition": {"status": true}}]))]),
            "conditions[0].condition.status: expected a string, found a boolean",
        ),
        (
            json!([conditions(json!([{"condition": {"type": "Ready"}}]))]),
            "Ready is a reserved Crossplane Condition",
        ),
        (json!([required(), required()]), r#"duplicate required resource key "k""#),
        (
            json!([meta("TTL", "seconds", json!("5m"))]),
            "cannot get TTL: seconds: expected a number, found a string",
        ),
        (json!([meta("TTL", "seconds", json!(-1))]), "from 0 to 4294967295, found -1"),
        (json!([meta("TTL", "seconds", json!(0.5))]), "from 0 to 4294967295, found 0.5"),
        (json!([meta("TTL", "seconds", json!(1e10))]), "from 0 to 4294967295, found 10000000000"),
        (json!([meta("Output", "data", json!([]))]), "cannot get output: data: expected a map, found a list"),
        (json!([meta("CompositeReadiness", "ready", json!("yes"))]), r#"or "Unspecified", found "yes""#),
        (
            json!([meta("RequiredSchemas", "requirements", json!({"k": {"apiVersion": "v1"}}))]),
            "cannot get required schemas requirements: requirements.k.kind: no such field",
        ),
        (json!([meta("CompositeReady", "ready", json!(true))]), r#"did you mean "CompositeReadiness"?"#),
        (json!([meta("Event", "events", json!([]))]), r#"did you mean "Events"?"#),
    ];
    for (documents, ending) in cases {
        assert_fatal(&respond(&request(""), documents), ending);
    }
}
