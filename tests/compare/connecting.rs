//! How `compare` reaches the functions.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;

#[tokio::test]
async fn both_functions_may_demand_mutual_tls() {
    let (chain, strangers) = (Chain::new(), Chain::new());
    let (serving, calling, mistaken) =
        (chain.files("server"), chain.files("client"), strangers.files("client"));
    std::fs::write(mistaken.path().join("ca.crt"), chain.read("ca.crt")).unwrap();
    let old = Server::spawn(old_server_command().env("TLS_SERVER_CERTS_DIR", serving.path())).await;
    let new = Server::spawn(Server::command().env("TLS_SERVER_CERTS_DIR", serving.path())).await;
    let [named_old, named_new] = [&old, &new].map(|server| format!("function-kcl@{}", server.address));
    let [calling, mistaken] =
        [&calling, &mistaken].map(|it| format!("--tls-certs-dir={}", it.path().display()));
    let objects = [xr("a"), composition(&[RENAMED])];

    assert_ends(&compare(&named_old, &objects, &[&calling, "--function-address", &named_new]), 1, [0, 1, 0]);
    assert_ends(&compare(&named_old, &objects, &[&calling, "--function-address", &named_old]), 0, [1, 0, 0]);
    let mistakes: [(&str, &[&str], &str); 4] = [
        (&old.address, &[], "if it demands TLS, pass --tls-certs-dir"),
        (&named_old, &[], "so it needs --tls-certs-dir"),
        (&old.address, &[&calling], "TLS with the name \"127.0.0.1\" failed"),
        (&named_old, &[&mistaken], "it may not trust the client certificate"),
    ];
    for (address, flags, cause) in mistakes {
        let finished = compare(address, &objects, flags);
        assert_eq!((finished.code, &*finished.stdout), (Some(2), ""));
        assert_contains(&finished.stderr, cause);
    }
}

#[tokio::test]
async fn a_server_may_end_its_connections() {
    let server = Server::spawn(old_server_command().args(["--insecure", "--max-connection-age=300ms"])).await;
    // Only this side is slow, so the other's connection grows old between two calls.
    let source = format!(
        "if not _old and _params.oxr.metadata.name == \"a\":\n    {}",
        ENDLESS.replace('\n', "\n    ")
    );
    let finished =
        compare(&server.address, &[xr("a"), xr("b"), composition(&[&source])], &["--max-cpu-time=1s"]);
    assert_ends(&finished, 1, [1, 1, 0]);
}

#[tokio::test]
async fn a_server_that_is_gone_ends_the_run_with_what_is_known() {
    let server = old_server().await;
    let source = format!("if _params.oxr.metadata.name == \"b\":\n    {}", ENDLESS.replace('\n', "\n    "));
    let list = json!({"kind": "List", "items": [xr("a"), xr("b"), xr("c"), composition(&[&source])]});
    let files = directory(&[("cluster.json", &list.to_string())]);
    let mut command = binary();
    command.arg("compare").arg(files.path()).args(["--against", &server.address]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line.starts_with("[2/3]")));
    drop(server);

    let output = child.wait_with_output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert_contains(&stdout, "cannot reach 127.0.0.1:");
    let finished = Finished { code: output.status.code(), stdout, stderr: progress.collect() };
    assert_ends(&finished, 2, [1, 0, 2]);
    assert_eq!(finished.stderr, "");
}
