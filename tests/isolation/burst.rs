//! What a small call costs when thousands arrive at once, as they do after a restart.

use std::time::Duration;

use rustix::process::Signal;
use tokio::task::JoinSet;

use crate::cpu_time;
use crate::support::{Call, Server};

const CALLS: u32 = 5000;
const SMALL_BURST: u32 = 250;
const MAX_RATIO: f64 = 2.0;

pub async fn run() {
    for tenants in [10, CALLS] {
        let (small, large) = (cost(tenants, SMALL_BURST).await, cost(tenants, CALLS).await);
        println!(
            "burst: {tenants} tenants, CPU time of a call {small:.2?} in bursts of {SMALL_BURST}, \
             {large:.2?} in one of {CALLS}"
        );
        assert!(large.div_duration_f64(small) < MAX_RATIO);
    }
}

async fn cost(tenants: u32, burst: u32) -> Duration {
    let server = Server::start(&["--workers=1"]).await;
    let client = server.client();
    // Each call lasts for more than one slice, so calls hold slots and the rest have to wait.
    let call = |n| {
        let item = format!("{{kind = 'Out', metadata.name = 'out', data = {}}}", n % 50);
        Call::new(&format!("_work = [n * 2 for n in range(10000)]\nitems = [{item}]"))
    };
    client.run(&call(0)).await;
    let before = cpu_time(&server);
    for first in (0..CALLS).step_by(burst as usize) {
        // The server is stopped meanwhile, or it would answer as fast as this client sends.
        server.signal(Signal::STOP);
        let mut calls = JoinSet::new();
        for n in first..first + burst {
            let (client, call) = (client.clone(), call(n).tenant(&format!("team-{}", n % tenants)));
            calls.spawn(async move { assert_eq!(client.value(&call).await, f64::from(n % 50)) });
        }
        tokio::time::sleep(Duration::from_millis(burst.into())).await;
        server.signal(Signal::CONT);
        calls.join_all().await;
    }
    (cpu_time(&server) - before) / CALLS
}
