//! A server on a loopback port of its own, which is killed when the test ends.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value as Json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic::transport::Endpoint;

use super::{Client, binary, eventually};

pub struct Server {
    child: Child,
    lines: Arc<Mutex<Vec<String>>>,
    is_log_paused: Arc<AtomicBool>,
    pub address: String,
    pub metrics_address: String,
}

impl Server {
    /// Without TLS, and with these flags besides.
    pub async fn start(flags: &[&str]) -> Self {
        Self::spawn(Self::command().arg("--insecure").args(flags)).await
    }

    /// With a policy that every call breaks, in audit mode, so that the policy's metrics show too.
    pub async fn start_auditing(flags: &[&str]) -> Self {
        let policy = super::repository().join("tests/policy/audit-everything.yaml");
        Self::spawn(Self::command().arg("--insecure").args(flags).arg("--policy").arg(policy)).await
    }

    /// For a test that adds variables or its own TLS flags, and then calls `spawn`.
    pub fn command() -> Command {
        let mut command = binary();
        command.env("FUNCTION_KCL_ADDRESS", "127.0.0.1:0").env("FUNCTION_KCL_METRICS_ADDRESS", "127.0.0.1:0");
        command
    }

    pub async fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = Arc::new(Mutex::new(Vec::new()));
        let is_log_paused = Arc::new(AtomicBool::new(false));
        let (stderr, sink, is_paused) = (child.stderr.take().unwrap(), lines.clone(), is_log_paused.clone());
        std::thread::spawn(move || {
            for line in BufReader::new(stderr).lines() {
                sink.lock().unwrap().push(line.unwrap());
                while is_paused.load(Ordering::Relaxed) {
                    std::thread::sleep(Duration::from_millis(5));
                }
            }
        });

        let mut server =
            Self { child, lines, is_log_paused, address: String::new(), metrics_address: String::new() };
        let line = eventually("the server to start", async || {
            assert_eq!(server.child.try_wait().unwrap(), None, "the server ended");
            server.lines().into_iter().find(|line| line.contains("127.0.0.1:"))
        });
        // Found by their form, which is the same in the JSON log and in the text one.
        let line = line.await;
        let mut addresses = line.split(['"', '=', ' ']).filter(|word| word.starts_with("127.0.0.1:"));
        server.address = addresses.next().unwrap().to_owned();
        server.metrics_address = addresses.next().unwrap_or_default().to_owned();
        server
    }

    /// Each client has a connection of its own.
    pub fn client(&self) -> Client {
        Client::new(Endpoint::from_shared(format!("http://{}", self.address)).unwrap().connect_lazy())
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The log so far.
    pub fn lines(&self) -> Vec<String> {
        self.lines.lock().unwrap().clone()
    }

    /// While it is paused, nobody reads the server's standard error.
    pub fn pause_log(&self, is_paused: bool) {
        self.is_log_paused.store(is_paused, Ordering::Relaxed);
    }

    /// Waits for the first JSON line with this message.
    pub async fn logged(&self, message: &str) -> Json {
        let parse = |line: String| serde_json::from_str::<Json>(&line).unwrap();
        eventually(message, async || {
            self.lines().into_iter().map(parse).find(|line| line["message"] == message)
        })
        .await
    }

    /// The whole HTTP response from the metrics port.
    pub async fn metrics(&self) -> String {
        let mut stream = tokio::net::TcpStream::connect(&self.metrics_address).await.unwrap();
        stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
        let mut page = String::new();
        stream.read_to_string(&mut page).await.unwrap();
        page
    }

    /// Waits until a series, written with its labels, has this value.
    pub async fn await_metric(&self, series: &str, value: u64) {
        let line = format!("\n{series} {value}\n");
        eventually(&line, async || self.metrics().await.contains(&line).then_some(())).await;
    }

    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub async fn exit_status(&mut self) -> ExitStatus {
        eventually("the server to end", async || self.child.try_wait().unwrap()).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            self.lines().iter().for_each(|line| eprintln!("server: {line:.500}"));
        }
    }
}
