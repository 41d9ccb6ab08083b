//! Schemas from `--xrd`, `--crds` and `--required-schemas`.

use super::*;

fn schema() -> Json {
    let spec = json!({
        "version": {"type": "string", "pattern": "^v\\d+$"},
        "tier": {"type": "string", "enum": ["small", "large"], "default": "small"},
        "ports": {"type": "array", "items": {"type": "integer", "maximum": 65535}},
        "host": {"type": "string", "pattern": "^[\\w-.]+$", "enum": ["a.b", "a.b"]},
        "tags": {"type": "object"},
    });
    json!({"type": "object", "properties": {
        "spec": {"type": "object", "required": ["tier", "version"], "properties": spec},
        "status": {"type": "object", "properties": {"endpoint": {"type": "string"}}},
    }})
}

fn definition(api_version: &str, kind: &str, defined: &str) -> String {
    let versions = json!([{"name": "v1", "schema": {"openAPIV3Schema": schema()}}]);
    json!({"apiVersion": api_version, "kind": kind, "spec": {"group": "example.org", "names": {"kind": defined}, "versions": versions}}).to_string()
}

fn with_xrd(spec: &str, source: &str) -> Finished {
    let xrd = definition("apiextensions.crossplane.io/v2", "CompositeResourceDefinition", "XApp");
    render(
        written(source),
        &[("xr.yaml", &format!("{XR}spec:\n{spec}")), ("xrd.yaml", &xrd)],
        &["--xrd", "xrd.yaml"],
    )
}

#[test]
fn each_fault_of_an_xr_has_its_line_its_path_and_the_nearest_name() {
    let finished =
        with_xrd("  verison: v1\n  tier: lagre\n  ports:\n  - 1\n  - 70000\n  tags: {a: b}\n", ECHO);
    for part in [
        "xr.yaml:5: XApp/app: spec: missing properties 'version'",
        "xr.yaml:6: XApp/app: spec.verison: unknown field; did you mean \"version\"?",
        "xr.yaml:7: XApp/app: spec.tier: ",
        "did you mean \"large\"?",
        "xr.yaml:10: XApp/app: spec.ports[1]: ",
        "xr.yaml:11: XApp/app: spec.tags.a: unknown field",
    ] {
        assert_contains(error(&finished), part);
    }
    let valid =
        "  version: v1\n  host: a.b\n  ports: null\n  crossplane: {compositionUpdatePolicy: Manual}\n";
    assert_eq!(params(&with_xrd(valid, ECHO))["oxr"]["spec"]["tier"], "small");
}

#[test]
fn the_status_that_a_program_sets_is_validated() {
    let finished = with_xrd("  version: v1", "items = [option('params').dxr | {status.endpiont = 'a'}]");
    assert_contains(
        error(&finished),
        "the desired XR: status.endpiont: unknown field; did you mean \"endpoint\"?",
    );
}

#[test]
fn composed_resources_are_validated_by_crds_or_openapi_documents() {
    let mut described = schema();
    described["x-kubernetes-group-version-kind"] =
        json!([{"group": "example.org", "version": "v1", "kind": "Db"}]);
    let openapi = json!({"components": {"schemas": {"Db": described}}}).to_string();
    let crd = definition("apiextensions.k8s.io/v1", "CustomResourceDefinition", "Db");
    for flag in ["--crds=crd.yaml", "--required-schemas=openapi.json"] {
        let with_version = |version| {
            let source = format!(
                "items = [{{apiVersion = 'example.org/v1', kind = 'Db', metadata.name = 'db', spec.version = '{version}'}}]"
            );
            render(written(&source), &[("crd.yaml", &crd), ("openapi.json", &openapi)], &[flag])
        };
        assert_eq!(documents(&with_version("v1")).len(), 2);
        assert_contains(error(&with_version("one")), "desired resource \"db\": spec.version: ");
    }
}
