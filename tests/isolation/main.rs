//! Measures what no test should time: `cargo bench --bench isolation [-- SCENARIO... --strace]`.
//!
//! Each scenario starts a server of its own on loopback, talks to nothing else, and ends by itself.
//! It prints its figures, and panics if one misses its target. It reads `/proc`, so it needs Linux.

mod budget;
mod burst;
mod cancellation;
mod mixed;
mod soak;
#[path = "../support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the black-box tests use the rest")]
mod support;

use std::time::Duration;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let given = |word: &str| arguments.iter().any(|argument| argument == word);
    // `cargo test --all-targets` starts this too, without the flag.
    if !given("--bench") {
        return;
    }
    let chosen = |name| given(name) || arguments.iter().all(|argument| argument.starts_with("--"));
    if chosen("cancellation") {
        cancellation::run().await;
    }
    if chosen("burst") {
        burst::run().await;
    }
    if chosen("budget") {
        budget::run().await;
    }
    if chosen("mixed") {
        mixed::run().await;
    }
    if chosen("soak") {
        soak::run(given("--strace")).await;
    }
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort();
    times[(times.len() - 1) * percent / 100]
}

/// A size in the server's status, such as `VmRSS`, in MiB.
fn memory(server: &support::Server, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_matches(|character: char| !character.is_ascii_digit()).parse::<f64>().unwrap() / 1024.0
}

fn cpu_time(server: &support::Server) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap();
    let statistics =
        threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    statistics.map(|line| Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())).sum()
}
