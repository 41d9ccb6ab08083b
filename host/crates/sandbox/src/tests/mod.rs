//! The whole sandbox around the stand-in guest, whose commands `host/crates/stand-in` lists.

mod boundary;
mod caching;
mod hostile;
mod imports;
mod limits;
mod messages;
mod sharing;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fkw_sources::{File, Layout, Node, Options, Program, Tree};
use tokio::task::JoinHandle;

use crate::guest::Precompiled;
use crate::{Call, Failure, Limits, Prepared, Report, Sandbox, Statistics};

/// Long enough that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(60);

fn limits() -> Limits {
    let workers = NonZeroUsize::new(2).unwrap();
    Limits {
        workers,
        memory_budget: Limits::DEFAULT_MEMORY_BUDGET,
        max_cpu_time: 10 * PATIENCE,
        ..Limits::default()
    }
}

fn start(limits: Limits) -> Sandbox {
    Prepared::new(Precompiled::STAND_IN, limits).unwrap().start().unwrap()
}

fn inline(code: &str) -> Arc<Program> {
    Arc::new(Program::new(Layout::inline(code), Options::default()))
}

/// The first file is the entry. All lie in `/w`, which is the working directory.
fn layout(files: &[(&str, &str)]) -> Layout {
    let mut layout = Layout { working_directory: "/w".to_owned(), ..Layout::default() };
    layout.files.mount("/w", tree(files));
    layout.entries.push(format!("/w/{}", files[0].0));
    layout.root = layout.root_of(&layout.entries[0]).to_owned();
    layout
}

fn tree(files: &[(&str, &str)]) -> Tree {
    let mut directories = BTreeMap::<&str, Vec<_>>::new();
    let mut nodes = Vec::new();
    for &(path, text) in files {
        match path.split_once('/') {
            Some((directory, rest)) => directories.entry(directory).or_default().push((rest, text)),
            None => nodes.push((path.to_owned(), Node::File(File::new(text.to_owned())))),
        }
    }
    nodes.extend(directories.iter().map(|(&name, files)| (name.to_owned(), Node::Directory(tree(files)))));
    Tree::new(nodes)
}

fn program(layout: Layout) -> Arc<Program> {
    Arc::new(Program::new(layout, Options::default()))
}

async fn call(sandbox: &Sandbox, tenant: &str, program: Arc<Program>, call: Call) -> Report {
    let mut ticket = sandbox.enter(tenant, 0).unwrap();
    tokio::time::timeout(PATIENCE, ticket.evaluate(program, call)).await.expect("the call hangs")
}

async fn run(sandbox: &Sandbox, program: Arc<Program>) -> Result<String, Failure> {
    output(call(sandbox, "tenant", program, Call::default()).await)
}

fn output(report: Report) -> Result<String, Failure> {
    report.result.map(|bytes| String::from_utf8(bytes.to_vec()).unwrap())
}

fn spawn(sandbox: &Sandbox, tenant: &str, program: Arc<Program>) -> JoinHandle<Report> {
    let mut ticket = sandbox.enter(tenant, 0).unwrap();
    tokio::spawn(async move { ticket.evaluate(program, Call::default()).await })
}

async fn until(sandbox: &Sandbox, condition: impl Fn(Statistics) -> bool) {
    let start = Instant::now();
    while !condition(sandbox.statistics()) {
        assert!(start.elapsed() < PATIENCE, "stuck at {:?}", sandbox.statistics());
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Everything that earlier calls held has come back, and the next one is served as usual.
async fn assert_unharmed(sandbox: &Sandbox) {
    until(sandbox, |now| {
        now.running_calls + now.waiting_calls + now.instance_memory + now.request_memory == 0
    })
    .await;
    assert_eq!(run(sandbox, inline("count")).await.unwrap(), "1;");
}
