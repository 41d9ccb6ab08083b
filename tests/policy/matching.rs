use prost::Message;

use super::*;

const POLICY: &str = r#"
version: 1
tenants:
- {name: platform, match: {kinds: [XCluster.example.org], clusterScoped: true}, compose: &none {allow: []}}
- {name: production, match: {namespaces: ["*-prod"]}, compose: *none}
- {name: apps, match: {namespaces: ["team-*"], kinds: [XApp.example.org]}, compose: *none}
- {name: a, match: {namespaces: [team-a], clusterScoped: false}, compose: *none}
- {name: operations, match: {operations: true}, compose: *none}
"#;

#[tokio::test]
async fn the_first_entry_that_matches_applies_and_no_match_is_refused() {
    let guarded = Guarded::start(POLICY, &[]).await;
    let call = returning(json!([config_map("a")]));
    let of_kind = |api_version: &str, kind: &str| {
        let mut call = call.clone();
        (call.xr["apiVersion"], call.xr["kind"]) = (api_version.into(), kind.into());
        call
    };
    let mut labelled = call.clone().tenant("other");
    labelled.xr["metadata"]["labels"] = json!({"crossplane.io/claim-namespace": "team-a"});
    labelled.xr["spec"]["claimRef"] = json!({"namespace": "team-a"});
    for (call, expected) in [
        (call.clone(), "entry \"apps\""),
        (call.clone().tenant("team-prod"), "entry \"production\""),
        (claimed("team-b", call.clone()), "entry \"apps\""),
        (of_kind("example.org/v2", "XDatabase"), "entry \"a\""),
        (of_kind("other.org/v1", "XApp"), "entry \"a\""),
        (claimed("team-prod", of_kind("example.org/v1", "XCluster")), "entry \"platform\""),
        (
            claimed("team-a", of_kind("example.org/v1", "XDatabase")),
            "no entry matches XDatabase.example.org, claimed",
        ),
        (claimed("team-a/../b", call.clone()), "no entry matches XApp.example.org, which has no namespace"),
        (labelled, "refused by policy, rule match: no entry matches XApp.example.org in namespace \"other\""),
    ] {
        assert_contains(fatal(&guarded.run(&call).await), expected);
    }
    guarded.allows(&returning(json!([]))).await;

    let mut operation = call.message();
    operation.observed = None;
    let response = guarded.server.client().send(operation.encode_to_vec()).await.unwrap();
    assert_contains(fatal(&RunFunctionResponse::decode(response).unwrap()), "entry \"operations\"");
    let series = r#"function_kcl_policy_violations_total{tenant="other",rule="match",mode="enforce"}"#;
    guarded.server.await_metric(series, 1).await;
}

#[tokio::test]
async fn a_thousand_entries_keep_their_order() {
    let entry = |n| format!("- {{name: e{n}, match: {{namespaces: [\"n{n}*\"]}}, compose: *none}}\n");
    let first = "- {name: first, match: {namespaces: [x]}, compose: &none {allow: []}}\n";
    let policy = format!("version: 1\ntenants:\n{first}{}", (1..1000).rev().map(entry).collect::<String>());
    let guarded = Guarded::start(&policy, &[]).await;
    for (namespace, entry) in [("n999", "e999"), ("n1234", "e123"), ("n7-a", "e7")] {
        let response = guarded.run(&returning(json!([config_map("a")])).tenant(namespace)).await;
        assert_contains(fatal(&response), &format!("entry \"{entry}\""));
    }
}
