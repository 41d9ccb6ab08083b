//! Operations.

use super::*;

fn render_operation(operation: &Json, files: &[(&str, &str)], flags: &[&str]) -> Finished {
    let operation = operation.to_string();
    let directory = directory(&[&[("operation.yaml", operation.as_str())], files].concat());
    run(binary().current_dir(directory.path()).args(["render", "operation.yaml"]).args(flags))
}

#[test]
fn an_operation_shows_what_it_would_apply() {
    let source =
        r#"items = [{apiVersion = "v1", kind = "ConfigMap", metadata = {name = "a", namespace = "b"}}]"#;
    let spec = json!({"mode": "Pipeline", "pipeline": [step("apply", source)]});
    let mut operation = json!({
        "apiVersion": "ops.crossplane.io/v1alpha1", "kind": "Operation", "metadata": {"name": "op"}, "spec": spec
    });
    let finished = render_operation(&operation, &[], &["--include-full-operation"]);
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "namespace": "b"});
    operation["status"] = json!({"appliedResourceRefs": [reference], "pipeline": []});
    let applied =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "b"}});
    assert_eq!(documents(&finished), [operation, applied]);
}

#[test]
fn each_steps_output_is_in_the_status() {
    let source = r#"items = [{apiVersion = "meta.krm.kcl.dev/v1alpha1", kind = "Output", data.count = 2}]"#;
    let spec = json!({"pipeline": [step("silent", "items = []"), step("count", source)]});
    let operation = json!({"apiVersion": "ops.crossplane.io/v1alpha1", "kind": "Operation", "spec": spec});
    let status = &documents(&render_operation(&operation, &[], &[]))[0]["status"];
    assert_eq!(status["pipeline"], json!([{"step": "count", "output": {"count": 2}}]));
}

#[test]
fn a_watch_operation_is_given_the_watched_resource() {
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"pipeline": [step("echo", ECHO)]}});
    let operation = json!({
        "apiVersion": "ops.crossplane.io/v1alpha1",
        "kind": "WatchOperation",
        "metadata": {"name": "op"},
        "spec": {"operationTemplate": template},
    });
    let watched = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "a"}});
    let finished =
        render_operation(&operation, &[("watched.json", &watched.to_string())], &["-w", "watched.json"]);
    let shown = &documents(&finished)[0];
    assert_eq!(
        (&shown["kind"], &shown["metadata"]),
        (&json!("Operation"), &json!({"name": "op", "labels": {"a": "b"}}))
    );
    assert_eq!(
        params(&finished)["requiredResources"]["ops.crossplane.io/watched-resource"][0]["Resource"],
        watched
    );
}
