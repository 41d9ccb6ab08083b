//! Inline code and local files: entries, options, and what may be read.

use std::fs;

use fkw_fetch::{ErrorKind, Limits};
use fkw_program::{Config, Entry, Switches};
use fkw_sources::Settings;

use crate::origins::{archive, manifest};
use crate::support::{Ask, Folder, ask, code, needing, packages, resolver, text, trusting};

fn strings<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}

#[tokio::test]
async fn inline_code_sees_only_itself() {
    let resolver = resolver(trusting());
    let program = ask("a = 1").program(&resolver).await;
    assert_eq!(code(&program), "a = 1");
    assert_eq!(program.display_path(&program.layout().entries[0]), "prog.k");
    assert!(matches!(program.layout().files.find("/etc/hosts"), Entry::Outside));
    assert_ne!(program.link_digest(), ask("a = 2").program(&resolver).await.link_digest());
    assert_eq!(ask("").fails(&resolver, "cannot be empty").await.kind(), ErrorKind::NoSource);
}

#[tokio::test]
async fn the_first_list_of_entries_that_has_any_decides() {
    let profile =
        "[profile]\nentries = [\"z.k\", \"${KCL_MOD}/sub\", \"${my-lib:KCL_MOD}/main.k\", \"z.k\"]\n";
    let with_profile = format!("{}{profile}", manifest("app", "1", "my-lib = { path = \"../lib\" }"));
    let folder = Folder::with(&[
        ("lib/main.k", "lib"),
        ("plain/b.k", "b"),
        ("plain/_a.k", "_a"),
        ("plain/c_test.k", "test"),
        ("plain/notes.txt", "notes"),
        ("plain/sub/d.k", "d"),
        ("app/kcl.mod", &with_profile),
        ("app/z.k", "z"),
        ("app/sub/s.k", "s"),
        ("app/sub/s_test.k", "s_test"),
        ("app/sub/other.yaml", "kcl_cli_configs:\n  files: ['*.k']\n"),
        ("both/kcl.mod", "[profile]\nentries = [\"a.k\"]\n"),
        ("both/kcl.yaml", "kcl_cli_configs:\n  file: [b.k]\n"),
        ("both/a.k", "a"),
        ("both/b.k", "b"),
    ]);
    let resolver = resolver(folder.settings());
    for (source, expected) in [
        ("./plain", "_a b"),
        ("./app", "z s lib"),
        ("./app/sub", "s"),
        ("./both\n", "b"),
        ("./both/a.k", "a"),
    ] {
        assert_eq!(ask(source).code(&resolver).await, expected, "{source}");
    }
    assert_eq!(ask("./app/sub/s.k").program(&resolver).await.layout().root, folder.at("app"));
    let config = Config { settings: strings(["sub/other.yaml"]), ..Config::default() };
    assert_eq!(Ask { config, ..ask("./app") }.code(&resolver).await, "s s_test");
}

#[tokio::test]
async fn options_come_from_the_profile_then_the_settings_then_the_request() {
    let folder = Folder::with(&[
        (
            "kcl.mod",
            "[profile]\nsort_keys = true\narguments = [\"a=1\", \"b=1\", \"c=1\"]\noverrides = [\"x=1\"]\n",
        ),
        (
            "kcl.yaml",
            "kcl_cli_configs:\n  sort_keys: false\n  show_hidden: true\n  overrides: [x=2]\n  path_selector: [x]\nkcl_options:\n- {key: b, value: two}\n- {key: c, value: two}\n",
        ),
        ("main.k", ""),
    ]);
    let config = Config {
        arguments: strings(["c=x=3", "=no", "no"]),
        overrides: strings(["x=3"]),
        ..Config::default()
    };
    let program = Ask { config, ..ask(".") }.program(&resolver(folder.settings())).await;
    let options = program.options();
    assert_eq!(
        options.arguments.iter().map(|(name, text)| format!("{name}:{text}")).collect::<Vec<_>>(),
        ["a:1", "b:two", "c:x=3"]
    );
    assert_eq!((&options.overrides, &options.selectors), (&strings(["x=1", "x=2", "x=3"]), &strings(["x"])));
    assert_eq!(options.switches, Switches { sort_keys: true, show_hidden: true, ..Switches::default() });
}

