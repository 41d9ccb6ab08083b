//! The `compare` command. A server of ours stands for function-kcl, and a variable tells programs who runs them.

mod connecting;
mod files;

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::*;

const PRELUDE: &str = r#"
_old = option("env").SIDE == "old"
_params = option("params")
_meta = "meta.krm.kcl.dev/v1alpha1"
"#;
const RENAMED: &str = r#"items = [{kind = "Bucket", metadata.name = "data" if _old else "data-v2"}]"#;

fn old_server_command() -> Command {
    let mut command = Server::command();
    command.args(["--allow-env", "SIDE"]).env("SIDE", "old");
    command
}

async fn old_server() -> Server {
    Server::spawn(old_server_command().arg("--insecure")).await
}

fn xr(name: &str) -> Json {
    json!({"apiVersion": "example.org/v1", "kind": "XApp", "metadata": {"name": name, "namespace": "team"}})
}

fn composition(sources: &[&str]) -> Json {
    let step = |(index, source)| {
        let input = Call::new(&format!("{PRELUDE}{source}")).input;
        json!({"step": format!("step-{index}"), "functionRef": {"name": "kcl"}, "input": input})
    };
    let pipeline: Json = sources.iter().enumerate().map(step).collect();
    json!({
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "Composition",
        "metadata": {"name": "app"},
        "spec": {"compositeTypeRef": {"apiVersion": "example.org/v1", "kind": "XApp"}, "pipeline": pipeline},
    })
}

/// The objects are one `List`, as `kubectl` saves them.
fn compare(against: &str, objects: &[Json], flags: &[&str]) -> Finished {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let files = directory(&[("cluster.yaml", &list), ("context.yaml", "region: north")]);
    run(binary().current_dir(&files).args(["compare", "cluster.yaml", "--against", against]).args(flags))
}

#[track_caller]
fn assert_ends(finished: &Finished, code: i32, totals: [usize; 3]) {
    let [same, different, uncompared] = totals;
    let summary = format!("XRs: {same} the same, {different} different, {uncompared} not compared");
    assert_eq!(
        (finished.code, finished.stdout.lines().last()),
        (Some(code), Some(&*summary)),
        "{finished:#?}"
    );
}

#[tokio::test]
async fn equal_answers_give_only_progress_and_a_summary() {
    let objects = [xr("a"), composition(&["items = [{metadata.name = _params.oxr.metadata.name}]"]), xr("b")];
    let finished = compare(&old_server().await.address, &objects, &[]);
    assert_ends(&finished, 0, [2, 0, 0]);
    assert_eq!(
        (finished.stdout.lines().count(), &*finished.stderr),
        (1, "[1/2] XApp/team/a\n[2/2] XApp/team/b\n")
    );
}

#[tokio::test]
async fn a_rename_is_a_deletion_and_is_told_again_at_the_end() {
    // The second step gets function-kcl's state on both sides, so it adds no difference of its own.
    let copy = r#"items = [{metadata.name = "copy", data = [name for name in _params.dcds]}]"#;
    let finished = compare(&old_server().await.address, &[xr("a"), composition(&[RENAMED, copy])], &[]);
    let expected = r#"XApp/team/a, step "step-0" (cluster.yaml:1)
  deletes "data" (Bucket/data)
  creates "data-v2" (Bucket/data-v2)

Crossplane would delete these resources:
  XApp/team/a: "data" (Bucket/data)

XRs: 0 the same, 1 different, 0 not compared
"#;
    assert_eq!((finished.code, &*finished.stdout), (Some(1), expected));
}

