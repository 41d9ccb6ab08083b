use std::fs;
use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_bad_policy_stops_start_up_with_its_line_and_cause() {
    for (entry, cause) in [
        ("compose: {alow: []}", "unknown field `alow`"),
        ("compose: {allow: }", "no value"),
        ("read:", "no value"),
        ("read: Secret", "expected a list"),
        ("compose: [ConfigMap]", "expected a map"),
        ("compose: {allow: [*.apps]}", "starts with * in quotes"),
        ("compose: {namespaces: [{namespace}]}", "starts with { in quotes"),
        ("compose: {maxResources: -1}", "a whole number"),
        ("limits: {weight: \"2\"}", "a whole number"),
        ("compose: {deny:\u{a0}[]}", "line 4 has a non-breaking space"),
        ("compose: {deny: [secrets]}", "found \"secrets\""),
        ("compose: {deny: [Deployment.v1.apps]}", "no version"),
        ("compose: {deny: [apps/Deployment]}", "expected a kind"),
        ("compose: {deny: [], deny: [Secret]}", "deny"),
        ("match: {namespaces: [Team_A]}", "expected a namespace"),
        ("sources: {allow: [\"oci://example.org/app:1\"]}", "expected a prefix"),
        ("sources: {allow: [\"oci://example.org/{tenant}/\"]}", "expected a prefix"),
        ("sources: {signedBy: [missing.pub]}", "key \"missing.pub\": cannot read it"),
        ("sources: {signedBy: [policy.yaml]}", "expected one PEM public key"),
        ("sources: {signedBy: [../a.pub]}", "beneath the policy's directory"),
        ("limits: {cpuTime: 5}", "such as 500ms"),
        ("limits: {memory: 1MiB}", "from 16MiB to 4GiB"),
        ("limits: {weight: 0}", "from 1 to 100"),
    ] {
        assert_stops(&format!("version: 1\ntenants:\n- name: teams\n  {entry}\n"), 4, cause);
    }
    for (rules, cause) in [
        ("sources: {tenantCode: true}", "needs a compose.allow list"),
        ("sources: {signedBy: []}", "1 to 16 keys"),
        ("sources: {unsigned: []}", "no effect"),
        ("match: {operations: true, namespaces: [a]}", "must be the only condition"),
        ("match: {kinds: []}", "matches no call"),
    ] {
        assert_stops(&one_entry("enforce", rules), 4, cause);
    }
    assert_stops("version: 2\ntenants: []", 1, "expected version 1");
    assert_stops("version: 1\nmode: warn\ntenants: []", 2, "warn");
    assert_stops("version: 1\ntenants:\n- name: a\n- name: a", 4, "two entries are named \"a\"");
    assert_stops("", 1, "");
}

#[track_caller]
fn assert_stops(policy: &str, line: usize, cause: &str) {
    let directory = directory(&[("policy.yaml", policy)]);
    // Were the policy taken, the address would end the process.
    let flags = ["--insecure", "--address", "none", "--policy", "policy.yaml"];
    let finished = run(binary().current_dir(&directory).args(flags));
    assert_eq!((finished.code, finished.stderr.lines().count()), (Some(1), 1), "{finished:?}");
    assert_contains(&finished.stderr, &format!("--policy: policy.yaml:{line}: "));
    assert_contains(&finished.stderr, cause);
}

#[tokio::test]
async fn a_policy_saved_on_windows_means_the_same() {
    let text =
        format!("\u{feff}{}", one_entry("enforce", "compose: {allow: [ConfigMap]}").replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let directory = directory(&[]);
        fs::write(directory.path().join("policy.yaml"), bytes).unwrap();
        let guarded = Guarded::spawn(&mut Server::command(), directory).await;
        guarded.refuses(&returning(json!([binding("a")])), "compose.allow", "ClusterRoleBinding").await;
    }
}

#[tokio::test]
async fn a_mounted_config_map_is_read_again_and_a_bad_one_leaves_the_last_good_one() {
    let [open, closed] = ["", "compose: {allow: []}"].map(|rules| one_entry("enforce", rules));
    let mount = directory(&[("..0/policy.yaml", &open)]);
    symlink("..0", mount.path().join("..data")).unwrap();
    symlink("..data/policy.yaml", mount.path().join("policy.yaml")).unwrap();
    let guarded = Guarded::spawn(&mut Server::command(), mount).await;
    // As the kubelet does it.
    let update = |version: &str, text: &str| {
        let root = guarded.directory.path();
        fs::create_dir(root.join(version)).unwrap();
        fs::write(root.join(version).join("policy.yaml"), text).unwrap();
        symlink(version, root.join("..new")).unwrap();
        fs::rename(root.join("..new"), root.join("..data")).unwrap();
    };
    let call = returning(json!([config_map("a")]));
    guarded.allows(&call).await;

    update("..1", &closed);
    guarded.lines("loaded the policy", 2).await;
    guarded.refuses(&call, "compose.allow", "ConfigMap").await;

    update("..2", &one_entry("enforce", "compose: {alow: []}"));
    let line = guarded.server.logged("cannot load the policy; the last good one serves").await;
    assert_contains(line["error"].as_str().unwrap(), "policy.yaml:4: ");
    guarded.server.await_metric("function_kcl_policy_stale", 1).await;
    guarded.refuses(&call, "compose.allow", "ConfigMap").await;

    update("..3", &open);
    guarded.server.await_metric("function_kcl_policy_stale", 0).await;
    guarded.allows(&call).await;
}
