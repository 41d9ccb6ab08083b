//! What a folder can expect besides a whole output, and the flags that go with it.

use super::*;
use crate::render::{XR, written};

const DISK: &str = "items = [{kind = 'Disk', metadata.name = 'a', spec = {size = 1, zones = ['x', 'y']}}]";

#[track_caller]
fn assert_folder(source: &str, file: (&str, &str), flags: &[&str], code: i32, part: &str) {
    let finished = test(&[("xr.yaml", XR), ("composition.yaml", &written(source)), file], flags);
    assert_contains(&finished.stdout, part);
    assert_eq!(finished.code, Some(code));
}

#[test]
fn a_folder_may_expect_an_error() {
    let file = ("expected-error.txt", "too large\r\n");
    assert_folder("assert False, 'too large'", file, &[], 0, "PASS");
    assert_folder("assert 1 + 'a', 'too large'", file, &[], 1, "but found:");
    assert_folder(DISK, file, &[], 1, "the pipeline succeeded");
}

#[test]
fn a_folder_may_expect_only_some_fields() {
    for (expected, code, part) in [
        ("kind: Disk\nspec: {size: 1, other: null}", 0, "PASS"),
        (
            "kind: Disk\nspec:\n  size: 2",
            1,
            "expected-fields.yaml:3: Disk: spec.size: expected 2, but found 1",
        ),
        ("kind: Disk\nspec: {zones: [x]}", 1, "spec.zones: expected"),
        ("kind: Tape", 1, "no rendered document"),
        ("", 1, "expects nothing"),
    ] {
        assert_folder(DISK, ("expected-fields.yaml", expected), &[], code, part);
    }
}

#[test]
fn a_scenario_fails_at_the_reconcile_that_is_wrong() {
    for (scenario, part) in [
        (
            "resources: [a]\n---\nready: [a]\nresources: [b]",
            "reconciles.yaml:4: expected the resources {\"b\"}",
        ),
        ("ready: [a]", "reconciles.yaml:1: \"a\" does not exist yet"),
        ("resorces: [a]", "did you mean \"resources\"?"),
    ] {
        assert_folder(DISK, ("reconciles.yaml", scenario), &[], 1, part);
    }
}

#[test]
fn strict_fails_a_test_that_has_a_warning() {
    let (source, file) = ("items = [{kind = 'Disk'}]", ("expected-fields.yaml", "kind: Disk"));
    assert_folder(source, file, &[], 0, "PASS");
    assert_folder(source, file, &["--strict"], 1, "--strict is set");
}

#[test]
fn a_settings_file_gives_a_package_its_options() {
    let files = [
        ("a_test.k", "test_a = lambda { assert option('size') == 2 }"),
        ("settings.yaml", "kcl_options: [{key: size, value: 2}]"),
    ];
    assert_report(&test(&files, &["-Y", "settings.yaml"]), 0, "PASS test_a\n\n1 passed\n");
}
