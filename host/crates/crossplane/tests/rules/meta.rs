use fkw_crossplane::Notice;
use fkw_crossplane::proto::resource_selector::Match;
use fkw_crossplane::proto::{MatchLabels, Ready, Severity, Status, Target};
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

#[test]
fn connection_details_are_cut_where_they_stop_being_base64() {
    let data = json!({"whole": "YW\nJjZA==", "cut": "YWJj!ZA==", "unpadded": "YWJjZA"});
    let answer = answer(&request(""), json!([meta("CompositeConnectionDetails", "data", data)]));
    let details = &composite(&answer.response).connection_details;
    assert_eq!([&details["whole"], &details["cut"], &details["unpadded"]], ["abcd", "abc", "abc"]);
    assert_eq!(answer.notices, ["cut", "unpadded"].map(|key| Notice::DetailNotBase64(key.into())));
}

#[test]
fn a_connection_detail_that_is_none_drops_its_document() {
    let document = meta("CompositeConnectionDetails", "data", json!({"a": "YQ==", "later": null}));
    let answer = answer(&request(""), json!([document]));
    assert!(composite(&answer.response).connection_details.is_empty());
    assert_eq!(answer.notices, [Notice::DetailNotText("later".into())]);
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
    let extra = json!({"all": {"kind": "A", "name": "not its field", "matchNamespace": ""}});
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
