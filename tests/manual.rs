//! Compares the manual with the product.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::*;

fn page(name: &str) -> String {
    fs::read_to_string(repository().join(name)).unwrap()
}

/// The cells of every table row, without their backticks.
fn rows(page: &str) -> impl Iterator<Item = Vec<String>> {
    let rows = page.lines().filter_map(|line| line.strip_prefix('|')?.strip_suffix('|'));
    rows.map(|row| row.split('|').map(|cell| cell.trim().replace('`', "")).collect())
}

/// Each flag of a command's help, with its variable and its default.
fn flags(command: &[&str]) -> BTreeSet<[String; 3]> {
    let help = run(binary().args(command).arg("--help")).stdout;
    let mut entries: Vec<String> = Vec::new();
    for line in help.lines().map(str::trim) {
        match entries.last_mut() {
            _ if line.starts_with('-') => entries.push(line.to_owned()),
            Some(entry) => *entry += line,
            None => {}
        }
    }
    let describe = |entry: &String| {
        let after = |start, ends: &[char]| {
            entry.split_once(start).map_or("", |(_, rest)| rest.split(ends).next().unwrap())
        };
        [
            format!("--{}", after("--", &[' ']).split(char::is_uppercase).next().unwrap()),
            after("[env: ", &['=']).into(),
            after("[default: ", &[']']).into(),
        ]
    };
    entries.iter().map(describe).filter(|[flag, ..]| flag != "--help" && flag != "--version").collect()
}

#[test]
fn the_flag_reference_is_what_help_says() {
    let documented = rows(&page("docs/configuration.md"))
        .filter(|row| row[0].starts_with("--") && row[0] != "---")
        .map(|row| [0, 1, 2].map(|column| row[column].clone()))
        .collect();
    assert_eq!(flags(&[]), documented);
}

#[test]
fn each_commands_table_of_flags_is_what_its_help_says() {
    let (commands, compare) = (page("docs/commands.md"), page("docs/compare.md"));
    let section = |title| commands.split("\n## ").find(|section| section.starts_with(title)).unwrap();
    for (command, section) in
        [("render", section("`render`")), ("test", section("`test`")), ("compare", &compare)]
    {
        let documented = rows(section).filter_map(|row| row[0].rsplit(' ').next().map(str::to_owned));
        let documented: BTreeSet<_> =
            documented.filter(|cell| cell.starts_with("--") && cell != "---").collect();
        let own = &flags(&[command]) - &flags(&[]);
        assert_eq!(documented, own.into_iter().map(|[flag, ..]| flag).collect());
    }
}

#[tokio::test]
async fn the_metrics_reference_is_what_the_server_shows() {
    let metrics = Server::start_auditing(&["--max-cpu-time", "10ms"]).await;
    metrics.client().run(&Call::new(ENDLESS)).await;
    let metrics = metrics.metrics().await;
    let shown = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' '));
    let shown = shown.map(|(name, kind)| format!("{name}{}", if kind == "counter" { "_total" } else { "" }));

    let page = page("docs/configuration.md");
    let rows = rows(page.split_once("## Metrics").unwrap().1).skip(2);
    let documented = rows.flat_map(|row| row[0].split(", ").map(str::to_owned).collect::<Vec<_>>());
    assert_eq!(shown.collect::<BTreeSet<_>>(), documented.collect());
}

fn rust_beneath(directory: &Path) -> String {
    let read = |path: &Path| match path.extension() {
        _ if path.is_dir() => rust_beneath(path),
        Some(extension) if extension == "rs" => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    };
    fs::read_dir(directory).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn every_difference_from_function_kcl_names_a_test_that_exists() {
    let code =
        ["guest-kcl", "host", "tests"].map(|directory| rust_beneath(&repository().join(directory))).concat();
    let page = page("docs/migration.md");
    let tables: Vec<_> = page
        .split("\n\n")
        .filter(|block| block.starts_with("| Case |") && block.contains("| Here |"))
        .collect();
    let exists = |test: &str| code.contains(&format!("fn {test}(")) || repository().join(test).is_file();
    // A row names its test in a comment, which readers do not see.
    let is_tested = |row: &&str| {
        let test = row.split_once("<!-- ").and_then(|(_, rest)| rest.strip_suffix(" --> |"));
        test.is_some_and(exists)
    };
    let untested: Vec<_> =
        tables.iter().flat_map(|table| table.lines().skip(2)).filter(|row| !is_tested(row)).collect();
    assert_eq!((tables.len(), untested), (4, vec![]));
}

#[test]
fn the_readmes_example_is_the_one_that_tests_run() {
    let unindented = |text: &str| text.lines().map(str::trim_start).collect::<Vec<_>>().join("\n");
    let readme = page("README.md");
    let blocks: Vec<_> =
        readme.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks.len(), 2);
    for (block, file) in blocks.into_iter().zip(["composition.yaml", "expected.yaml"]) {
        assert_contains(&unindented(&page(&format!("examples/queue/{file}"))), &unindented(block));
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let manual = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let manual = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    for file in manual.chain(["README.md", "examples/README.md"].map(|name| repository().join(name))) {
        let text = fs::read_to_string(&file).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let is_found = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            assert!(is_found, "{} links to {link}", file.display());
        }
    }
}

fn has_heading(file: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(file).unwrap().to_lowercase();
    let mut headings = text.lines().filter_map(|line| Some(line.strip_prefix('#')?.split_once(' ')?.1));
    headings.any(|heading| heading.replace(['`', ',', '\''], "").replace(' ', "-") == anchor)
}
