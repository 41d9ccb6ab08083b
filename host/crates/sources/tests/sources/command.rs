//! What differs for `eval` and `render`: the command line, and the user's cache.

use std::fs;
use std::time::Duration;

use fkw_fetch::Limits;
use fkw_program::{Entry, Program, Switches};
use fkw_sources::{CommandLine, Settings};

use crate::origins::{Access, Registry, manifest};
use crate::support::{Folder, ask, code, packages, resolver, text};

fn in_folder(folder: &Folder, directory: &str) -> Settings {
    let mut settings = folder.settings();
    (settings.fetch.serves_tenants, settings.fetch.cache_directory) =
        (false, Some(folder.at("cache").into()));
    Settings {
        reads_working_directory: true,
        working_directory: folder.at(directory),
        source_roots: Vec::new(),
        ..settings
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

async fn program(settings: Settings, command: CommandLine) -> Program {
    resolver(settings).resolve_command(&command).await.unwrap()
}

#[tokio::test]
async fn files_directories_and_patterns_run_in_order_and_once() {
    let folder = Folder::with(&[
        ("work/p/a.k", "a"),
        ("work/p/a_test.k", "test"),
        ("work/p/b/c.k", "c"),
        ("work/q/kcl.mod", ""),
        ("work/q/sub/m.k", "m"),
        ("work/[x].txt", "x"),
        ("beside/n.k", "n"),
        ("private.txt", ""),
    ]);
    for (files, expected) in [
        ("q/sub p p/a.k", "m a"),
        ("p/**/*.k", "a test c"),
        ("q/sub/m.k ${KCL_MOD}/../p/b ${lib:KCL_MOD}/n.k", "m c n"),
        ("../beside/n.k [x].txt", "n x"),
    ] {
        let command =
            CommandLine { files: words(files), packages: words("lib=../beside"), ..CommandLine::default() };
        let program = program(in_folder(&folder, "work"), command).await;
        assert_eq!(code(&program), expected, "{files}");
        assert_eq!(program.layout().root_of(&folder.at("work/q/sub/m.k")), folder.at("work/q"));
        assert!(matches!(program.layout().files.find(&folder.at("private.txt")), Entry::Outside));
    }
}

#[tokio::test]
async fn the_working_directory_is_read_only_where_it_is_needed() {
    let folder = Folder::with(&[
        ("work/main.k", "main"),
        ("work/data.txt", "old"),
        ("work/target/huge", &"#".repeat(1000)),
    ]);
    let settings = Settings { limits: Limits { bytes: 100, files: 1 }, ..in_folder(&folder, "work") };
    let program = program(settings, CommandLine { files: words("main.k"), ..CommandLine::default() }).await;
    for written in ["new", "newer"] {
        folder.write(&[("work/data.txt", written)]);
        assert_eq!(text(&program, &folder.at("work/data.txt")), "new");
    }
}

#[tokio::test]
async fn each_settings_file_replaces_what_it_mentions_and_the_command_line_comes_last() {
    let folder = Folder::with(&[
        ("work/main.k", ""),
        ("work/kcl.yaml", "kcl_cli_configs: {strict_range_check: true}"),
        (
            "work/a.yaml",
            "kcl_cli_configs: {sort_keys: true, show_hidden: true, overrides: [a=1], path_selector: [a]}\nkcl_options: [{key: a, value: x}, {key: b, value: 1}]",
        ),
        ("work/b.yaml", "kcl_cli_configs: {sort_keys: false, overrides: [b=1], files: [absent.k]}"),
    ]);
    let command = CommandLine {
        files: words("main.k"),
        settings: words("a.yaml b.yaml"),
        arguments: words("b=2 b=3"),
        selectors: words("c"),
        ..CommandLine::default()
    };
    let program = program(in_folder(&folder, "work"), command).await;
    let options = program.options();
    assert_eq!(options.arguments.values().collect::<Vec<_>>(), ["\"x\"", "3"]);
    assert_eq!((&options.overrides, &options.selectors), (&words("b=1"), &words("c")));
    assert_eq!(options.switches, Switches { show_hidden: true, ..Switches::default() });
}

#[tokio::test]
async fn dependencies_are_added_on_demand_and_yield_to_the_command_line() {
    let declared = manifest("app", "1", "lib = { path = \"../lib\" }\nk8s = \"1.31\"");
    let folder = Folder::with(&[
        ("app/kcl.mod", &declared),
        ("app/main.k", ""),
        ("lib/main.k", "lib"),
        ("k8s/main.k", "mine"),
    ]);
    let resolver = resolver(in_folder(&folder, "app"));
    let command =
        CommandLine { files: words("main.k"), packages: words("k8s=../k8s"), ..CommandLine::default() };
    let bare = resolver.resolve_command(&command).await.unwrap();
    assert_eq!(packages(&bare), "k8s=mine");
    let whole = resolver.add_dependencies(&bare).await.unwrap().unwrap();
    assert_eq!(packages(&whole), "k8s=mine lib=lib");
    assert!(resolver.add_dependencies(&whole).await.unwrap().is_none());
}

#[tokio::test]
async fn downloads_are_kept_for_the_next_run_and_for_working_offline() {
    let mut registry = Registry::start(Access::Public);
    let (folder, source) = (Folder::with(&[]), ask(format!("oci://{}/app:1", registry.host)));
    let next_run = || resolver(in_folder(&folder, "work"));
    let much_later =
        || resolver(Settings { refresh_interval: Duration::from_nanos(1), ..in_folder(&folder, "work") });

    registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "old")]).await;
    assert_eq!(source.code(&next_run()).await, "old");
    registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "new")]).await;
    assert_eq!(source.code(&next_run()).await, "old");
    assert_eq!(source.code(&much_later()).await, "new");
    registry.stop();
    assert_eq!(source.code(&much_later()).await, "new");

    for file in fs::read_dir(folder.at("cache")).unwrap().flatten() {
        fs::write(file.path(), &fs::read(file.path()).unwrap()[1..]).unwrap();
    }
    source.fails(&next_run(), "cannot reach").await;
}
