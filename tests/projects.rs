//! Projects: embedded functions, `models` and CompositionTests.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::sources::origins::{Reply, WebServer, archive, authority_file, sha256};
use crate::support::*;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: net.cloud.m.example.org
  names: {kind: VPC}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            required: [type]
            properties:
              type: {type: string, enum: [public, private]}
              note: {type: string, default: 'a ${b} \"c\"'}
              x-y: {x-kubernetes-int-or-string: true}
              peerIds: {type: array, items: {type: object, properties: {name: {type: string}}}}
              zoneIdRef: {type: object, properties: {name: {type: string}}}
";
const COMPOSITION: &str = "apiVersion: apiextensions.crossplane.io/v1
kind: Composition
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XApp}
  pipeline:
  - {step: compose, functionRef: {name: acme-platformnetwork}}
  - {step: ready, functionRef: {name: function-auto-ready}}
";
const FUNCTION: &str = r#"import models.org.example.cloudm.net.v1 as net
items = [net.VPC {
    metadata.name = "main"
    spec = {type = "public", "x-y" = 1, zoneIdRef = net.NetCloudmExampleOrgV1VPCSpecZoneIDRef {name = "a"}}
}]"#;
const TEST: &str = r#"import models.io.upbound.dev.meta.v1alpha1 as meta
items = [meta.CompositionTest {
    metadata.name = "vpc"
    spec.compositionPath = "apis/composition.yaml"
    spec.xr = {apiVersion = "example.org/v1", kind = "XApp", metadata.name = "app"}
    spec.assertResources = [{
        apiVersion = "net.cloud.m.example.org/v1", kind = "VPC", metadata.name = "main"
        spec = {type = "public", note = r'a ${b} "c"'}
    }]
}]"#;
const MANIFEST: &str = "[package]\nname = \"a\"\n[dependencies]\nmodels = { path = \"./model\" }\n";

fn project(file: &str, models: &str, dependencies: &str) -> tempfile::TempDir {
    let manifest =
        format!("kind: Project\nspec:\n  repository: example.org/acme/platform\n  {dependencies}\n");
    let project = directory(&[
        (file, &manifest),
        ("crd.yaml", CRD),
        ("xr.yaml", crate::render::XR),
        ("apis/composition.yaml", COMPOSITION),
        ("functions/network/kcl.mod", MANIFEST),
        ("functions/network/main.k", FUNCTION),
        ("tests/test-vpc/kcl.mod", MANIFEST),
        ("tests/test-vpc/main.k", TEST),
    ]);
    for package in ["functions/network", "tests/test-vpc"] {
        symlink(format!("../../{models}"), project.path().join(package).join("model")).unwrap();
    }
    project
}

#[track_caller]
fn expect(directory: &Path, arguments: &str, code: i32, part: &str) {
    let finished = run(binary()
        .current_dir(directory)
        .env("SSL_CERT_FILE", authority_file())
        .args(arguments.split(' ')));
    assert_contains(&format!("{}{}", finished.stdout, finished.stderr), part);
    assert_eq!(finished.code, Some(code), "{finished:?}");
}

#[test]
fn a_fresh_clone_gets_its_models_renders_and_passes_its_tests() {
    for (file, models) in [("upbound.yaml", ".up/kcl/models"), ("crossplane-project.yaml", "schemas/kcl")] {
        let project = project(file, models, "");
        let root = project.path();
        expect(root, "render xr.yaml apis/composition.yaml", 1, "`function-kcl-wasm models` generates them");
        expect(root, "models crd.yaml", 0, &format!("Wrote 1 models to {models}"));
        expect(&root.join("apis"), "render ../xr.yaml composition.yaml", 0, "x-y: 1");
        expect(root, "test", 0, "PASS tests/test-vpc: vpc");
        fs::write(root.join("tests/test-vpc/main.k"), TEST.replace("apis/", "../../apis/")).unwrap();
        fs::write(root.join("functions/network/main.k"), FUNCTION.replace("public", "private")).unwrap();
        expect(root, "test", 1, "VPC/main: spec.type: expected \"public\", but found \"private\"");
    }
}

