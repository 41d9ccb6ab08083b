use fkw_crossplane::proto::RequestMeta;

use super::sources::{PACKAGE, command_for};
use super::*;
use crate::sources::origins::{Access, Registry};

fn tagged(tag: &str, mut call: Call) -> Call {
    call.rest.meta = Some(RequestMeta { tag: tag.to_owned(), ..Default::default() });
    call
}

#[tokio::test]
async fn audit_mode_logs_each_rule_that_would_refuse_and_allows_the_call() {
    let rules = "match: {namespaces: [team-a]}, sources: {inline: false}, compose: {allow: []}, read: [], limits: {memory: 16MiB}";
    let guarded = Guarded::start(&one_entry("audit", rules), &[]).await;
    let asking = requiring(json!({"apiVersion": "v1", "kind": "Pod"}));
    assert_eq!(guarded.allows(&returning(json!([binding("a"), asking]))).await["a"], binding("a"));
    guarded.allows(&Call::new("_n = len(\"x\" * 20000000)\nitems = []").tenant("team-a")).await;
    guarded.allows(&Call::evaluating("1").tenant("other")).await;

    let lines = guarded.lines("the policy would refuse a call", 5).await;
    let rules: Json = lines.iter().map(|line| line["rule"].clone()).collect();
    assert_eq!(rules, json!(["sources.inline", "read", "compose.allow", "limits.memory", "match"]));
    let series =
        r#"function_kcl_policy_violations_total{tenant="team-a",rule="sources.inline",mode="audit"}"#;
    guarded.server.await_metric(series, 2).await;
}

#[tokio::test]
async fn the_audit_log_has_a_line_for_each_call_and_no_values() {
    let registry = Registry::start(Access::Public);
    let digest = registry.push("base", "1", &PACKAGE).await;
    let policy = directory(&[(
        "policy.yaml",
        &one_entry("enforce", "compose: {allow: [ConfigMap]}, limits: {cpuTime: 2s}"),
    )]);
    let guarded = Guarded::spawn(command_for(&registry).arg("--audit-log"), policy).await;

    let mut settings = config_map("a\n{\"forged\": 1}");
    settings["data"] = json!({"key": "a-value"});
    let asking = requiring(json!({"apiVersion": "v1", "kind": "Pod", "namespace": "team-a", "name": "p"}));
    let dependency = format!("base = {{ oci = \"oci://{}/base\", tag = \"1\" }}", registry.host);
    guarded
        .allows(&tagged("one", returning(json!([settings, asking])).spec("dependencies", dependency)))
        .await;
    guarded.run(&tagged("two", returning(json!([binding("b")])))).await;
    guarded.run(&tagged("three", Call::new(ENDLESS))).await;
    guarded.run(&tagged("four", Call::new("items = missing"))).await;

    let lines = guarded.lines("audit", 4).await;
    let column = |field: &str| lines.iter().map(|line| line[field].clone()).collect::<Json>();
    assert_eq!(column("tag"), json!(["one", "two", "three", "four"]));
    assert_eq!(column("outcome"), json!(["ok", "refused", "refused", "fatal"]));
    let (first, name) = (&lines[0], &settings["metadata"]["name"]);
    assert_eq!([&first["xr"], &first["entry"]], ["XApp/team-a/app", "teams"]);
    assert_eq!(
        first["dependencies"],
        json!([{"name": format!("/oci/{}/base@1", registry.host), "digest": digest}])
    );
    assert_eq!(first["composed"], json!([{"key": name, "kind": "ConfigMap", "name": name}]));
    assert_eq!(first["required"], json!([{"key": "it", "kind": "Pod", "namespace": "team-a", "name": "p"}]));
    assert!(first["cpu_seconds"].as_f64().unwrap() > 0.0 && first["peak_memory_bytes"].as_u64().unwrap() > 0);
    assert_eq!(lines[1]["violations"][0]["rule"], "compose.allow");
    assert!(!guarded.server.lines().concat().contains("a-value"));

    for (failure, line) in guarded.lines("a call had a fatal result", 3).await.iter().zip(&lines[1..]) {
        assert_eq!([&failure["tag"], &failure["digest"]], [&line["tag"], &line["source"]["digest"]]);
        assert!(failure["digest"].as_str().unwrap().starts_with("blake3:"));
    }
}

#[tokio::test]
async fn the_audit_log_shows_a_kind_that_is_wrapped_or_last_in_a_long_list() {
    let server = Server::start(&["--audit-log"]).await;
    let many = (0..300).map(|number| config_map(&format!("a{number}")));
    server.client().run(&returning(many.chain([wrapped("z", binding("admin"))]).collect())).await;
    let line = server.logged("audit").await;
    let last = json!({"key": "z", "kind": "ClusterRoleBinding.rbac.authorization.k8s.io", "name": "admin"});
    assert_eq!((&line["composed"][257], &line["omitted"]), (&last, &json!(44)));
}

#[tokio::test]
async fn a_cancelled_call_has_an_audit_line() {
    let server = Server::start(&["--audit-log", "--max-cpu-time", "1h"]).await;
    let (client, endless) = (server.client(), tagged("gone", Call::new(ENDLESS)));
    tokio::select! {
        response = client.run(&endless) => panic!("{response:?}"),
        () = server.await_metric("function_kcl_running_calls", 1) => {}
    }
    let line = server.logged("audit").await;
    assert_eq!([&line["tag"], &line["outcome"]], ["gone", "cancelled"]);
}
