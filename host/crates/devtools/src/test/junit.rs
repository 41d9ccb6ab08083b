//! The results as JUnit XML, which CI systems show.

use std::time::Duration;

use super::report::{Case, Verdict};
use crate::terminal;

/// Each directory is a suite.
pub fn xml(cases: &[Case]) -> String {
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", totals(cases));
    for suite in cases.chunk_by(|a, b| a.suite == b.suite) {
        xml += &format!("  <testsuite name=\"{}\" {}>\n", escape(&suite[0].suite), totals(suite));
        xml.extend(suite.iter().map(test_case));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn totals(cases: &[Case]) -> String {
    let failures = cases.iter().filter(|case| case.has_failed()).count();
    let skipped = cases.iter().filter(|case| case.was_skipped()).count();
    let time = cases.iter().map(|case| case.time).sum::<Duration>().as_secs_f64();
    format!(
        r#"tests="{}" failures="{failures}" errors="0" skipped="{skipped}" time="{time:.3}""#,
        cases.len()
    )
}

fn test_case(case: &Case) -> String {
    let (suite, name) = (escape(&case.suite), escape(case.name.as_ref().unwrap_or(&case.suite)));
    let time = case.time.as_secs_f64();
    let mut xml = format!("    <testcase classname=\"{suite}\" name=\"{name}\" time=\"{time:.3}\">\n");
    match &case.verdict {
        Verdict::Passed | Verdict::Updated => {}
        Verdict::Skipped(why) => xml += &format!("      <skipped message=\"{}\"/>\n", escape(why)),
        Verdict::Failed(why) | Verdict::Differs(why) => {
            let summary = escape(why.lines().next().unwrap_or_default());
            xml += &format!("      <failure message=\"{summary}\">{}</failure>\n", escape(why));
        }
    }
    if !case.notes.is_empty() {
        let notes: Vec<_> = case.notes.iter().map(ToString::to_string).collect();
        xml += &format!("      <system-out>{}</system-out>\n", escape(&notes.join("\n")));
    }
    xml + "    </testcase>\n"
}

/// XML has no spelling at all for control characters and two others, so those are written as in a string.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in terminal::plain(text).chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}
