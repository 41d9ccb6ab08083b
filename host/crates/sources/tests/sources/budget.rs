//! Loading a source is its tenant's cost: in CPU time, in reserved memory, in sockets and in checks.

use std::collections::HashMap;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fkw_fetch::ErrorKind;
use fkw_scheduler::{Budget, Capacity, Owner, Scheduler, SchedulerOptions, Slots};
use fkw_sources::{Resolver, Settings};
use tokio::task::JoinSet;

use crate::origins::{Reply, Repository, WebServer, archive};
use crate::support::{
    Ask, Folder, Outcome, allowing, ask, budget, code, eventually, fetching, needing, noise, trusting,
};

const MIB: usize = 1 << 20;

/// A resolver on a real scheduler with one worker.
pub struct Tenants {
    pub resolver: Resolver,
    budget: Budget,
    scheduler: Scheduler,
    /// How many slices each tenant has been charged for.
    slices: Arc<Mutex<HashMap<String, usize>>>,
}

impl Tenants {
    pub fn new(settings: Settings, budget: Budget) -> Arc<Self> {
        let slices = Arc::<Mutex<HashMap<_, _>>>::default();
        let counts = slices.clone();
        let scheduler = Scheduler::start(SchedulerOptions {
            workers: NonZeroUsize::MIN,
            max_cpu_time: Duration::MAX,
            tick: Box::new(|| {}),
            on_cpu_time: Box::new(move |owner, _| {
                *counts.lock().unwrap().entry(owner.tenant.to_string()).or_default() += 1;
            }),
        });
        let resolver = Resolver::new(settings, budget.clone()).unwrap();
        Arc::new(Self { resolver, budget, scheduler: scheduler.unwrap(), slices })
    }

    pub async fn call(self: &Arc<Self>, tenant: &str, ask: Ask) -> Outcome {
        let (task, resolver) = (self.scheduler.task(Owner::new(tenant, "xr")), self.resolver.clone());
        self.scheduler.run(&task, None, async move { ask.result(&resolver).await }).await.unwrap()
    }

    /// The calls end when the set is dropped.
    fn start(self: &Arc<Self>, tenant: &'static str, asks: impl Iterator<Item = Ask>) -> JoinSet<bool> {
        let call = |ask| {
            let tenants = self.clone();
            async move { tenants.call(tenant, ask).await.is_ok() }
        };
        asks.map(call).collect()
    }
}

fn serving(bytes: Vec<u8>) -> WebServer {
    WebServer::http(move |_| Reply::ok(bytes.clone()))
}

/// Answers `/quick` at once, and never finishes any other answer, of which it sends `sent` bytes.
fn stalling(sent: usize) -> (WebServer, Settings) {
    let server = WebServer::http(move |request| match request.target.starts_with("/quick") {
        true => Reply::ok("quick"),
        false => Reply { cut_off: true, stalls: true, ..Reply::ok("#".repeat(2 * sent)) },
    });
    let settings =
        fetching(allowing(&[&server.host]), |fetch| fetch.stall_timeout = Duration::from_secs(3600));
    (server, settings)
}

/// Compresses a stream, so that the program cannot fit its window to the length.
fn piped(command: &str, input: &[u8]) -> Vec<u8> {
    let mut child = Command::new("sh")
        .args(["-c", command])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap().stdout
}

/// Asserts that `source` is refused with a budget of `too_little` MiB, and loads with `enough`.
async fn needs_memory(source: &Ask, settings: &Settings, too_little: usize, enough: usize) {
    let with = |mib| Tenants::new(settings.clone(), budget(mib * MIB));
    let error = with(too_little).call("a", source.clone()).await.expect_err(&source.source);
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("--memory-budget"), "{error}");
    let tenants = with(enough);
    tenants.call("a", source.clone()).await.unwrap();
    eventually(async || tenants.budget.usage().memory == 0).await;
}