#[tokio::test]
async fn files_are_read_as_people_save_them() {
    let folder = Folder::with(&[
        ("kcl.mod", "\u{feff}# größe\r\n[profile]\r\n\tentries\t= [\"größe.k\"]"),
        ("kcl.yaml", "\u{feff}kcl_options:\r\n- key:\tnote\r\n  value: |\r\n    größe\r\n    zwei\r\n---"),
        ("größe.k", "chosen"),
        ("other.k", "other"),
    ]);
    let program = ask(".").program(&resolver(folder.settings())).await;
    assert_eq!(
        (code(&program).as_str(), program.options().arguments["note"].as_str()),
        ("chosen", "größe\nzwei\n")
    );
}

#[tokio::test]
async fn a_faulty_file_is_named_with_its_line_and_cause() {
    let utf16: Vec<u8> = "\u{feff}[package]\n[".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let aliases: String =
        (0..30).map(|level| format!("k{}: &a{0} [*a{level}, *a{level}]\n", level + 1)).collect();
    let (aliases, deep) = (format!("k0: &a0 x\n{aliases}"), "- ".repeat(50_000));
    let cases: [(&str, &[u8], &str); 12] = [
        ("kcl.yaml", b"kcl_cli_configs:\n  sort_keys:\xc2\xa0true", "line 2 has a non-breaking space"),
        ("kcl.mod", &utf16, "kcl.mod: line 2 is not valid TOML"),
        ("kcl.mod", b"[package]\nname = \"gr\xf6\xdfe\"", "kcl.mod: line 2 is not UTF-8"),
        ("kcl.mod", b"\n\na = { git = \"https://u:alice-password@h\" ", "kcl.mod: line 3 is not valid TOML"),
        (
            "kcl.mod",
            b"[dependencies]\nk8s = 1.31",
            "dependency k8s: expected a quoted version or a table, found float",
        ),
        ("kcl.mod", b"[profile]\nentries = \"main.k\"", "entries: expected a list of strings"),
        ("kcl.mod", b"[profile]\nentries = [\"gone.k\"]", "gone.k: no such file"),
        ("kcl.mod", b"[profile]\nentries = [\"${x:KCL_MOD}/a.k\"]", "no dependency called x"),
        ("kcl.yaml", b"kcl_options:\n  key: a", "kcl.yaml: line 2: expected a list"),
        ("kcl.yaml", b"kcl_cli_configs:\n\tfiles: []", "kcl.yaml: line 2: not valid YAML"),
        ("kcl.yaml", aliases.as_bytes(), "aliases make the file too large"),
        ("kcl.yaml", deep.as_bytes(), "more than 128 deep"),
    ];
    for (name, contents, cause) in cases {
        let folder = Folder::with(&[("main.k", "")]);
        fs::write(folder.at(name), contents).unwrap();
        ask(".").fails(&resolver(folder.settings()), cause).await;
    }
}

#[tokio::test]
async fn nothing_is_read_outside_the_source_roots() {
    let folder = Folder::with(&[
        ("root/app/main.k", "main"),
        ("root/shared.txt", "shared"),
        ("kcl.mod", "not toml"),
        ("rootless/main.k", ""),
    ]);
    folder.link("root/app/inside.txt", &folder.at("root/shared.txt"));
    folder.link("root/app/outside.txt", "../../kcl.mod");
    folder.link("root/app/loop", ".");
    folder.link("root/away", "../rootless");
    let resolver = resolver(Settings { source_roots: vec!["root".into()], ..folder.settings() });

    let program = ask("./root/app").program(&resolver).await;
    assert_eq!(text(&program, &folder.at("root/app/inside.txt")), "shared");
    for link in ["root/app/outside.txt", "root/app/loop/main.k"] {
        assert!(matches!(program.layout().files.find(&folder.at(link)), Entry::Unreadable(_)), "{link}");
    }
    assert!(matches!(program.layout().files.find(&folder.at("root/shared.txt")), Entry::Outside));

    for source in ["./rootless", "./root/../rootless/main.k", "./absent"] {
        ask(source).fails(&resolver, "is outside the source roots").await;
    }
    ask("./root/away").fails(&resolver, "leads out of the source roots").await;
    ask("./root/absent").fails(&resolver, "no such file").await;
    needing("a = { path = \"rootless\" }").fails(&resolver, "is outside the source roots").await;
    let config = Config { settings: strings(["kcl.mod"]), ..Config::default() };
    Ask { config, ..ask("a = 1") }.fails(&resolver, "is outside the source roots").await;
}

