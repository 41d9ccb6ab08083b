//! `examples/tenant-code`, and `--policy` on the commands.

use std::fs;

use super::*;

fn read(name: &str) -> String {
    fs::read_to_string(repository().join("examples/tenant-code").join(name)).unwrap()
}

/// The example as a folder for `test`, with a change to the tenant's program.
fn folder(from: &str, to: &str) -> TempDir {
    let [xr, composition, policy, expected, program] =
        ["xr.yaml", "composition.yaml", "policy.yaml", "rendered.yaml", "program.yaml"].map(read);
    assert_contains(&program, from);
    directory(&[
        ("xr.yaml", &xr),
        ("composition.yaml", &composition),
        ("policy.yaml", &policy),
        ("expected.yaml", &expected),
        ("required.yaml", &program.replace(from, to)),
    ])
}

const RENDER: [&str; 7] =
    ["render", "xr.yaml", "composition.yaml", "-e", "required.yaml", "--policy", "policy.yaml"];

#[test]
fn the_example_renders_under_its_policy_and_another_kind_does_not() {
    let example = folder("", "");
    let finished = run(binary().current_dir(&example).args(RENDER));
    assert_eq!(finished.stdout, read("rendered.yaml"), "{}", finished.stderr);
    let finished = run(binary().current_dir(&example).env("FUNCTION_KCL_POLICY", "policy.yaml").arg("test"));
    assert_eq!(finished.code, Some(0), "{finished:?}");

    let changed = folder("kind = \"ConfigMap\"", "kind = \"Secret\"");
    for arguments in [&RENDER[..], &["test", "--policy", "policy.yaml"]] {
        let finished = run(binary().current_dir(&changed).args(arguments));
        assert_eq!(finished.code, Some(1));
        assert_contains(&(finished.stdout + &finished.stderr), "entry \"teams\", rule compose.allow");
    }
}

#[test]
fn render_warns_of_what_audit_mode_would_refuse() {
    let policy = directory(&[("policy.yaml", &one_entry("audit", "compose: {allow: []}"))]);
    let mut command = binary();
    command.current_dir(repository().join("examples/queue")).args([
        "render",
        "xr.yaml",
        "composition.yaml",
        "--policy",
    ]);
    let finished = run(command.arg(policy.path().join("policy.yaml")));
    assert_eq!(finished.code, Some(0));
    assert_contains(&finished.stderr, "would be refused by policy entry \"teams\", rule compose.allow");
}

#[test]
fn a_policy_is_not_ignored_when_another_process_answers() {
    let example = folder("", "");
    let finished = run(binary().current_dir(&example).args(RENDER).arg("--function-address=127.0.0.1:1"));
    assert_eq!(finished.code, Some(2));
    assert_contains(&finished.stderr, "cannot be used with");
}

#[test]
fn a_command_that_has_no_tenant_takes_no_policy() {
    let example = folder("", "");
    for command in ["eval", "models"] {
        let finished = run(binary().current_dir(&example).args([command, "--policy", "policy.yaml"]));
        assert_eq!(finished.code, Some(2));
        assert_contains(&finished.stderr, "unexpected argument '--policy'");
    }
}
