//! Runs the programs in `golden/**/*.golden`, and compares what they give with what the files say.
//!
//! ```text
//! === what the case shows
//! the text of main.k
//! --- file pkg/other.k        (any number)
//! its text
//! --- args -D a=1             (optional: they follow `main.k --format json`)
//! --- expect
//! what was printed, then any warnings, then the output or the error
//! ```
//!
//! `UPDATE_GOLDEN=1` rewrites the expectations. `tools/differential` holds them to the official
//! evaluator, except in cases whose name starts with "unlike the official evaluator".

mod native_host;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use native_host::NativeHost;

const DIRECTORY: &str = "/work";
const EXPECT: &str = "--- expect\n";
/// Enough for the deepest calls that the evaluator allows, without optimisation.
const STACK_BYTES: usize = 1 << 30;

fn golden_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { golden_files(&path) } else { vec![path] }).collect()
}

/// `input` is a case from its name up to its expectation.
fn run(input: &str) -> String {
    let mut arguments: Vec<String> = ["main.k", "--format", "json"].map(String::from).into();
    let mut files = BTreeMap::<String, String>::new();
    let mut file = "main.k";
    for line in input.lines().skip(1) {
        if let Some(words) = line.strip_prefix("--- args ") {
            arguments.extend(shlex::split(words).expect("the arguments' quotes match"));
        } else if let Some(name) = line.strip_prefix("--- file ") {
            file = name;
            files.insert(format!("{DIRECTORY}/{file}"), String::new());
        } else {
            files.entry(format!("{DIRECTORY}/{file}")).or_default().extend([line, "\n"]);
        }
    }
    let run = NativeHost::new(files, DIRECTORY).run(&arguments);
    run.printed
        + &run.warnings
        + &run.result.map_or_else(|error| error, |output| String::from_utf8(output).unwrap())
}

/// Gives the cases that differ.
fn check_file(path: &Path) -> Vec<String> {
    let text = format!("\n{}", fs::read_to_string(path).unwrap());
    let (mut updated, mut failures) = (Vec::new(), Vec::new());
    for case in text.split("\n=== ").skip(1) {
        let case = format!("{}\n", case.trim_end_matches('\n'));
        let (input, expected) = case.split_once(EXPECT).unwrap_or((&case, ""));
        let actual = run(input);
        if actual.trim_end_matches('\n') != expected.trim_end_matches('\n') {
            failures.push(format!("{}: {input}--- expected\n{expected}--- found\n{actual}", path.display()));
        }
        updated.push(format!("=== {input}{EXPECT}{}\n", actual.trim_end_matches('\n')));
    }
    assert!(!updated.is_empty(), "{} holds no case", path.display());
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(path, updated.join("\n")).unwrap();
        failures.clear();
    }
    failures
}

#[test]
fn programs_give_their_golden_answers() {
    let files = golden_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden"));
    assert!(!files.is_empty());
    let check = move || files.iter().flat_map(|path| check_file(path)).collect::<Vec<_>>();
    let failures = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(check).unwrap().join().unwrap();
    assert!(failures.is_empty(), "{} cases differ:\n\n{}", failures.len(), failures.join("\n"));
}
