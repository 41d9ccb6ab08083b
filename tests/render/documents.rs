//! What the flags give a pipeline, and what is printed of its result.

use std::fs;

use super::*;

/// The others need a registry, and have a test of their own.
#[tokio::test]
async fn the_plain_examples_give_their_expected_text_here_and_through_a_server() {
    let server = Server::start(&[]).await;
    for (name, flags) in [("bucket", &[][..]), ("network", &["-e", "required.yaml"])] {
        let example = repository().join("examples").join(name);
        let expected = fs::read_to_string(example.join("expected.yaml")).unwrap();
        for route in [&[][..], &["--function-address", &server.address]] {
            let finished = render_in(&example, &[flags, route].concat());
            assert_eq!((finished.stdout.as_str(), finished.stderr.as_str()), (expected.as_str(), ""));
        }
    }
}

#[test]
fn the_text_is_laid_out_as_crossplane_lays_it_out() {
    let spec = json!({
        "a10": "12:30", "a9": "a: b", "a-": "2024-01-01", "aB": [1e-7, 0.25, 1234567.5], "long": "word ".repeat(20) + "end"
    });
    let finished =
        render(composition(&["items = []"]), &[("xr.yaml", &format!("{XR}spec: {spec}"))], &["-xc"]);
    let spec = r#"
spec:
  a-: "2024-01-01"
  a9: 'a: b'
  a10: "12:30"
  aB:
  - 1e-07
  - 0.25
  - 1.2345675e+06
  long: word word word word word word word word word word word word word word word
    word word word word word end
"#;
    assert_contains(&finished.stdout, spec);
    assert_contains(&finished.stdout, "\nfields: null\nkind: Context\n");
}

#[test]
fn observed_resources_events_and_the_context_are_shown() {
    let observed = "kind: List\nitems:\n- kind: Out\n  metadata:\n    name: app-x7\n    annotations:\n      \
                    crossplane.io/composition-resource-name: out\n  status: {id: 7}\n";
    let source = r#"
_meta = "meta.krm.kcl.dev/v1alpha1"
items = [
    {kind = "Out", metadata.name = "out", id = option("params").ocds.out.Resource.status.id}
    {apiVersion = _meta, kind = "Events", events = [{event.message = "made"}]}
    {apiVersion = _meta, kind = "Context", data.a = 1}
]"#;
    let files = [("observed/a.yaml", observed), ("main.k", source)];
    let finished = render(composition(&["./main.k"]), &files, &["-rc", "-o", "observed"]);
    let [_xr, out, event, context] = &documents(&finished)[..] else { panic!("{finished:?}") };
    assert_eq!((&out["metadata"]["name"], &out["id"]), (&json!("app-x7"), &json!(7)));
    assert_eq!((&event["message"], &context["fields"]), (&json!("made"), &json!({"a": 1})));
}

#[test]
fn one_renderings_output_can_be_the_next_ones_observed_state() {
    let first = render(composition(&[ECHO]), &[], &[]);
    let second = render(composition(&[ECHO]), &[("observed.yaml", &first.stdout)], &["-o", "observed.yaml"]);
    assert_eq!(params(&second)["ocds"]["out"]["Resource"]["kind"], "Out");
    assert_eq!(second.stderr, "");
}

#[test]
fn the_xrd_gives_defaults_as_the_api_server_would() {
    let xrd = "apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
spec:
  group: example.org
  names: {kind: XApp}
  versions:
  - name: v0
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              given: {default: 1}
              nulled: {default: 2}
              nullable: {default: 3, nullable: true}
              nested: {default: {}, properties: {size: {default: 4}}}
              absent: {properties: {size: {default: 5}}}
              list: {items: {properties: {port: {default: 6}}}}
              map: {additionalProperties: {properties: {port: {default: 7}}}}
";
    let xr = format!("{XR}spec: {{given: 0, nulled: null, nullable: null, list: [{{}}], map: {{a: {{}}}}}}");
    let files = [("xr.yaml", xr.as_str()), ("xrd.yaml", xrd)];
    let finished = render(composition(&[ECHO]), &files, &["--xrd", "xrd.yaml", "-x"]);
    let spec = json!({
        "given": 0, "nulled": 2, "nullable": null, "nested": {"size": 4}, "list": [{"port": 6}], "map": {"a": {"port": 7}}
    });
    assert_eq!((&params(&finished)["oxr"]["spec"], &documents(&finished)[0]["spec"]), (&spec, &spec));

    let finished =
        render(composition(&[ECHO]), &[("xrd.yaml", &xrd.replace("v1", "v3"))], &["--xrd=xrd.yaml"]);
    assert_eq!(error(&finished), "error: xrd.yaml:6: the XRD has no version v1\n");
}

