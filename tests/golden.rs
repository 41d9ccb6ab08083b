//! The evaluator's golden cases, run through the shipped component with its allocator and its rewritten copies.
//!
//! `guest-kcl/evaluator/tests/golden.rs` describes the format, and checks warnings and older releases natively.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex_lite::Regex;

use crate::support::*;

fn cases(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| cases(&entry.unwrap().path())).collect();
    }
    format!("\n{}", fs::read_to_string(path).unwrap()).split("\n=== ").skip(1).map(str::to_owned).collect()
}

fn eval(input: &str) -> Finished {
    let (mut files, mut file, mut arguments) = (BTreeMap::<&str, String>::new(), "main.k", Vec::new());
    for line in input.lines().skip(1) {
        if let Some(words) = line.strip_prefix("--- args ") {
            arguments.extend(shlex::split(words).unwrap());
        } else if let Some(name) = line.strip_prefix("--- file ") {
            file = name;
            files.insert(file, String::new());
        } else {
            files.entry(file).or_default().extend([line, "\n"]);
        }
    }
    if !arguments.iter().any(|argument| argument == "--format") {
        arguments.push("--format=json".to_owned());
    }
    files.entry("main.k").or_default();
    let work = directory(&files.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>());
    let finished = run(binary().current_dir(&work).args(["eval", "main.k"]).args(arguments));
    let anywhere = |text: String| text.replace(work.path().to_str().unwrap(), "/work");
    Finished { stdout: anywhere(finished.stdout), stderr: anywhere(finished.stderr), ..finished }
}

#[test]
fn the_component_gives_the_golden_answers() {
    let error = Regex::new(r"(?m)^(Syntax|Compile|Evaluation|Limit): ").unwrap();
    let remarks = Regex::new(r"(?m)^(Warning|Differs): .*\n(  note: .*\n)*").unwrap();
    let mut cases = cases(&repository().join("guest-kcl/evaluator/tests/golden"));
    // `eval` has no such flag. The server sets that option on every call.
    cases.retain(|case| !case.contains("--- args --focus "));
    assert!(cases.len() > 100);
    let differs = |case: &String| {
        let (input, expected) = case.split_once("--- expect\n").unwrap();
        let expected = remarks.replace_all(expected.split("--- under ").next().unwrap(), "");
        let Finished { code, stdout, stderr } = eval(input);
        let found = stderr + &stdout;
        let agrees = match error.captures(&expected) {
            Some(kind) => code == Some(1) && found.contains(&format!("{}Error: ", &kind[1])),
            None => code == Some(0) && found.trim_end() == expected.trim_end(),
        };
        (!agrees).then(|| format!("=== {input}--- expected\n{expected}\n--- found\n{found}"))
    };
    let failures: Vec<_> = cases.iter().filter_map(differs).collect();
    assert!(failures.is_empty(), "{} cases differ:\n\n{}", failures.len(), failures.join("\n"));
}
