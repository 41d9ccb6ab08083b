//! The `eval` command.

use std::fs;

use crate::support::*;

fn eval(files: &[(&str, &str)], arguments: &str) -> Finished {
    run(binary().current_dir(directory(files).path()).arg("eval").args(arguments.split_whitespace()))
}

#[track_caller]
fn output(files: &[(&str, &str)], arguments: &str) -> String {
    let finished = eval(files, arguments);
    assert_eq!((finished.code, finished.stderr.as_str()), (Some(0), ""), "{arguments}");
    finished.stdout
}

#[test]
fn each_flag_shapes_the_result() {
    let files = [("main.k", "b = option(\"b\")\na = {x = 1}\n_hidden = 2\n")];
    for (arguments, expected) in [
        ("main.k", "b: null\na:\n  x: 1\n"),
        ("main.k --format json", "{\"b\": null, \"a\": {\"x\": 1}}\n"),
        ("-D b=1 main.k -Db=x=007 -S b", "x=007\n"),
        ("main.k -n -n", "a:\n  x: 1\n"),
        ("main.k -kH", "_hidden: 2\na:\n  x: 1\nb: null\n"),
        ("main.k -O a.x=5 -S a", "x: 5\n"),
    ] {
        assert_eq!(output(&files, arguments), expected, "{arguments}");
    }
    let large = [("main.k", "a = 2147483647\nb = a + 1\n")];
    assert_eq!([eval(&large, "main.k").code, eval(&large, "main.k -r").code], [Some(0), Some(1)]);
}

#[test]
fn a_settings_file_is_read_only_when_it_is_named() {
    let settings = "\u{feff}kcl_options:\r\n- key: a\r\n  value: {z: \"1\", b: 2.0}\r\n";
    let files = [("main.k", "a = option(\"a\")"), ("kcl.yaml", settings)];
    assert_eq!(output(&files, "main.k"), "a: null\n");
    assert_eq!(output(&files, "main.k -Y kcl.yaml"), "a:\n  b: 2.0\n  z: '1'\n");
}

#[test]
fn print_goes_to_standard_error_and_comes_before_a_failure() {
    let finished = eval(&[("main.k", "print(\"one\", end=\"\")\na = 1\n")], "main.k");
    assert_eq!(
        (finished.code, finished.stdout.as_str(), finished.stderr.as_str()),
        (Some(0), "a: 1\n", "one")
    );

    let finished = eval(&[("app/main.k", "print(\"one\")\nassert False, \"two\"\n")], "app");
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(1), ""));
    assert!(finished.stderr.starts_with("one\n"), "{finished:?}");
    assert_contains(&finished.stderr, " app/main.k:2");
}

#[test]
fn a_wrong_command_line_exits_with_2_and_wrong_input_with_1() {
    let files = [("main.k", "a = 1"), ("bad.yaml", "1"), ("empty/notes.txt", "")];
    for (arguments, code, cause) in [
        ("main.k --format toml", 2, "toml"),
        ("main.k --sort", 2, "--sort"),
        ("main.k -D a", 1, "expected name=value"),
        ("absent.k", 1, "absent.k: no such file"),
        ("empty", 1, "there is no .k file"),
        ("main.k -Y bad.yaml", 1, "bad.yaml: line 1: expected a map"),
    ] {
        let finished = eval(&files, arguments);
        assert_eq!((finished.code, finished.stdout.as_str()), (Some(code), ""), "{arguments}");
        assert_contains(&finished.stderr, cause);
    }
}

#[test]
fn imports_come_from_each_files_root_from_e_and_from_the_manifest() {
    let files = [
        ("app/kcl.mod", "[dependencies]\nmy-lib = { path = \"../lib\" }\n"),
        ("app/main.k", "import my_lib\nname = my_lib.name\n"),
        ("lib/main.k", "name = \"declared\"\n"),
        ("other/lib.k", "name = \"other\"\n"),
        ("other/second/main.k", "import near\nsecond = near.name\n"),
        ("other/second/near.k", "name = \"near\"\n"),
    ];
    assert_eq!(output(&files, "app other/second/main.k"), "name: declared\nsecond: near\n");
    assert_eq!(output(&files, "app -E my_lib=other"), "name: other\n");
}

#[test]
fn a_program_cannot_read_above_the_working_directory() {
    let folder = directory(&[("work/data.txt", "mine"), ("private.txt", "secret")]);
    std::os::unix::fs::symlink("../private.txt", folder.path().join("work/link.txt")).unwrap();
    for (name, code) in [("data.txt", 0), ("../private.txt", 1), ("link.txt", 1)] {
        fs::write(folder.path().join("work/main.k"), format!("import file\na = file.read(\"{name}\")\n"))
            .unwrap();
        let finished = run(binary().current_dir(folder.path().join("work")).args(["eval", "main.k"]));
        assert_eq!(finished.code, Some(code), "{finished:?}");
        assert!(!format!("{finished:?}").contains("secret"));
    }
}

#[test]
fn run_takes_the_working_directory_and_writes_to_a_file_quietly() {
    let files = directory(&[("main.k", "print('hello')\na = 1")]);
    let finished = run(binary().current_dir(&files).args(["run", "-q", "-o", "out.yaml"]));
    assert_eq!((finished.code, &*finished.stdout, &*finished.stderr), (Some(0), "", ""));
    assert_eq!(fs::read_to_string(files.path().join("out.yaml")).unwrap(), "a: 1\n");
}