#[test]
fn the_context_comes_from_files_and_values() {
    let flags = ["--context-files=a=a.yaml;b=a.yaml", "--context-values", r#"b={"x": "1\;2"};c=text"#];
    let finished = render(composition(&[ECHO]), &[("a.yaml", "- 1\n")], &flags);
    assert_eq!(params(&finished)["ctx"], json!({"a": [1], "b": {"x": "1;2"}, "c": "text"}));
}

#[test]
fn requirements_select_by_name_label_and_namespace() {
    let required = "kind: List
items:
- {apiVersion: v1, kind: A, metadata: {name: c, namespace: here, labels: {x: z}}}
- {apiVersion: v1, kind: A, metadata: {name: b, namespace: there, labels: {x: z}}}
- {apiVersion: v1, kind: A, metadata: {name: a}}
";
    let source = r#"_found = option("params").requiredResources
items = [
    {apiVersion = "meta.krm.kcl.dev/v1alpha1", kind = "RequiredResources", requirements = {
        labelled = {apiVersion = "v1", kind = "A", matchLabels.x = "z"}
        near = {apiVersion = "v1", kind = "A", matchLabels.x = "z", namespace = "here"}
    }}
    {kind = "Out", metadata.name = "out", params = {key = [it.Resource.metadata.name for it in all_] for key, all_ in _found}}
]"#;
    let mut composition = composition(&[source]);
    composition["spec"]["pipeline"][0]["requirements"]["requiredResources"] =
        json!([{"requirementName": "declared", "apiVersion": "v1", "kind": "A", "name": "a"}]);
    let finished =
        render(composition, &[("required.yaml", required)], &["--extra-resources", "required.yaml"]);
    assert_eq!(params(&finished), json!({"declared": ["a"], "labelled": ["c", "b"], "near": ["c"]}));
}

#[test]
fn a_step_gets_the_secrets_that_it_names() {
    let composition = written(ECHO)
        + "      stepCredentials: [dns]
    credentials:
    - {name: dns, source: Secret, secretRef: {namespace: team, name: login}}\n";
    let secret =
        "kind: Secret\nmetadata: {namespace: team, name: login}\nstringData: {b: two}\ndata:\n  a: b25l\n";
    let with =
        |secret: &str| render(&composition, &[("s.yaml", secret)], &["--function-credentials", "s.yaml"]);
    assert_eq!(params(&with(secret))["credentials"], json!({"dns": {"a": "b25l", "b": "dHdv"}}));
    assert_eq!(error(&with(&secret.replace("b25l", "hunter2!"))), "error: s.yaml:5: data.a must be base64\n");
    let missing = "composition.yaml:18: step \"compose\" needs the Secret team/login";
    assert_contains(error(&with(&secret.replace("team", "other"))), missing);
}

#[test]
fn a_required_schema_comes_with_its_references_written_out() {
    let reference = |name| json!({"$ref": format!("#/components/schemas/{name}")});
    let kinds = json!([{"group": "", "version": "v1", "kind": "Pod"}]);
    let document = json!({"components": {"schemas": {
        "Pod": {"x-kubernetes-group-version-kind": kinds, "properties": {"spec": {"allOf": [reference("Spec")]}}},
        "Spec": {"type": "array", "items": reference("Spec")},
    }}});
    let mut composition = composition(&[ECHO]);
    let wanted =
        ["Pod", "Other"].map(|kind| json!({"requirementName": kind, "apiVersion": "v1", "kind": kind}));
    composition["spec"]["pipeline"][0]["requirements"]["requiredSchemas"] = wanted.into();
    let finished = render(composition, &[("schemas/api/v1.json", &document.to_string())], &["-s", "schemas"]);
    let schemas = &params(&finished)["requiredSchemas"];
    assert_eq!(schemas["Pod"]["properties"]["spec"], json!({"type": "array", "items": {"type": "object"}}));
    assert_eq!(schemas["Other"], json!({}));
}

#[test]
fn requirements_that_never_settle_are_an_error() {
    let source = r#"_n = len(option("params").ctx)
_meta = "meta.krm.kcl.dev/v1alpha1"
items = [
    {apiVersion = _meta, kind = "Context", data = {"${_n}" = 1}}
    {apiVersion = _meta, kind = "RequiredResources", requirements.a = {kind = "A", name = "${_n}"}}
]"#;
    assert_eq!(
        error(&render(written(source), &[], &[])),
        "error: composition.yaml:8: step \"compose\": its requirements still changed after 6 calls\n"
    );
}

#[test]
fn a_resource_that_another_object_controls_is_an_error() {
    let source = r#"items = [{metadata = {name = "a", ownerReferences = [{kind = "B", name = "b", uid = "1", controller = True}]}}]"#;
    assert_contains(error(&render(written(source), &[], &[])), "\"a\": the XR must be its controller");
}
