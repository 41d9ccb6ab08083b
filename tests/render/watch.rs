//! `--watch`.

use std::fs::{self, File};
use std::process::Child;

use super::*;

struct Watching(Child);

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test]
async fn every_save_renders_again_and_a_mistake_ends_nothing() {
    let source = r#"import lib
items = [{kind = lib.kind, metadata.name = option("params").oxr.metadata.name}]"#;
    let files = [("xr.yaml", XR), ("composition.yaml", &written("./main.k")), ("main.k", source)];
    let (project, logs) = (directory(&files), directory(&[]));
    let log = logs.path().join("log");
    let output = File::create(&log).unwrap();
    let mut command = binary();
    command.current_dir(project.path()).args(["render", "xr.yaml", "composition.yaml", "--watch"]);
    let _watching = Watching(command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap());

    let shows = async |text: &str| {
        eventually(text, async || fs::read_to_string(&log).unwrap().contains(text).then_some(())).await;
    };
    shows("error: main.k:1").await;
    for (file, text, shown) in [
        ("lib.k", "kind = \"One\"", "kind: One"),
        ("lib.k", "kind = \"Two\"", "kind: Two"),
        ("xr.yaml", "kind: [", "error: xr.yaml:"),
        ("xr.yaml", &XR.replace("app", "renamed"), "name: renamed"),
    ] {
        // As editors save: to another file, which then takes its place.
        fs::write(project.path().join(".draft"), text).unwrap();
        fs::rename(project.path().join(".draft"), project.path().join(file)).unwrap();
        shows(shown).await;
    }
}