#[tokio::test]
async fn a_decoders_window_is_reserved_first_and_only_as_large_as_it_needs() {
    let tar = archive("a.tar", &[("main.k", "code")]);
    for (suffix, command, too_little, enough) in [
        ("xz", "xz", 8, 24),
        ("xz", "xz --lzma2=preset=0,dict=64MiB", 64, 128),
        ("zst", "zstd", 16, 32),
        ("zst", "zstd --long=26", 128, 256),
    ] {
        let server = serving(piped(command, &tar));
        needs_memory(
            &ask(format!("{}/a.tar.{suffix}", server.url)),
            &allowing(&[&server.host]),
            too_little,
            enough,
        )
        .await;
    }
    let server = serving(piped("zstd --long=27", &tar));
    let resolver = Resolver::new(allowing(&[&server.host]), budget(512 * MIB)).unwrap();
    ask(format!("{}/a.tar.zst", server.url)).fails(&resolver, "a window of more than 80MiB").await;
}

#[tokio::test]
async fn downloads_trees_and_local_files_are_reserved() {
    let data = noise(1, 3 * MIB);
    let files = [("main.k", ""), ("data", &data)];
    for name in ["a.tar", "a.zip"] {
        let server = serving(archive(name, &files));
        needs_memory(&ask(format!("{}/{name}", server.url)), &allowing(&[&server.host]), 6, 12).await;
    }
    let folder = Folder::with(&files);
    needs_memory(&ask("."), &folder.settings(), 3, 6).await;
}

#[tokio::test]
async fn a_pack_needs_memory_for_a_deltas_base_but_not_for_a_large_file() {
    let repository = Repository::start();
    let (source, settings) =
        (ask(format!("git::{}", repository.url("public"))), allowing(&[&repository.server.host]));
    let large = "#".repeat(8 * MIB);
    repository.commit(&[("main.k", ""), ("large", &large)]);
    Tenants::new(settings.clone(), budget(4 * MIB)).call("a", source.clone()).await.unwrap();
    repository.commit(&[("alike", &format!("{large}!"))]);
    needs_memory(&source, &settings, 4, 16).await;
}

#[tokio::test]
async fn a_manifest_is_bounded_and_reserved_before_it_is_parsed() {
    let text = |length: usize| format!("#{}", "x".repeat(length - 1));
    needs_memory(&needing(text(64 << 10)), &trusting(), 40, 64).await;
    let folder = Folder::with(&[("main.k", ""), ("kcl.mod", &text(64 << 10))]);
    needs_memory(&ask("."), &folder.settings(), 40, 64).await;
    let resolver = Resolver::new(trusting(), budget(512 * MIB)).unwrap();
    needing(text((64 << 10) + 1)).fails(&resolver, "spec.dependencies: it is larger than 64KiB").await;
}

#[tokio::test]
async fn a_short_manifest_cannot_unfold_to_endless_paths() {
    let directory = "d".repeat(250);
    let manifest = format!("[profile]\nentries = [{}]", "\"*\",".repeat(15_000));
    let folder = Folder::with(&[(&format!("{directory}/main.k"), ""), ("kcl.mod", &manifest)]);
    let resolver = Resolver::new(folder.settings(), budget(512 * MIB)).unwrap();
    ask(".").fails(&resolver, "paths and options add up to more than 4MiB").await;
}

#[tokio::test]
async fn unpacking_is_charged_to_the_tenant_and_takes_turns() {
    let server = serving(archive("a.tgz", &[("a.k", &"#".repeat(32 * MIB))]));
    let tenants = Tenants::new(allowing(&[&server.host]), budget(512 * MIB));
    let (source, slices) = (ask(format!("{}/a.tgz", server.url)), tenants.slices.clone());
    tenants.call("noisy", source).await.unwrap();
    // Waiting for the download takes a handful. Unpacking it is far more work than one slice.
    let slices = slices.lock().unwrap();
    assert!(slices.len() == 1 && slices["noisy"] > 20, "{slices:?}");
}

