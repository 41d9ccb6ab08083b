//! That the running server is confined. What the walls hold back is tested beside their code.

use std::fs;

use crate::support::*;

/// For each thread, how many seccomp filters it has.
fn filters(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let statuses = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("status")).ok());
    let count = |status: String| {
        status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:")?.trim().parse().ok())
    };
    statuses.map(|status| count(status).unwrap()).collect()
}

#[tokio::test]
async fn every_thread_is_confined_unless_the_operator_says_not() {
    let inherited = filters(std::process::id())[0];
    for (flags, added) in [(&[][..], 1), (&["--unconfined"], 0)] {
        let server = Server::start(flags).await;
        assert_eq!(server.client().value(&Call::evaluating("\"x\" * 100000")).await, "x".repeat(100_000));
        let filters = filters(server.pid());
        assert!(filters.len() > 2 && filters.iter().all(|count| *count == inherited + added), "{filters:?}");
        assert_eq!(server.lines().iter().filter(|line| line.contains("Landlock")).count(), added as usize);
    }
}
