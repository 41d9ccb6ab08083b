use crate::support::*;

#[test]
fn a_bad_flag_stops_start_up_with_one_line_that_names_it() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let cases: [(&[&str], &str); 10] = [
        (&[], "set --tls-certs-dir or TLS_SERVER_CERTS_DIR, or pass --insecure"),
        (&["--tls-certs-dir", "/nowhere"], "--tls-certs-dir: cannot read /nowhere/tls.crt"),
        (&["--insecur"], "a similar argument exists: '--insecure'"),
        (&["--insecure", "--address", "9443"], "--address: expected HOST:PORT or :PORT"),
        (&["--insecure", "--address", &taken], "--address: cannot listen on"),
        (&["--insecure", "--metrics-address", &taken], "--metrics-address: cannot listen on"),
        (&["--insecure", "--network", "unix"], "--network"),
        (&["--insecure", "--dependencies", "/nowhere"], "--dependencies"),
        (&["--insecure", "--max-memory", "256"], "'--max-memory <SIZE>': expected a whole number and B, KiB"),
        (&["--insecure", "--max-cpu-time", "0s"], "'--max-cpu-time <TIME>': expected a time above zero"),
    ];
    for (flags, cause) in cases {
        let finished = run(Server::command().args(flags));
        assert!(matches!(finished.code, Some(1 | 2)), "{finished:?}");
        assert_eq!(finished.stderr.lines().count(), 1, "{finished:?}");
        assert_contains(&finished.stderr, cause);
    }
}

#[tokio::test]
async fn function_kcls_flags_and_variables_are_accepted() {
    let mut command = Server::command();
    command.args(["--insecure", "-d", "--network=tcp", "--max-recv-message-size=4", "--metrics-address="]);
    command.envs([
        ("TLS_SERVER_CERTS_DIR", "/nowhere"),
        ("FUNCTION_KCL_DEFAULT_SOURCE", "items = [{metadata.name = \"out\", data = 7}]"),
        ("FUNCTION_KCL_MAX_RECONCILES", "1"),
        ("FUNCTION_KCL_RENDER_CACHE_SIZE", "100"),
    ]);
    let server = Server::spawn(&mut command).await;
    assert_eq!(server.metrics_address, "");
    for _ in 0..3 {
        assert_eq!(server.client().value(&Call::new("")).await, 7);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_server_declines_huge_pages() {
    let server = Server::start(&[]).await;
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    assert_contains(&status, "THP_enabled:\t0");
}