#[test]
fn no_test_is_passed_over_in_silence() {
    let project = project("upbound.yaml", ".up/kcl/models", "");
    let directory = project.path().join("tests/test-other");
    fs::create_dir(&directory).unwrap();
    expect(project.path(), "test tests/test-other", 2, "it lists no test in KCL or YAML");
    fs::write(directory.join("test.yaml"), "apiVersion: meta.dev.upbond.io/v1alpha1\nkind: CompositionTest")
        .unwrap();
    expect(project.path(), "test tests/test-other", 1, "test.yaml:2: expected kind CompositionTest of");
}

#[test]
fn models_come_from_packages_their_dependencies_and_urls() {
    let web = WebServer::https(|request| {
        let host = request.header("host");
        let package = match request.target.contains("/family/") {
            true => CRD.replace("VPC", "Family"),
            false => format!(
                "apiVersion: meta.pkg.crossplane.io/v1\nkind: Provider\nspec: {{dependsOn: [{{provider: '{host}/family', version: '>= v1'}}]}}\n---\n{CRD}"
            ),
        };
        let layer = archive("layer.tar", &[("package.yaml", &package)]);
        let base = json!({"digest": sha256(&layer), "size": layer.len(), "annotations": {"io.crossplane.xpkg": "base"}});
        match &*request.target {
            "/plain.yaml" => Reply::ok(CRD.replace("VPC", "Plain")),
            "/v2/family/tags/list" => {
                Reply::ok(json!({"tags": ["main", "v1.2.0", "v2.0.0-rc.1"]}).to_string())
            }
            "/v2/net/tags/list" => Reply::ok(json!({"tags": ["v2.0.0", "v2.1.0", "v3.0.0"]}).to_string()),
            "/v2/net/manifests/v2.1.0" | "/v2/family/manifests/v1.2.0" => {
                Reply::ok(json!({"layers": [{"digest": sha256(b"runtime"), "size": 7}, base]}).to_string())
            }
            target if target.ends_with(&sha256(&layer)) => Reply::ok(layer),
            _ => Reply::status(404),
        }
    });
    let package = web.url.replace("https://", "") + "/net";
    let dependencies = format!(
        "dependsOn: [{{kind: Provider, package: '{package}', version: v2}}]\n  apiDependencies: [{{type: crd, http: {{url: '{}/plain.yaml'}}}}]",
        web.url
    );
    let project = project("upbound.yaml", ".up/kcl/models", &dependencies);
    expect(project.path(), "models", 0, "Wrote 3 models");
    for file in ["vpc.k", "family.k", "plain.k"] {
        assert!(project.path().join(".up/kcl/models/org/example/cloudm/net/v1").join(file).is_file());
    }
    let manifest = project.path().join("upbound.yaml");
    let text = fs::read_to_string(&manifest).unwrap();
    for (version, cause) in
        [("v4", "none of its tags is a version in that range"), ("'v2 or so'", "expected a tag")]
    {
        fs::write(&manifest, text.replace("version: v2", &format!("version: {version}"))).unwrap();
        expect(project.path(), "models", 1, "error: upbound.yaml:4: ");
        expect(project.path(), "models", 1, cause);
    }
}

#[test]
fn models_replaces_a_whole_folder_or_nothing() {
    let escaping = CRD.replace("net.cloud.m.example.org", "../..");
    let files =
        directory(&[("a.yaml", CRD), ("b.yaml", &CRD.replace("VPC", "Other")), ("bad.yaml", &escaping)]);
    let (root, first) = (files.path(), files.path().join("models/org/example/cloudm/net/v1/vpc.k"));
    expect(root, "models a.yaml", 0, "Wrote 1 models to models");
    expect(root, "models b.yaml bad.yaml", 1, "bad.yaml:7: cannot name a model");
    assert!(first.exists());
    expect(root, "models b.yaml", 0, "Wrote 1");
    assert!(!first.exists());
    fs::write(root.join("models/kcl.mod"), MANIFEST).unwrap();
    expect(root, "models a.yaml", 1, "kcl.mod: this file was not generated");
    fs::remove_file(root.join("models/kcl.mod")).unwrap();
    fs::write(root.join("models/mine.k"), "a = 1").unwrap();
    expect(root, "models a.yaml", 1, "mine.k: this file was not generated");
}
