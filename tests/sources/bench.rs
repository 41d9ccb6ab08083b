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
/// The two sources take short turns in random order, so that other load falls on both alike.
const ROUNDS: usize = 401;
const CALLS: u32 = 25;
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

    let (mut rounds, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for _ in 0..ROUNDS {
        let mut times = [0.0; 2];
        for turn in if random.bool() { [0, 1] } else { [1, 0] } {
            let before = cpu_microseconds(&server);
            for _ in 0..CALLS {
                assert_eq!(client.value(&calls[turn]).await, "app");
            }
            times[turn] = (cpu_microseconds(&server) - before) / f64::from(CALLS);
        }
        rounds.push(times);
    }
    let median = |figure: fn(&[f64; 2]) -> f64| {
        let mut figures: Vec<_> = rounds.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[ROUNDS / 2]
    };
    let ratio = median(|[inline, oci]| oci / inline);
    println!("inline {:.1} µs a call; OCI {ratio:.3} times that", median(|[inline, _]| *inline));
    assert!(ratio <= MAX_RATIO);
}

/// Of all its living threads.
fn cpu_microseconds(server: &Server) -> f64 {
    let threads = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap().flatten();
    let statistics = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    statistics.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e3).sum()
}