#[tokio::test]
async fn every_part_of_a_response_is_compared_by_field_and_secrets_stay_hidden() {
    let source = r#"
_n = 1 if _old else 2
_secret = "b2xk" if _old else "bmV3"
items = [
    {
        kind = "Thing\x1b[2J\n"
        metadata = {name = "a", annotations = {"krm.kcl.dev/ready" = str(_old)}}
        spec = {list = [0] * _n, "a.b" = "x" * 200 + "\n" * _n, if _old: gone = None}
    }
    {kind = "Secret", metadata.name = "b", data.token = _secret}
    {kind = "Object", metadata.name = "c", manifests = [{kind = "Secret", stringData.token = _secret}] * _n}
    {apiVersion = "example.org/v1", kind = "XApp", status.n = _n}
    {apiVersion = _meta, kind = "CompositeConnectionDetails", data.token = _secret}
    {apiVersion = _meta, kind = "Context", data.n = _n}
    {apiVersion = _meta, kind = "RequiredResources", requirements.k = {kind = "A", name = str(_n)}}
    {apiVersion = _meta, kind = "Conditions", conditions = [{condition = {type = "Up", reason = str(_n)}}]}
    {apiVersion = _meta, kind = "Events", events = [{event.message = str(_n)}]}
    {apiVersion = _meta, kind = "TTL", seconds = _n}
]"#;
    let finished = compare(&old_server().await.address, &[xr("a"), composition(&[source])], &[]);
    let lead = "x".repeat(28);
    let expected = format!(
        r#"XApp/team/a, step "step-0" (cluster.yaml:1)
  changes "a" (Thing\u{{1b}}[2J\n/a)
    (readiness): "READY_TRUE" -> "READY_FALSE"
    spec["a.b"]: ...{lead}\n" -> ...{lead}\n\n"
    spec.gone: null -> (absent)
    spec.list[1]: (absent) -> 0
  changes "b" (Secret/b)
    data.token: (secret) -> (secret)
  changes "c" (Object/c)
    manifests[0].stringData.token: (secret) -> (secret)
    manifests[1]: (absent) -> (secret)
  changes the XR
    (connection details).token: (secret) -> (secret)
    status.n: 1 -> 2
  changes the context
    n: 1 -> 2
  changes the requirements
    resources.k.match.name: "1" -> "2"
  changes the reports
    conditions[0].reason: "1" -> "2"
    events[0].message: "1" -> "2"
  changes the response
    ttl: "1s" -> "2s"

XRs: 0 the same, 1 different, 0 not compared
"#
    );
    assert_eq!((finished.code, finished.stdout), (Some(1), expected));
}

#[tokio::test]
async fn failing_on_one_side_is_a_difference_and_on_both_is_no_proof() {
    let server = old_server().await;
    let cases = [
        ("_old", 1, [0, 1, 0], "  fails only here\n    cluster.yaml:1"),
        ("not _old", 1, [0, 1, 0], "  fails only in function-kcl\n    failed to run"),
        ("False", 2, [0, 0, 1], "XApp/team/a\n  not compared\n    cluster.yaml:1"),
    ];
    for (condition, code, totals, text) in cases {
        let source = format!("assert {condition}, \"no luck\"\nitems = []");
        let finished = compare(&server.address, &[xr("a"), composition(&[&source])], &[]);
        assert_ends(&finished, code, totals);
        assert_contains(&finished.stdout, text);
        assert_contains(&finished.stdout, "no luck");
    }
}

#[tokio::test]
async fn resources_count_only_once_the_requirements_have_settled() {
    let source = r#"items = [
    {apiVersion = _meta, kind = "RequiredResources", requirements.k = {kind = "A"}}
    if _old and not _params.requiredResources:
        {metadata.name = "early"}
]"#;
    assert_ends(&compare(&old_server().await.address, &[xr("a"), composition(&[source])], &[]), 0, [1, 0, 0]);
}

#[tokio::test]
async fn the_setting_that_leaves_no_difference_is_suggested() {
    let server = Server::spawn(old_server_command().args(["--insecure", "--compatibility=v0.12.1"])).await;
    let advice = |source| {
        let finished = compare(&server.address, &[xr("app"), composition(&[source])], &[]);
        assert_ends(&finished, 1, [0, 1, 0]);
        finished.stdout.lines().find(|line| line.contains("fix:")).map(str::to_owned)
    };
    let shared = "_a = {n = 1}\n_b = _a\n_b.n = 2\nitems = [{kind = 'A', metadata.name = 'a', data = _a}]";
    assert_contains(&advice(shared).unwrap(), "krm.kcl.dev/compatibility: v0.12.2 on the input");
    assert_eq!(advice(RENAMED), None);
}