#[tokio::test]
async fn an_entry_that_cannot_be_read_is_an_error_and_never_skipped() {
    let folder = Folder::with(&[("main.k", "")]);
    folder.link("database.k", "moved.k");
    ask(".").fails(&resolver(folder.settings()), "database.k: it is a link to nothing").await;
}

#[tokio::test]
async fn the_tls_directory_is_never_read() {
    let folder = Folder::with(&[("main.k", ""), ("tls/tls.key", "key")]);
    folder.link("key.txt", "tls/tls.key");
    let resolver = resolver(Settings { forbidden: vec![folder.at("tls").into()], ..folder.settings() });
    let program = ask(".").program(&resolver).await;
    for name in ["tls/tls.key", "key.txt"] {
        assert!(matches!(program.layout().files.find(&folder.at(name)), Entry::Unreadable(_)), "{name}");
    }
    ask("./tls/tls.key").fails(&resolver, "TLS directory").await;
    needing("a = { path = \"tls\" }").fails(&resolver, "TLS directory").await;
}

#[tokio::test]
async fn the_operators_own_paths_need_no_source_root() {
    let folder = Folder::with(&[
        ("app/kcl.mod", &manifest("app", "1", "models = { path = \"./model\" }")),
        ("app/main.k", "app"),
        ("generated/main.k", "models"),
        ("common/main.k", "common"),
        ("other/main.k", "other"),
    ]);
    folder.link("app/model", "../generated");
    let dependencies = format!("common = {{ path = \"{}\" }}", folder.at("common"));
    let settings = Settings { default_source: folder.at("app"), dependencies, ..trusting() };
    assert!(settings.readable_paths().contains(&folder.at("app/model").into()));
    let resolver = resolver(settings);
    assert_eq!(packages(&*ask("").program(&resolver).await), "common=common models=models");
    ask(folder.at("other")).fails(&resolver, "outside the source roots").await;
    needing("common = \"1\"").fails(&resolver, "already given by --dependencies").await;
}

#[tokio::test]
async fn a_local_archive_is_a_package() {
    let folder = Folder::with(&[]);
    fs::write(folder.at("app.tgz"), archive("app.tgz", &[("kcl.mod", ""), ("main.k", "packed")])).unwrap();
    fs::write(folder.at("bare.tar"), archive("bare.tar", &[("main.k", "bare")])).unwrap();
    let resolver = resolver(folder.settings());
    assert_eq!(ask("./app.tgz").code(&resolver).await, "packed");
    assert_eq!(packages(&*needing("a = { path = \"bare.tar\" }").program(&resolver).await), "a=bare");
    ask("./bare.tar").fails(&resolver, "expected a kcl.mod").await;
}

#[tokio::test]
async fn a_source_past_a_limit_is_refused_with_the_flag() {
    let folder = Folder::with(&[("a.k", "12345"), ("b.k", "67890")]);
    for (limits, flag) in [
        (Limits { bytes: 9, files: 9 }, "--max-source-size"),
        (Limits { bytes: 10, files: 2 }, "--max-source-files"),
    ] {
        let error = ask(".").fails(&resolver(Settings { limits, ..folder.settings() }), flag).await;
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
    ask(".")
        .program(&resolver(Settings { limits: Limits { bytes: 10, files: 3 }, ..folder.settings() }))
        .await;
}
