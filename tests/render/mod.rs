//! The `render` command.

use std::fs;
use std::path::Path;

use serde_json::{Value as Json, json};

use crate::support::*;

const XR: &str = "apiVersion: example.org/v1\nkind: XApp\nmetadata:\n  name: app\n";

fn composition(sources: &[&str]) -> Json {
    let step = |(index, source)| {
        let input =
            json!({"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "spec": {"source": source}});
        json!({"step": format!("step-{index}"), "input": input})
    };
    let pipeline: Json = sources.iter().enumerate().map(step).collect();
    let spec =
        json!({"compositeTypeRef": {"apiVersion": "example.org/v1", "kind": "XApp"}, "pipeline": pipeline});
    json!({"apiVersion": "apiextensions.crossplane.io/v1", "kind": "Composition", "spec": spec})
}

fn render_in(directory: &Path, flags: &[&str]) -> Finished {
    run(binary().current_dir(directory).args(["render", "xr.yaml", "composition.yaml"]).args(flags))
}

fn render(composition: &Json, files: &[(&str, &str)], flags: &[&str]) -> Finished {
    let composition = composition.to_string();
    render_in(
        directory(&[&[("xr.yaml", XR), ("composition.yaml", &composition)], files].concat()).path(),
        flags,
    )
}

#[track_caller]
fn documents(finished: &Finished) -> Vec<Json> {
    assert_eq!(finished.code, Some(0), "{finished:?}");
    serde_saphyr::from_str_multiple(&finished.stdout).unwrap()
}

#[tokio::test]
async fn every_example_gives_its_expected_output_here_and_through_a_server() {
    let server = Server::start(&[]).await;
    let examples = fs::read_dir(repository().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    for example in examples.filter(|path| path.is_dir()) {
        let expected = fs::read_to_string(example.join("expected.yaml")).unwrap();
        let required: &[_] =
            if example.join("required.yaml").exists() { &["-e", "required.yaml"] } else { &[] };
        for route in [&[][..], &["--function-address", &server.address]] {
            let finished = render_in(&example, &[required, route].concat());
            assert_eq!((finished.stdout.as_str(), finished.stderr.as_str()), (expected.as_str(), ""));
        }
    }
}

#[test]
fn observed_resources_events_context_and_prints_are_shown() {
    let observed = "kind: List\nitems:\n- kind: Out\n  metadata:\n    name: app-x7\n    annotations:\n      \
                    crossplane.io/composition-resource-name: out\n  status: {id: 7}\n";
    let source = r#"
print("hello\x1b")
_meta = "meta.krm.kcl.dev/v1alpha1"
items = [
    {kind = "Out", metadata.name = "out", id = option("params").ocds.out.Resource.status.id}
    {apiVersion = _meta, kind = "Events", events = [{event.message = "made"}]}
    {apiVersion = _meta, kind = "Context", data.a = 1}
]"#;
    let files = [("observed/a.yaml", observed), ("main.k", source)];
    let finished = render(&composition(&["./main.k"]), &files, &["-rc", "-o", "observed"]);
    let [_xr, out, event, context] = &documents(&finished)[..] else { panic!("{finished:?}") };
    assert_eq!((&out["metadata"]["name"], &out["id"]), (&json!("app-x7"), &json!(7)));
    assert_eq!((&event["message"], &context["fields"]), (&json!("made"), &json!({"a": 1})));
    assert_eq!(finished.stderr, "hello\\u{1b}\n");
}

#[test]
fn a_step_that_cannot_run_is_named() {
    let mut composition = composition(&["items = []", ""]);
    composition["spec"]["pipeline"][1]["input"] = Json::Null;
    let finished = render(&composition, &[], &[]);
    assert_eq!(documents(&finished).len(), 1);
    assert_contains(&finished.stderr, "warning: step \"step-1\" is skipped");
}

#[test]
fn requirements_that_never_settle_are_an_error() {
    let source = r#"_n = len(option("params").ctx)
_meta = "meta.krm.kcl.dev/v1alpha1"
items = [
    {apiVersion = _meta, kind = "Context", data = {"${_n}" = 1}}
    {apiVersion = _meta, kind = "RequiredResources", requirements.a = {kind = "A", name = "${_n}"}}
]"#;
    let finished = render(&composition(&[source]), &[], &[]);
    assert_eq!(
        finished.stderr,
        "error: pipeline step \"step-0\": its requirements still changed after 6 calls\n"
    );
}

#[test]
fn values_are_read_and_written_as_kubernetes_would() {
    let texts =
        json!(["on", "n", "0644", "1e3", "1_000", "1:30", "", "~", " a", "a\n", "a\n\n b", "x ".repeat(99)]);
    let xr = format!(
        "{XR}spec:\n  base: &base {{mode: 0644, flag: yes}}\n  data:\n    <<: *base\n    texts: {texts}\n"
    );
    let source = r#"items = [{metadata.name = "out", data = option("params").oxr.spec.data}]"#;
    let finished = render(&composition(&[source]), &[("xr.yaml", &xr)], &[]);
    assert_eq!(documents(&finished)[1]["data"], json!({"mode": 420, "flag": true, "texts": texts}));
}

#[test]
fn files_as_people_save_them_give_the_clean_files_result() {
    let example = repository().join("examples/bucket");
    let [xr, composition, expected] = ["xr", "composition", "expected"]
        .map(|name| fs::read_to_string(example.join(format!("{name}.yaml"))).unwrap());
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [[Vec<u8>; 2]; 5] = [
        [&xr, &composition].map(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        [&xr, &composition].map(|text| format!("---\n# nothing\n---\n{text}---\n").into()),
        [&xr, &composition].map(|text| utf16(text)),
        [(); 2].map(|()| format!("{xr}---\n{composition}").into()),
        [composition.clone().into(), xr.clone().into()],
    ];
    for [first, second] in variants {
        let directory = directory(&[]);
        fs::write(directory.path().join("xr.yaml"), first).unwrap();
        fs::write(directory.path().join("composition.yaml"), second).unwrap();
        assert_eq!(render_in(directory.path(), &[]).stdout, expected);
    }
}

#[test]
fn a_mistake_names_its_place_and_cause() {
    let good = composition(&["items = []"]);
    let cases = [
        (&good, "kind: XApp\nmetadata:\n  name: a\n name: b\n", "line 4"),
        (&good, "apiVersion: example.org/v1\nkind: Other\n", "is for, but found kind \"Other\""),
        (&good, "apiVersion: example.org/v1\nkind: XApp\n", "xr.yaml: the XR has no metadata.name"),
        (&good, "- a\n", "xr.yaml: expected Kubernetes objects"),
        (&composition(&[]), XR, "composition.yaml: the Composition has no spec.pipeline"),
        (&composition(&["items = []", "a = 1\nb = c"]), XR, "prog.k:2"),
    ];
    for (composition, xr, cause) in cases {
        let finished = render(composition, &[("xr.yaml", xr)], &[]);
        assert_eq!((finished.code, finished.stdout.as_str()), (Some(1), ""));
        assert_contains(&finished.stderr, cause);
    }
}
