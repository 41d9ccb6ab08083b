//! Lambdas in `*_test.k` files.

use super::*;

#[test]
fn a_test_is_a_lambda_named_test_at_the_top_of_a_test_file() {
    let others = r#"
test_b = lambda {
    print("in b")
    assert size == 2
}
test_false: () -> bool = lambda { False }
test_number = 1
test_alias = fail
testing = fail
if True:
    test_nested = lambda { fail() }
text = """
test_in_a_string = lambda { fail() }
"""
"#;
    let files = [
        ("kcl.mod", "[package]\nname = \"app\"\n"),
        ("main.k", "size = 2\nfail = lambda { assert False }\ntest_in_main = lambda { fail() }\n"),
        ("b_test.k", others),
        ("a_test.k", "test_z = lambda { 1 }\ntest_a = lambda { 1 }\n"),
        ("sub/s_test.k", "import lib\ntest_s = lambda { assert lib.name == option(\"name\") }\n"),
        ("lib/lib.k", "name = \"lib\"\n"),
        (".hidden/h_test.k", "test_h = lambda { assert False }\n"),
    ];
    let report =
        "PASS test_z\nPASS test_a\nPASS test_b\n    in b\nPASS test_false\nPASS sub: test_s\n\n5 passed\n";
    assert_report(&test(&files, &["-D", "name=lib"]), 0, report);
    assert_report(&test(&files, &["./...", "sub", "-D", "name=lib"]), 0, report);
    assert_report(&test(&files, &["--run", "_[az]$"]), 0, "PASS test_z\nPASS test_a\n\n2 passed\n");
}

#[test]
fn a_failure_shows_its_place_and_stops_the_rest_only_if_asked() {
    let files = [("a_test.k", "test_a = lambda {\n    assert 1 == 2\n}\ntest_b = lambda { 1 }\n")];
    let failure = "FAIL test_a
    a_test.k:2:12: EvaluationError: assertion failed
      2 |     assert 1 == 2
        |            ^^^^^^
";
    assert_report(&test(&files, &[]), 1, &format!("{failure}PASS test_b\n\n1 passed, 1 failed\n"));
    assert_report(&test(&files, &["--fail-fast"]), 1, &format!("{failure}\n1 failed\n"));
}

#[test]
fn a_package_that_does_not_parse_or_never_ends_fails_alone() {
    let endless = format!("{ENDLESS}\ntest_b = lambda {{ 1 }}\n");
    let files = [
        ("a/a_test.k", "test_a = lambda {\n"),
        ("b/b_test.k", &endless),
        ("c/c_test.k", "test_c = lambda { 1 }"),
    ];
    let finished = test(&files, &["--max-cpu-time", "500ms"]);
    for part in
        ["FAIL a: *_test.k\n    a/a_test.k:", "FAIL b: test_b\n", "--max-cpu-time", "PASS c: test_c\n"]
    {
        assert_contains(&finished.stdout, part);
    }
    assert_eq!(finished.code, Some(1));
}

#[test]
fn the_packages_dependencies_can_be_imported() {
    let files = [
        ("app/kcl.mod", "[package]\nname = \"app\"\n[dependencies]\nlib = { path = \"../lib\" }\n"),
        (
            "app/a_test.k",
            "import lib\ntest_a = lambda { assert lib.size == 3 }\ntest_b = lambda { lib.size }\n",
        ),
        ("lib/kcl.mod", "[package]\nname = \"lib\"\n"),
        ("lib/main.k", "size = 3\n"),
    ];
    assert_report(&test(&files, &["app"]), 0, "PASS app: test_a\nPASS app: test_b\n\n2 passed\n");
}
