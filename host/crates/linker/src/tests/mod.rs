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

use fkw_program::{File, Layout, Node, Options, Program, Tree};
use fkw_sandbox::{EvalOptions, Failure, Limits, Precompiled};
use fkw_scheduler::{BudgetUsage, Owner, Scheduler};
use tokio::task::JoinHandle;

use crate::{Report, Statistics};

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

#[derive(Clone)]
struct Sandbox(Arc<crate::Evaluator>, Arc<Scheduler>);

impl Sandbox {
    fn statistics(&self) -> Statistics {
        self.0.statistics()
    }

    fn usage(&self) -> BudgetUsage {
        self.0.sandbox.budget.usage()
    }
}

fn start(limits: Limits) -> Sandbox {
    let sandbox = fkw_sandbox::Sandbox::load(Precompiled::STAND_IN, limits).unwrap();
    let scheduler = Arc::new(sandbox.start_scheduler(|_, _| ()).unwrap());
    Sandbox(crate::Evaluator::new(sandbox), scheduler)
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

async fn call(sandbox: &Sandbox, tenant: &str, program: Arc<Program>, call: EvalOptions) -> Report {
    let running = sandbox.0.run(&sandbox.1, Owner::new(tenant, "xr"), program, call);
    tokio::time::timeout(PATIENCE, running).await.expect("the call hangs")
}

async fn run(sandbox: &Sandbox, program: Arc<Program>) -> Result<String, Failure> {
    output(call(sandbox, "tenant", program, EvalOptions::default()).await)
}

fn output(report: Report) -> Result<String, Failure> {
    report.result.map(|bytes| String::from_utf8(bytes.to_vec()).unwrap())
}

fn spawn(sandbox: &Sandbox, tenant: &str, program: Arc<Program>) -> JoinHandle<Report> {
    let (Sandbox(sandbox, scheduler), owner) = (sandbox.clone(), Owner::new(tenant, "busy"));
    tokio::spawn(async move { sandbox.run(&scheduler, owner, program, EvalOptions::default()).await })
}

async fn until(sandbox: &Sandbox, condition: impl Fn(BudgetUsage) -> bool) {
    let start = Instant::now();
    while !condition(sandbox.usage()) {
        assert!(start.elapsed() < PATIENCE, "stuck at {:?}", sandbox.usage());
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Everything that earlier calls held has come back, and the next one is served as usual.
async fn assert_unharmed(sandbox: &Sandbox) {
    until(sandbox, |now| now.instances + now.waiting + now.memory + sandbox.1.tasks() == 0).await;
    assert_eq!(run(sandbox, inline("count")).await.unwrap(), "1;");
}
