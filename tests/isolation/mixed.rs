//! 200 tenants loop, allocate, unpack and send large requests for five minutes, beside a quiet one.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::time::{Duration, Instant};

use prost::Message;
use serde_json::json;

use crate::budget::GREEDY;
use crate::percentile;
use crate::support::{Call, Client, ENDLESS, Server, directory};

const TENANTS: usize = 200;
const DURATION: Duration = Duration::from_secs(300);
/// About how soon Crossplane tries a failed XR again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const MAX_P99: Duration = Duration::from_millis(50);
const MAX_RESIDENT_MIB: f64 = 1024.0;

pub async fn run() {
    let origin = serve(archive());
    let server =
        Server::start(&["--memory-budget=768MiB", "--allow-source", &format!("http://{origin}/")]).await;
    // The noise has a thread and a connection of its own, so that the quiet calls time only the server.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let noisy = runtime.handle().clone();
    let client = {
        let _entered = noisy.enter();
        server.client()
    };
    (0..TENANTS).for_each(|number| _ = noisy.spawn(make_noise(client.clone(), number, origin)));

    let (client, quiet) = (server.client(), Call::evaluating("{sum = 1 + 2}").tenant("quiet"));
    let (began, mut waits) = (Instant::now(), Vec::new());
    while began.elapsed() < DURATION {
        let start = Instant::now();
        assert_eq!(client.value(&quiet).await, json!({"sum": 3}));
        waits.push(start.elapsed());
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let (peak, p99, metrics) =
        (crate::memory(&server, "VmHWM"), percentile(&mut waits, 99), server.metrics().await);
    runtime.shutdown_background();
    let ended = |result: &str| -> f64 {
        let lines = metrics.lines().filter(|line| line.contains("tenant=\"noisy") && line.contains(result));
        lines.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    };
    println!(
        "mixed: peak {peak:.0} MiB; {} quiet calls, none failed, median {:.1?}, p99 {p99:.1?}, slowest {:.1?}; \
         of the noisy calls, {} succeeded, {} were fatal and {} were shed",
        waits.len(),
        percentile(&mut waits, 50),
        percentile(&mut waits, 100),
        ended("result=\"ok\""),
        ended("result=\"fatal\""),
        ended("result=\"queue_full\""),
    );
    assert!(p99 < MAX_P99 && peak < MAX_RESIDENT_MIB);
}

async fn make_noise(client: Client, number: usize, origin: SocketAddr) {
    let tenant = format!("noisy-{number}");
    let encode = |call: Call| call.tenant(&tenant).message().encode_to_vec();
    let message = encode(match number % 4 {
        0 => Call::new(ENDLESS),
        1 => Call::new(GREEDY),
        2 => Call::evaluating("1").spec("params", json!({"padding": "x".repeat((1 + number % 15) << 20)})),
        _ => Call::new(""),
    });
    for round in 0.. {
        // Each URL is new, so that each call unpacks.
        let unpacking = || encode(Call::new(&format!("http://{origin}/{number}-{round}.tar.xz")));
        _ = client.send(if number % 4 == 3 { unpacking() } else { message.clone() }).await;
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

/// A few kilobytes that unpack to 80 MiB, and need a window of 64 MiB to do so.
fn archive() -> Vec<u8> {
    let files = directory(&[("main.k", "items = []"), ("data.bin", &"\0".repeat(80 << 20))]);
    let mut tar = Command::new("tar");
    tar.current_dir(&files).args(["-c", "-I", "xz --lzma2=preset=0,dict=64MiB", "main.k", "data.bin"]);
    let output = tar.output().expect("this needs tar and xz");
    assert!(output.status.success());
    output.stdout
}

/// Answers every request with `body`.
fn serve(body: Vec<u8>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    let reply = [head.as_bytes(), &body].concat();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(&reply));
        }
    });
    address
}
