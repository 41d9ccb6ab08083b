//! Runs the programs in `golden/**/*.golden`, and compares what they give with what the files say.
//!
//! ```text
//! === what the case shows
//! the text of main.k
//! --- file pkg/other.k        (any number)
//! its text
//! --- args -D a=1             (optional: they follow `main.k --format json`)
//! --- expect
//! what was printed, then any warnings and differences, then the output or the error
//! --- under v0.12.2           (for each release whose answer is another)
//! what was printed, then the output or the error
//! ```
//!
//! `UPDATE_GOLDEN=1` rewrites the expectations. `tools/differential` compares them with the official
//! evaluator, except in cases whose name starts with "unlike the official evaluator".

mod native_host;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kcl_evaluator::{Compatibility, Switch};
use native_host::{NativeHost, Run};

const DIRECTORY: &str = "/work";
const EXPECT: &str = "--- expect\n";
const RELEASES: [(&str, Compatibility); 2] =
    [("v0.12.2", Compatibility::UpToV0122), ("v0.12.3", Compatibility::V0123)];
/// Enough for the deepest calls that the evaluator allows, without optimisation.
const STACK_BYTES: usize = 1 << 30;

fn golden_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { golden_files(&path) } else { vec![path] }).collect()
}

/// `input` is a case from its name up to its expectation.
fn run(input: &str, release: &str) -> Run {
    let mut arguments: Vec<String> =
        ["main.k", "--format", "json", "--compatibility", release].map(String::from).into();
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
    NativeHost::new(files, DIRECTORY).run(&arguments)
}

fn result_text(run: &Run) -> String {
    run.result.clone().map_or_else(|error| error, |output| String::from_utf8(output).unwrap())
}

/// The text of a case's expectation.
fn answers(input: &str) -> String {
    let default = run(input, "none");
    let mut text =
        [&*default.printed, &default.warnings, &default.differences, &result_text(&default)].concat();
    for (name, release) in RELEASES {
        let older = run(input, name);
        if (&older.printed, &older.result) != (&default.printed, &default.result) {
            let is_listed =
                |switch: &Switch| release.has(*switch) && default.differences.contains(switch.name());
            assert!(
                default.result.is_err() || Switch::ALL.iter().any(is_listed),
                "{name} differs unlisted in {input}"
            );
            text += &format!("--- under {name}\n{}{}", older.printed, result_text(&older));
        }
    }
    text
}

/// Returns the cases that differ.
fn check_file(path: &Path) -> Vec<String> {
    let text = format!("\n{}", fs::read_to_string(path).unwrap());
    let (mut updated, mut failures) = (Vec::new(), Vec::new());
    for case in text.split("\n=== ").skip(1) {
        let case = format!("{}\n", case.trim_end_matches('\n'));
        let (input, expected) = case.split_once(EXPECT).unwrap_or((&case, ""));
        let actual = answers(input);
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

#[test]
fn the_migration_page_has_a_row_for_each_switch_with_its_releases() {
    let page =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/migration.md")).unwrap();
    for switch in Switch::ALL {
        let releases = match RELEASES.map(|(_, release)| release.has(*switch)) {
            [true, true] => "both",
            [true, false] => "v0.12.2",
            _ => "v0.12.3",
        };
        let row = format!("\n| `{}` | {releases} | ", switch.name());
        assert!(page.contains(&row), "no row starts with {row}");
    }
}
