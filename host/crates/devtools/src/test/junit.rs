//! The results as JUnit XML, which CI systems show.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::report::{Case, Verdict};
use crate::terminal::escape;

/// Each directory is a suite.
pub fn xml(cases: &[Case]) -> Result<String> {
    let mut report = Report::new("function-kcl-wasm");
    for cases in cases.chunk_by(|a, b| a.suite == b.suite) {
        let mut suite = TestSuite::new(escape(&cases[0].suite));
        suite.set_time(cases.iter().map(|case| case.time).sum()).add_test_cases(cases.iter().map(test_case));
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

fn test_case(case: &Case) -> TestCase {
    let (mut status, why) = match &case.verdict {
        Verdict::Passed | Verdict::Updated => (TestCaseStatus::success(), String::new()),
        Verdict::Skipped(why) => (TestCaseStatus::skipped(), escape(why)),
        Verdict::Failed(why) | Verdict::Differs(why) => {
            (TestCaseStatus::non_success(NonSuccessKind::Failure), escape(why))
        }
    };
    status.set_message(why.lines().next().unwrap_or_default()).set_description(&*why);
    let mut test = TestCase::new(escape(case.name.as_ref().unwrap_or(&case.suite)), status);
    test.set_classname(escape(&case.suite)).set_time(case.time);
    if !case.notes.is_empty() {
        test.set_system_out(escape(
            &case.notes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
        ));
    }
    test
}
