//! The examples that import a package, and so need a registry. `render`'s tests run the others.

use std::fs;
use std::process::Command;

use crate::support::*;

const BINARY: &str = env!("CARGO_BIN_EXE_function-kcl-wasm");

fn with_registry() -> Command {
    Command::new(repository().join("scripts/with-example-registry"))
}

#[test]
fn every_example_passes_as_a_test() {
    let finished = run(with_registry().current_dir(repository()).args([BINARY, "test", "examples"]));
    assert_eq!(finished.code, Some(0), "{finished:?}");
    let index = fs::read_to_string(repository().join("examples/README.md")).unwrap();
    for entry in fs::read_dir(repository().join("examples")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            assert_contains(&finished.stdout, &name);
            assert_contains(&index, &format!("[`{name}`]({name})"));
        }
    }
}

#[test]
fn a_server_fetches_the_packages_that_examples_import() {
    for name in ["k8s-app", "shared-library"] {
        let example = repository().join("examples").join(name);
        let mut command = with_registry();
        command.current_dir(&example).arg(repository().join("scripts/render-through-server"));
        let finished = run(command.args([BINARY, "xr.yaml", "composition.yaml"]));
        let expected = fs::read_to_string(example.join("expected.yaml")).unwrap();
        assert_eq!(finished.stdout, expected, "{}", finished.stderr);
    }
}
