//! The `test` command.

mod expectations;
mod folders;
mod packages;

use std::fs;
use std::path::Path;

use crate::support::*;

/// With each test's time taken out of the report.
fn test_in(directory: &Path, flags: &[&str]) -> Finished {
    let mut finished = run(binary().current_dir(directory).arg("test").args(flags));
    finished.stdout =
        regex_lite::Regex::new(r" \(\d+ ms\)").unwrap().replace_all(&finished.stdout, "").into();
    finished
}

fn test(files: &[(&str, &str)], flags: &[&str]) -> Finished {
    test_in(directory(files).path(), flags)
}

#[track_caller]
fn assert_report(finished: &Finished, code: i32, report: &str) {
    assert_eq!((finished.stdout.as_str(), finished.stderr.as_str(), finished.code), (report, "", Some(code)));
}

#[test]
fn having_nothing_to_run_is_neither_a_pass_nor_a_failure() {
    let files = [("a/a_test.k", "test_a = lambda { 1 }"), ("b/main.k", "")];
    for (flags, cause) in [
        (&["b"][..], "found no tests"),
        (&["--run", "other"], "found no tests"),
        (&["missing"], "cannot read missing"),
        (&["a/a_test.k"], "name its directory"),
        (&["--run", "("], "--run"),
    ] {
        let finished = test(&files, flags);
        assert_eq!(finished.code, Some(2));
        assert_contains(&finished.stderr, cause);
    }
}

#[test]
fn junit_xml_holds_every_result_and_keeps_text_as_text() {
    let tests = "test_good = lambda { print(\"]]>\\x1b\") }\ntest_bad = lambda { assert False, '<\"&>' }\n";
    let directory = directory(&[("a&b/a_test.k", tests), ("new/xr.yaml", "")]);
    assert_eq!(test_in(directory.path(), &["--junit", "out/report.xml"]).code, Some(1));
    let xml = fs::read_to_string(directory.path().join("out/report.xml")).unwrap();
    assert_eq!(
        regex_lite::Regex::new(r#" time="\d+\.\d+""#).unwrap().replace_all(&xml, ""),
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="function-kcl-wasm" tests="3" skipped="1" failures="1" errors="0">
    <testsuite name="a&amp;b" tests="2" skipped="0" errors="0" failures="1">
        <testcase name="test_good" classname="a&amp;b">
            <system-out>]]&gt;\u{1b}
</system-out>
        </testcase>
        <testcase name="test_bad" classname="a&amp;b">
            <failure message="a&amp;b/a_test.k:2:28: EvaluationError: assertion failed: &lt;&quot;&amp;&gt;">a&amp;b/a_test.k:2:28: EvaluationError: assertion failed: &lt;&quot;&amp;&gt;
  2 | test_bad = lambda { assert False, &apos;&lt;&quot;&amp;&gt;&apos; }
    |                            ^^^^^</failure>
        </testcase>
    </testsuite>
    <testsuite name="new" tests="1" skipped="1" errors="0" failures="0">
        <testcase name="new" classname="new">
            <skipped message="it has no expected.yaml; --update writes one">it has no expected.yaml; --update writes one</skipped>
        </testcase>
    </testsuite>
</testsuites>
"#
    );
}
