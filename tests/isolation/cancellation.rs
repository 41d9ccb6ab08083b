//! How much CPU time an endless program still gets after its caller has left, and an idle server uses.

use std::time::Duration;

use crate::support::{Call, ENDLESS, Server};
use crate::{cpu_time, percentile};

const ROUNDS: usize = 100;
const TARGET: Duration = Duration::from_millis(10);

pub async fn run() {
    let server = Server::start(&[]).await;
    let (client, endless) = (server.client(), Call::new(ENDLESS));
    let mut overruns = Vec::new();
    for _ in 0..ROUNDS {
        assert!(tokio::time::timeout(Duration::from_millis(30), client.try_run(&endless)).await.is_err());
        overruns.push(cpu_time_within(&server, Duration::from_millis(50)).await);
    }
    let idle = cpu_time_within(&server, Duration::from_secs(2)).await;
    let (median, p99) = (percentile(&mut overruns, 50), percentile(&mut overruns, 99));
    println!(
        "cancellation: CPU time after it, median {median:.1?}, p99 {p99:.1?}; in two idle seconds, {idle:.1?}"
    );
    assert!(p99 < TARGET);
}

async fn cpu_time_within(server: &Server, period: Duration) -> Duration {
    let before = cpu_time(server);
    tokio::time::sleep(period).await;
    cpu_time(server).saturating_sub(before)
}
