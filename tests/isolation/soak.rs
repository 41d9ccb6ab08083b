//! A million mixed requests: every answer is checked, and resident memory must level off.

use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;
use tokio::task::JoinSet;

use crate::support::{Call, Client, ENDLESS, Server, assert_contains, fatal};

const STAGES: u64 = 10;
const REQUESTS_PER_STAGE: u64 = 100_000;
const CONNECTIONS: u64 = 8;
const MAX_GROWTH: f64 = 0.05;
const FLAGS: [&str; 4] =
    ["--insecure", "--max-cpu-time=500ms", "--max-memory=16MiB", "--max-response-size=16KiB"];

pub async fn run(under_strace: bool) {
    let trace = tempfile::NamedTempFile::new().unwrap();
    let mut command = Server::command();
    if under_strace {
        command = traced(&command, &trace);
    }
    let server = Server::spawn(command.args(FLAGS)).await;
    let start = Instant::now();
    let mut resident = Vec::new();
    for stage in 0..STAGES {
        let mut connections = JoinSet::new();
        let share = REQUESTS_PER_STAGE / CONNECTIONS;
        for first in (0..CONNECTIONS).map(|connection| stage * REQUESTS_PER_STAGE + connection * share) {
            connections.spawn(send_all(server.client(), first..first + share));
        }
        connections.join_all().await;
        let (sent, now) = ((stage + 1) * REQUESTS_PER_STAGE, crate::memory(&server, "VmRSS"));
        println!("soak: {sent} requests, {now:.1} MiB resident, {:.0?}", start.elapsed());
        resident.push(now);
    }
    let growth = resident[resident.len() - 1] / resident[0] - 1.0;
    println!("soak: no wrong answer; memory grew {:.1}% after the first stage", growth * 100.0);
    if under_strace {
        check_trace(&std::fs::read_to_string(&trace).unwrap());
    }
    assert!(growth < MAX_GROWTH);
}

async fn send_all(client: Client, numbers: Range<u64>) {
    let mut random = Rng::with_seed(numbers.start);
    for n in numbers {
        let tenant = format!("tenant-{}", random.u8(..40));
        let refused = async |source: &str, words: &str| {
            assert_contains(fatal(&client.run(&Call::new(source).tenant(&tenant)).await), words);
        };
        match random.u32(..10_000) {
            0 => refused(ENDLESS, "--max-cpu-time").await,
            1..5 => refused("x = ['ab' * 50000 + str(n) for n in range(1000)]", "--max-memory").await,
            5..10 => refused("_f = lambda n {\n    [_f(n)]\n}\nx = _f(0)", "LimitError").await,
            10..50 => refused("x = 'ab' * 50000000", "--max-memory").await,
            50..100 => refused("items = [{kind = 'Out', data = 'ab' * 50000}]", "--max-response-size").await,
            100..130 => {
                let (call, patience) =
                    (Call::new(ENDLESS).tenant(&tenant), Duration::from_millis(random.u64(..3)));
                // On a busy machine, the time limit can come first.
                if let Ok(response) = tokio::time::timeout(patience, client.run(&call)).await {
                    assert_contains(fatal(&response), "--max-cpu-time");
                }
            }
            130..300 => refused(&format!("x{n} = = 1"), "prog.k:1:").await,
            300..600 => refused("assert False, option('params').oxr.metadata.namespace", &tenant).await,
            600..1600 => expect_own_answer(&client, n, n, &tenant).await,
            _ => expect_own_answer(&client, random.u64(..50), n, &tenant).await,
        }
    }
}

async fn expect_own_answer(client: &Client, program: u64, request: u64, tenant: &str) {
    let mut call = Call::new(&format!(
        "schema Answer:\n    program: int = {program}\n    request: int\n\n\
         _answer = Answer {{request = option('params').oxr.spec.request}}\n\
         items = [{{kind = 'Out', metadata.name = 'out', data = _answer}}]"
    ));
    call.xr["spec"] = json!({"request": request});
    assert_eq!(client.value(&call.tenant(tenant)).await, json!({"program": program, "request": request}));
}

/// With `-D` the server stays this process's child, so its memory is still the one that is read.
fn traced(server: &Command, output: &tempfile::NamedTempFile) -> Command {
    let mut strace = Command::new("strace");
    strace.args(["-D", "-f", "--seccomp-bpf", "-e", "trace=/^(open|creat)", "-e", "signal=none", "-o"]);
    strace.arg(output.path()).arg(server.get_program());
    strace.envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))));
    strace
}

fn check_trace(trace: &str) {
    let opens = || trace.lines().filter(|line| line.contains("open") || line.contains("creat"));
    let for_writing = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_TMPFILE", "creat("];
    let writes: Vec<_> = opens().filter(|line| for_writing.iter().any(|flag| line.contains(flag))).collect();
    println!("soak: strace saw {} files opened, {} for writing", opens().count(), writes.len());
    assert!(opens().count() > 0 && writes.is_empty(), "{writes:#?}");
}
