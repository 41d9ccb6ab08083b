//! `--crossplane-version` 2.3 and later.

use super::*;

const NAMESPACED: &str =
    "apiVersion: example.org/v1\nkind: XApp\nmetadata: {name: app, namespace: team}\nspec: {size: 1}";
/// Python's `uuid5` of the nil UUID and `example.org/v1, Kind=XApp\0team\0app`.
const UID: &str = "27f589f8-8be5-567a-92b7-9684ebcde567";
const DB: &str = r#"items = [{
    apiVersion = "v1", kind = "Db"
    metadata = {namespace = "other", annotations = {"krm.kcl.dev/composition-resource-name" = "db"}}
}]"#;

fn reconcile(source: &str, files: &[(&str, &str)], flags: &[&str]) -> Finished {
    let files = [&[("xr.yaml", NAMESPACED)], files].concat();
    render(written(source), &files, &[&["--crossplane-version", "v2.3.4"], flags].concat())
}

fn each(list: &Json, field: &str) -> Json {
    list.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
fn resources_have_their_final_names_and_the_xr_refers_to_them() {
    let [xr, db] = &documents(&reconcile(DB, &[], &[]))[..] else { panic!() };
    assert_eq!(db["metadata"]["name"], "app-d3217c463586");
    assert_eq!(db["metadata"]["ownerReferences"][0]["uid"], UID);
    let references = json!([{"apiVersion": "v1", "kind": "Db", "name": "app-d3217c463586"}]);
    assert_eq!(xr["spec"], json!({"crossplane": {"resourceRefs": references}}));
    assert_eq!(each(&xr["status"]["conditions"], "type"), json!(["Responsive", "Synced", "Ready"]));
    assert_eq!(documents(&reconcile(DB, &[], &["-x"]))[0]["spec"]["size"], 1);
}

#[test]
fn a_long_prefix_is_cut_to_fit_a_name() {
    let source = DB.replace("namespace = \"other\"", "generateName = 'a' * 70");
    let name = format!("{}-d3217c463586", "a".repeat(50));
    assert_eq!(documents(&reconcile(&source, &[], &[]))[1]["metadata"]["name"], name);
}

#[test]
fn a_program_observes_what_the_reconciler_adds_where_the_xrd_says() {
    let xr = params(&reconcile(ECHO, &[], &[]))["oxr"].take();
    assert_eq!(xr["metadata"]["uid"], UID);
    assert_eq!(xr["metadata"]["labels"]["crossplane.io/composite"], "app");
    assert_eq!(xr["spec"]["crossplane"]["compositionRef"]["name"], "app");

    let xrd = "apiVersion: apiextensions.crossplane.io/v1\nkind: CompositeResourceDefinition
spec: {group: example.org, names: {kind: XApp}, versions: [{name: v1}]}";
    let finished = reconcile(ECHO, &[("xrd.yaml", xrd)], &["--xrd", "xrd.yaml"]);
    assert_eq!(params(&finished)["oxr"]["spec"]["compositionRef"]["name"], "app");
    assert_eq!(documents(&finished)[0]["spec"]["resourceRefs"][0]["name"], "out");
}

#[test]
fn results_are_the_clusters_events() {
    let events = Json::from(documents(&reconcile(DB, &[], &["-r"])).split_off(2));
    assert_eq!(
        each(&events, "reason"),
        json!(["SelectComposition", "NamespaceOverridden", "ComposeResources"])
    );
    assert_eq!(each(&events, "severity"), json!(["Normal", "Warning", "Normal"]));
    assert_eq!(events[2]["message"], "Composed resource \"db\" is not yet ready");
}

#[test]
fn an_operation_has_its_spec_and_conditions() {
    let spec = json!({"pipeline": [step("none", "items = []")]});
    let operation = json!({"apiVersion": "ops.crossplane.io/v1alpha1", "kind": "Operation", "spec": spec});
    let shown = &documents(&render(operation, &[], &["--crossplane-version", "2.4"]))[0];
    assert_eq!(shown["spec"], spec);
    assert_eq!(each(&shown["status"]["conditions"], "type"), json!(["Succeeded", "ValidPipeline", "Synced"]));
}

#[test]
fn an_earlier_version_changes_nothing_and_a_word_is_refused() {
    let with = |flags: &[&str]| render(written(DB), &[], flags);
    assert_eq!(documents(&with(&["--crossplane-version", "v1.20.0"])), documents(&with(&[])));
    assert_eq!(with(&["--crossplane-version", "latest"]).code, Some(2));
}
