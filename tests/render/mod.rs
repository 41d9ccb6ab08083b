//! The `render` command.

mod builtins;
mod cluster;
mod documents;
mod files;
mod messages;
mod operations;
mod reconciler;
mod steps;
mod validation;
mod watch;

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::support::*;

pub const XR: &str = "apiVersion: example.org/v1\nkind: XApp\nmetadata:\n  name: app\n";
/// Returns all that a program is given, as the field `params` of a resource named `out`.
const ECHO: &str = r#"items = [{kind = "Out", metadata.name = "out", params = option("params")}]"#;

/// A Composition as people write it. The first line of `source` is line 15, at column 9.
pub fn written(source: &str) -> String {
    let source: String = source.lines().map(|line| format!("        {line}\n")).collect();
    format!(
        "apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {{name: app}}
spec:
  compositeTypeRef: {{apiVersion: example.org/v1, kind: XApp}}
  mode: Pipeline
  pipeline:
  - step: compose
    functionRef: {{name: function-kcl}}
    input:
     apiVersion: krm.kcl.dev/v1alpha1
     kind: KCLInput
     spec:
      source: |
{source}"
    )
}

fn step(name: &str, source: &str) -> Json {
    let input = json!({"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "spec": {"source": source}});
    json!({"step": name, "functionRef": {"name": "function-kcl"}, "input": input})
}

fn composition(sources: &[&str]) -> Json {
    let steps = sources.iter().enumerate().map(|(index, source)| step(&format!("step-{index}"), source));
    let xr_type = json!({"apiVersion": "example.org/v1", "kind": "XApp"});
    let spec = json!({"compositeTypeRef": xr_type, "pipeline": steps.collect::<Json>()});
    json!({"apiVersion": "apiextensions.crossplane.io/v1", "kind": "Composition", "spec": spec})
}

fn render_in(directory: &Path, flags: &[&str]) -> Finished {
    run(binary().current_dir(directory).args(["render", "xr.yaml", "composition.yaml"]).args(flags))
}

/// `files` may replace the XR.
fn render(composition: impl ToString, files: &[(&str, &str)], flags: &[&str]) -> Finished {
    let composition = composition.to_string();
    let files = [&[("xr.yaml", XR), ("composition.yaml", &composition)], files].concat();
    render_in(directory(&files).path(), flags)
}

#[track_caller]
fn documents(finished: &Finished) -> Vec<Json> {
    assert_eq!(finished.code, Some(0), "{finished:?}");
    serde_saphyr::from_str_multiple(&finished.stdout).unwrap()
}

/// What [`ECHO`] was given.
#[track_caller]
fn params(finished: &Finished) -> Json {
    documents(finished).into_iter().find(|document| document["kind"] == "Out").unwrap()["params"].take()
}

#[track_caller]
fn error(finished: &Finished) -> &str {
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(1), ""), "{finished:?}");
    &finished.stderr
}
