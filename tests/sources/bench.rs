//! Compares the server's CPU time for one program, inline and from a registry: `cargo bench --bench sources`.
//!
//! It starts its own server and registry on loopback. It reads `/proc`, so it needs Linux.

#[expect(dead_code, unused_imports, reason = "the resolver's own tests use the rest")]
#[path = "../../host/crates/sources/tests/sources/origins/mod.rs"]
mod origins;
#[expect(dead_code, unused_imports, reason = "the black-box tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::fs;

use origins::{Access, Registry, authority_file};
use support::{Call, Server};

const PROGRAM: &str = "items = [{metadata.name = \"out\", data = option(\"params\").oxr.metadata.name}]\n";
/// The two sources take turns, so that other load on the machine falls on both alike.
const ROUNDS: usize = 41;
const CALLS: u32 = 500;
const MAX_RATIO: f64 = 1.1;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    // `cargo test --all-targets` starts this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let registry = Registry::start(Access::Public);
    registry.push("app", "1", &[("kcl.mod", ""), ("main.k", PROGRAM)]).await;
    let prefix = format!("oci://{}", registry.host);
    let mut command = Server::command();
    command.args(["--insecure", "--allow-source", &prefix]).env("SSL_CERT_FILE", authority_file());
    let server = Server::spawn(&mut command).await;
    let (client, calls) = (server.client(), [Call::new(PROGRAM), Call::new(&format!("{prefix}/app:1"))]);

    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (call, samples) in calls.iter().zip(&mut samples) {
            let before = cpu_microseconds(&server);
            for _ in 0..CALLS {
                assert_eq!(client.value(call).await, "app");
            }
            samples.push((cpu_microseconds(&server) - before) / f64::from(CALLS));
        }
    }
    let [inline, oci] = samples.map(|mut samples| {
        samples.sort_by(f64::total_cmp);
        samples[ROUNDS / 2]
    });
    println!("inline {inline:.1} µs, OCI {oci:.1} µs a call: {:.3} times", oci / inline);
    assert!(oci <= MAX_RATIO * inline);
}

/// Of all its living threads.
fn cpu_microseconds(server: &Server) -> f64 {
    let threads = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap().flatten();
    let statistics = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    statistics.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e3).sum()
}
