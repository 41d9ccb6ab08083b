//! Folders with an XR and its expected output.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::render::{XR, written};

const SOURCE: &str = r#"_params = option("params")
items = [{kind = "Disk", metadata.name = disk, size = _params.oxr.spec.size} for disk in _params.oxr.spec.disks]"#;

fn xr(spec: &str) -> String {
    format!("{XR}spec: {spec}\n")
}

/// With one test, `app/tests/one`, whose expected output has been written.
fn project() -> tempfile::TempDir {
    let project = directory(&[
        ("app/composition.yaml", &written("./main.k")),
        ("app/main.k", SOURCE),
        ("app/tests/one/xr.yaml", &xr("{size: 1, disks: [a, b]}")),
    ]);
    assert_report(&test_in(project.path(), &["--update"]), 0, "UPDATED app/tests/one\n\n1 updated\n");
    project
}

#[test]
fn update_writes_what_render_prints_and_then_the_test_passes_from_anywhere() {
    let project = project();
    let app = project.path().join("app");
    let rendered = run(binary().current_dir(&app).args(["render", "tests/one/xr.yaml", "composition.yaml"]));
    assert_eq!(fs::read_to_string(app.join("tests/one/expected.yaml")).unwrap(), rendered.stdout);
    assert_report(&test_in(project.path(), &[]), 0, "PASS app/tests/one\n\n1 passed\n");
    assert_report(&test_in(&app.join("tests/one"), &[]), 0, "PASS .\n\n1 passed\n");
}

#[test]
fn whatever_update_writes_is_read_back_as_it_was_rendered() {
    let pieces: Vec<_> =
        "a|é|😀| |some words |\n|\r|\t|\u{85}|\u{2028}|\u{feff}|\x1b|: | #|- |'|\"|\\|0|1|.|_|e|y|~|<<|---|{|*|!"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text =
        |most| (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let size: serde_json::Map<_, _> = (0..2000).map(|index| (text(4), text(2 + index % 60).into())).collect();
    let escape = |it: char| if it.is_ascii() { it.to_string() } else { format!("\\U{:08x}", u32::from(it)) };
    let size: String = serde_json::Value::from(size).to_string().chars().map(escape).collect();

    let project = project();
    fs::write(project.path().join("app/tests/one/xr.yaml"), xr(&format!("{{disks: [a], size: {size}}}")))
        .unwrap();
    assert_report(&test_in(project.path(), &["--update"]), 0, "UPDATED app/tests/one\n\n1 updated\n");
    assert_report(&test_in(project.path(), &[]), 0, "PASS app/tests/one\n\n1 passed\n");
}

#[test]
fn a_difference_is_shown_for_each_resource() {
    let project = project();
    fs::write(project.path().join("app/tests/one/xr.yaml"), xr("{size: 2, disks: [a, c]}")).unwrap();
    let finished = test_in(project.path(), &[]);
    assert_eq!(finished.code, Some(1));
    for part in [
        "FAIL app/tests/one\n    Disk \"a\" differs\n",
        "    - size: 1\n    + size: 2\n",
        "    Disk \"b\" is expected, but was not rendered\n    - kind: Disk\n",
        "    Disk \"c\" was rendered, but is not expected\n    + kind: Disk\n",
        "\n1 failed; - is expected and + is rendered",
    ] {
        assert_contains(&finished.stdout, part);
    }
}

#[test]
fn layout_does_not_count_and_update_leaves_it_alone() {
    let project = project();
    let file = project.path().join("app/tests/one/expected.yaml");
    let text = fs::read_to_string(&file).unwrap().replace("size: 1", "size: 1.0 # why");
    let edited = text.rsplit("---\n").collect::<Vec<_>>().join("---\n").replace('\n', "\r\n");
    fs::write(&file, &edited).unwrap();
    assert_report(&test_in(project.path(), &["--update"]), 0, "PASS app/tests/one\n\n1 passed\n");
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);
}

#[test]
fn update_replaces_a_file_whole_or_not_at_all() {
    let project = project();
    let folder = project.path().join("app/tests/one");
    let (file, old_copy) = (folder.join("expected.yaml"), project.path().join("old"));
    let before = fs::read_to_string(&file).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    // A write in place would show through this second name.
    fs::hard_link(&file, &old_copy).unwrap();

    fs::write(folder.join("xr.yaml"), xr("{size: 2, disks: 3}")).unwrap();
    assert_eq!(test_in(project.path(), &["--update"]).code, Some(1));
    assert_eq!(fs::read_to_string(&file).unwrap(), before);

    fs::write(folder.join("xr.yaml"), xr("{size: 2, disks: [a]}")).unwrap();
    assert_eq!(test_in(project.path(), &["--update"]).code, Some(0));
    assert_contains(&fs::read_to_string(&file).unwrap(), "size: 2");
    assert_eq!(fs::read_to_string(old_copy).unwrap(), before);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
}

#[test]
fn a_folders_other_files_are_its_inputs_and_its_expected_output_says_what_is_compared() {
    let source = r#"_params = option("params")
_data = {seen = [name for name in _params.ocds], given = _params.ctx.given + 1}
items = [{apiVersion = "meta.krm.kcl.dev/v1alpha1", kind = "Context", data = _data}]"#;
    let project = directory(&[
        ("composition.yml", &written("./kcl/main.k")),
        ("kcl/main.k", source),
        ("one/xr.yaml", XR),
        ("one/context.json", r#"{"given": 1}"#),
        (
            "one/observed/a.yaml",
            "kind: A\nmetadata: {annotations: {crossplane.io/composition-resource-name: a}}",
        ),
        ("one/expected.yaml", "apiVersion: render.crossplane.io/v1beta1\nkind: Context\n"),
    ]);
    let finished = test_in(project.path(), &["--update"]);
    assert_contains(&finished.stdout, "    warning: one/observed/a.yaml:1: Crossplane would delete A");
    let expected = fs::read_to_string(project.path().join("one/expected.yaml")).unwrap();
    assert_contains(&expected, "fields:\n  given: 2\n  seen:\n  - a\nkind: Context\n");
}

#[test]
fn a_folder_that_is_not_whole_says_what_it_lacks() {
    let files = [
        (".git/HEAD", ""),
        ("a/xr.yaml", XR),
        ("b/xr.yaml", XR),
        ("b/expected.yaml", ""),
        ("c/expected.yaml", ""),
        ("d/expected.yaml", "a: 1\n b: 2\n"),
    ];
    let finished = test(&files, &[]);
    for part in [
        "SKIP a\n    it has no expected.yaml",
        "FAIL b\n    found no composition.yaml",
        "FAIL c\n    found no xr.yaml",
        "FAIL d\n    d/expected.yaml:2: not valid YAML",
    ] {
        assert_contains(&finished.stdout, part);
    }
}
