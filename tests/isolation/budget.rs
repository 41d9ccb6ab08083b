//! 64 programs allocate without end in a budget of 512 MiB, beside a quiet tenant.

use std::time::{Duration, Instant};

use serde_json::json;
use tokio::task::JoinSet;

use crate::percentile;
use crate::support::{Call, Server, assert_contains, fatal};

const PROGRAMS: usize = 64;
pub const GREEDY: &str =
    "_page = 'ab' * 50000\nx = [[_page + str(n) for n in range(1000)] for m in range(1000000)]";
const MAX_RESIDENT_MIB: f64 = 600.0;

pub async fn run() {
    for tenants in [1, 8, PROGRAMS] {
        let server = Server::start(&["--memory-budget=512MiB"]).await;
        let mut greedy = JoinSet::new();
        for n in 0..PROGRAMS {
            let (client, call) =
                (server.client(), Call::new(GREEDY).tenant(&format!("greedy-{}", n % tenants)));
            greedy.spawn(async move { assert_contains(fatal(&client.run(&call).await), "memory") });
        }
        let (client, quiet) = (server.client(), Call::evaluating("{sum = 1 + 2}").tenant("quiet"));
        let mut waits = Vec::new();
        while !greedy.is_empty() {
            let start = Instant::now();
            assert_eq!(client.value(&quiet).await, json!({"sum": 3}));
            waits.push(start.elapsed());
            tokio::time::sleep(Duration::from_millis(2)).await;
            std::iter::from_fn(|| greedy.try_join_next()).for_each(Result::unwrap);
        }
        let (peak, after) = (crate::memory(&server, "VmHWM"), crate::memory(&server, "VmRSS"));
        println!(
            "budget: {tenants} greedy tenants; peak {peak:.0} MiB, then {after:.0} MiB; \
             {} quiet calls, none failed, median {:.1?}, p99 {:.1?}",
            waits.len(),
            percentile(&mut waits, 50),
            percentile(&mut waits, 99),
        );
        assert!(peak < MAX_RESIDENT_MIB);
    }
}
