//! What `compare` makes of the objects that it is given.

use super::*;

fn owned_by(owner: &str, name: &str) -> Json {
    let owner = json!({"apiVersion": "example.org/v1", "kind": "XApp", "name": owner, "controller": true});
    let metadata = json!({
        "name": name,
        "namespace": "team",
        "annotations": {"crossplane.io/composition-resource-name": "bucket"},
        "ownerReferences": [owner],
    });
    json!({"apiVersion": "v1", "kind": "Bucket", "metadata": metadata, "spec": {"writeConnectionSecretToRef": {"name": name}}})
}

/// Shows a value in the report, by making it differ.
fn showing(expression: &str) -> String {
    format!(r#"items = [{{metadata.name = "bucket", seen = 0 if _old else {expression}}}]"#)
}

#[tokio::test]
async fn each_xr_observes_its_own_resources_and_their_connection_details() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "of-a", "namespace": "team"}, "data": {"key": "YQ=="}});
    let source =
        showing("[_params.ocds.bucket.Resource.metadata.name, _params.ocds.bucket.ConnectionDetails]");
    let mut cluster_wide = xr("b");
    cluster_wide["metadata"]["namespace"].take();
    let (of_a, of_b, of_other) =
        (owned_by("a", "of-a"), owned_by("b", "of-b"), owned_by("other", "of-other"));
    let objects =
        [xr("a"), cluster_wide, xr("a"), of_a.clone(), of_b, of_other, of_a, secret, composition(&[&source])];
    let finished = compare(&old_server().await.address, &objects, &[]);
    assert_ends(&finished, 1, [0, 2, 0]);
    assert_contains(&finished.stdout, "seen: 0 -> [\"of-a\",{\"key\":\"YQ==\"}]\n\nXApp/b");
    assert_contains(&finished.stdout, "seen: 0 -> [\"of-b\",{}]");
}

#[tokio::test]
async fn a_resource_that_neither_function_asks_for_is_a_warning() {
    let objects = [xr("a"), owned_by("a", "of-a"), composition(&["items = []"])];
    let finished = compare(&old_server().await.address, &objects, &[]);
    assert_ends(&finished, 0, [1, 0, 0]);
    assert_contains(
        &finished.stderr,
        r#"XApp/team/a: "bucket" is observed, but would be deleted under function-kcl too"#,
    );
}

#[tokio::test]
async fn an_xr_gets_the_revision_that_it_is_pinned_to() {
    let (mut pinned, mut revision) = (xr("pinned"), composition(&[RENAMED]));
    pinned["spec"]["crossplane"]["compositionRevisionRef"]["name"] = "app".into();
    revision["kind"] = "CompositionRevision".into();
    let finished =
        compare(&old_server().await.address, &[xr("a"), pinned, revision, composition(&["items = []"])], &[]);
    assert_ends(&finished, 1, [1, 1, 0]);
    assert_contains(&finished.stdout, "XApp/team/pinned: \"data\"");
}

#[tokio::test]
async fn no_xr_is_passed_over_in_silence() {
    let [mut other_version, mut orphan, mut claim] = ["other-version", "orphan", "claim"].map(xr);
    other_version["apiVersion"] = "example.org/v2".into();
    orphan["spec"] = json!({"compositionRef": {"name": "lost"}});
    claim["kind"] = "App".into();
    claim["spec"] = json!({"compositionRef": {"name": "app"}, "resourceRef": {"name": "a"}});
    let objects = [xr("a"), other_version, orphan, claim, composition(&["items = []"])];
    let finished = compare(&old_server().await.address, &objects, &[]);
    assert_ends(&finished, 2, [1, 0, 2]);
    assert_contains(&finished.stdout, "no Composition is for kind XApp of example.org/v2");
    assert_contains(&finished.stdout, "its Composition \"lost\" is not in the files");

    let finished = compare("127.0.0.1:0", &[composition(&["items = []"])], &[]);
    assert_eq!(finished.code, Some(2));
    assert_contains(
        &finished.stderr,
        "the files hold no XR whose Composition has a step whose input is a KCLInput",
    );
}

#[tokio::test]
async fn steps_of_other_functions_are_named_once_and_a_file_stands_for_their_context() {
    let mut composition = composition(&[RENAMED, &showing("_params.ctx.region")]);
    composition["spec"]["pipeline"][0]["functionRef"]["name"] = "another".into();
    let flags = ["--function-name", "kcl", "--context", "context.yaml"];
    let finished = compare(&old_server().await.address, &[xr("a"), xr("b"), composition], &flags);
    assert_ends(&finished, 1, [0, 2, 0]);
    assert_contains(&finished.stdout, "seen: 0 -> \"north\"");
    assert!(!finished.stdout.contains("deletes"));
    assert_eq!(
        finished.stderr.matches("step \"step-0\" calls another function, so it is skipped").count(),
        1
    );
}

#[tokio::test]
async fn the_environment_comes_from_the_saved_environment_configs() {
    let mut composition =
        composition(&["", &showing("_params.ctx['apiextensions.crossplane.io/environment'].zone")]);
    let spec = json!({"environmentConfigs": [{"ref": {"name": "shared"}}]});
    composition["spec"]["pipeline"][0]["input"] =
        json!({"apiVersion": "environmentconfigs.fn.crossplane.io/v1beta1", "kind": "Input", "spec": spec});
    let config = json!({"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig", "metadata": {"name": "shared"}, "data": {"zone": "north"}});
    let finished = compare(&old_server().await.address, &[xr("a"), composition, config], &[]);
    assert_contains(&finished.stdout, "seen: 0 -> \"north\"");
}

#[tokio::test]
async fn a_step_that_cannot_run_stops_the_comparison_of_later_ones() {
    let server = old_server().await;
    let with_other_at = |index: usize, flags: &[&str]| {
        let mut composition = composition(&["items = []", "items = []"]);
        composition["spec"]["pipeline"][index] = json!({"step": "other", "functionRef": {"name": "other"}});
        compare(&server.address, &[xr("a"), composition], flags)
    };
    let finished = with_other_at(0, &[]);
    assert_ends(&finished, 2, [0, 0, 1]);
    assert_contains(&finished.stdout, "--skip-step other");
    assert_ends(&with_other_at(0, &["--skip-step", "other"]), 0, [1, 0, 0]);
    assert_ends(&with_other_at(1, &[]), 0, [1, 0, 0]);
}

#[tokio::test]
async fn a_step_runs_at_its_development_address() {
    let server = old_server().await;
    let sets_context = "items = [{apiVersion = _meta, kind = 'Context', data.region = 'south'}]";
    let mut composition = composition(&[sets_context, &showing("_params.ctx.region")]);
    let step = &mut composition["spec"]["pipeline"][0];
    step["functionRef"]["name"] = "other".into();
    step["input"]["apiVersion"] = "other.example.org/v1".into();
    step["input"]["kind"] = "Input".into();
    let annotations = json!({
        "render.crossplane.io/runtime": "Development",
        "render.crossplane.io/runtime-development-target": server.address,
    });
    let metadata = json!({"name": "other", "annotations": annotations});
    let function = json!({"apiVersion": "pkg.crossplane.io/v1", "kind": "Function", "metadata": metadata});
    let finished = compare(&server.address, &[xr("a"), composition, function], &[]);
    assert_contains(&finished.stdout, "seen: 0 -> \"south\"");
}