#[tokio::test]
async fn a_large_stalled_download_gives_way_to_a_small_one() {
    let (server, settings) = stalling(20 * MIB);
    let slots = Slots { total: 1, per_tenant: 1 };
    let tenants = Tenants::new(
        settings,
        Budget::new(Capacity { memory: 64 * MIB, instances: slots, downloads: slots }),
    );
    let _noisy = tenants.start("noisy", [ask(format!("{}/large.k", server.url))].into_iter());
    eventually(async || tenants.budget.usage().memory > 20 * MIB).await;
    tenants.call("quiet", ask(format!("{}/quick.k", server.url))).await.unwrap();
    // It is started again, and does not fail.
    eventually(async || server.seen().iter().filter(|request| request.target == "/large.k").count() > 1)
        .await;
}

#[tokio::test]
async fn a_tenant_has_few_downloads_and_all_but_one_end_with_their_calls() {
    let (server, settings) = stalling(1);
    let tenants = Tenants::new(settings, budget(512 * MIB));
    let noisy = tenants.start("noisy", (0..40).map(|number| ask(format!("{}/{number}.k", server.url))));
    eventually(async || server.open_connections() == 4 && tenants.budget.usage().waiting == 36).await;
    tenants.call("quiet", ask(format!("{}/quick.k", server.url))).await.unwrap();
    drop(noisy);
    eventually(async || {
        let usage = tenants.budget.usage();
        (usage.downloads, usage.waiting, server.open_connections()) == (1, 0, 1)
    })
    .await;
}

#[tokio::test]
async fn a_download_that_nobody_waits_for_ends() {
    let (server, settings) = stalling(1);
    let (budget, source) = (budget(512 * MIB), ask(format!("{}/a.k", server.url)));
    let resolver = Resolver::new(settings, budget.clone()).unwrap();
    tokio::select! {
        _ = source.result(&resolver) => panic!("the server never finishes"),
        () = eventually(async || server.open_connections() == 1) => {}
    }
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(25)).await;
    assert_eq!(budget.usage().downloads, 1);
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(budget.usage().downloads, 0);
    tokio::time::resume();
    eventually(async || server.open_connections() == 0).await;
}

#[tokio::test]
async fn only_so_many_of_a_tenants_sources_are_checked_in_the_background_and_the_rest_on_use() {
    let version = Arc::new(AtomicUsize::new(0));
    let served = version.clone();
    let server = WebServer::http(move |_| Reply::ok(served.load(Ordering::SeqCst).to_string()));
    let settings = Settings { refresh_interval: Duration::from_secs(3), ..allowing(&[&server.host]) };
    let tenants = Tenants::new(settings, budget(512 * MIB));
    let source = |name: usize| ask(format!("{}/{name}.k", server.url));
    let count =
        |name: usize| server.seen().iter().filter(|request| request.target == format!("/{name}.k")).count();
    for name in 0..=64 {
        tenants.call("noisy", source(name)).await.unwrap();
    }
    tenants.call("quiet", source(65)).await.unwrap();
    eventually(async || count(63) > 1 && count(65) > 1).await;
    assert_eq!(count(64), 1);
    version.store(1, Ordering::SeqCst);
    assert_eq!(code(&tenants.call("noisy", source(64)).await.unwrap()), "1");
}

#[tokio::test]
async fn only_so_many_pauses_are_kept_for_a_tenant() {
    let server = WebServer::http(|_| Reply::status(429).with("retry-after", "300"));
    let resolver = Resolver::new(allowing(&[&server.host]), budget(512 * MIB)).unwrap();
    for name in (0..70).chain(0..70) {
        ask(format!("{}/{name}.k", server.url)).fails(&resolver, "429").await;
    }
    assert_eq!(server.seen().len(), 70 + 6);
}
