//! What the cache of sources keeps, shares and evicts.

use std::sync::Arc;

use fkw_fetch::{ErrorKind, Limits};
use fkw_sources::Settings;

use crate::budget::Tenants;
use crate::origins::{Reply, Repository, WebServer, archive};
use crate::support::{Ask, allowing, ask, budget, eventually, needing, noise, resolver};

const KIB: usize = 1 << 10;
const CACHE_BYTES: usize = 1024 * KIB;

/// Serves `/SIZE/SEED.k`: that many KiB which do not compress.
struct Origin {
    server: WebServer,
    tenants: Arc<Tenants>,
}

impl Origin {
    fn start() -> Self {
        let server = WebServer::http(|request| {
            let numbers: Vec<usize> = request.target.split(['/', '.']).flat_map(str::parse).collect();
            Reply::ok(noise(numbers[1], numbers[0] * KIB))
        });
        let settings = Settings { cache_bytes: CACHE_BYTES, ..allowing(&[&server.host]) };
        Self { server, tenants: Tenants::new(settings, budget(512 << 20)) }
    }

    fn file(&self, kib: usize, seed: usize) -> Ask {
        ask(format!("{}/{kib}/{seed}.k", self.server.url))
    }

    fn downloads(&self, kib: usize, seed: usize) -> usize {
        self.server.seen().iter().filter(|request| request.target == format!("/{kib}/{seed}.k")).count()
    }
}

#[tokio::test]
async fn versions_of_a_package_share_their_files_however_they_are_packed() {
    let (data, text) = (noise(0, 600 * KIB), "schema Bucket:\n".repeat(100_000));
    let server = WebServer::http(move |request| {
        let name = &request.target[1..];
        Reply::ok(archive(name, &[("main.k", name), ("data", &data), ("text", &text)]))
    });
    let resolver = resolver(Settings { cache_bytes: CACHE_BYTES, ..allowing(&[&server.host]) });
    for name in ["1.tar", "2.tgz", "3.zip", "4.tzst"].repeat(3) {
        assert_eq!(ask(format!("{}/{name}", server.url)).code(&resolver).await, name);
    }
    assert_eq!(server.seen().len(), 4);
}

#[tokio::test]
async fn eviction_takes_from_the_tenant_that_holds_the_most_and_frees_the_memory() {
    let origin = Origin::start();
    let tenants = &origin.tenants;
    tenants.call("quiet", origin.file(200, 0)).await.unwrap();
    // Another's use of the same tree does not give it away.
    tenants.call("noisy", origin.file(200, 0)).await.unwrap();
    let first = Arc::downgrade(&tenants.call("noisy", origin.file(100, 1)).await.unwrap());
    assert!(first.upgrade().is_some());
    for seed in 2..30 {
        tenants.call("noisy", origin.file(100, seed)).await.unwrap();
        assert!(tenants.resolver.cached_bytes() <= CACHE_BYTES);
    }
    assert!(first.upgrade().is_none());
    tenants.call("quiet", origin.file(200, 0)).await.unwrap();
    assert_eq!(origin.downloads(200, 0), 1);
}

#[tokio::test]
async fn the_tree_that_needs_the_room_counts_as_its_tenants() {
    let origin = Origin::start();
    for (tenant, kib) in [("quiet", 300), ("noisy", 200), ("noisy", 400), ("quiet", 300)] {
        origin.tenants.call(tenant, origin.file(kib, kib)).await.unwrap();
    }
    assert_eq!(origin.downloads(300, 300), 1);
}

#[tokio::test]
async fn a_source_is_either_refused_or_kept() {
    let origin = Origin::start();
    for seed in 0..8 {
        origin.tenants.call(&format!("tenant-{seed}"), origin.file(100, seed)).await.unwrap();
    }
    for _ in 0..3 {
        origin.tenants.call("large", origin.file(760, 100)).await.unwrap();
    }
    assert_eq!(origin.downloads(760, 100), 1);
    let error = origin
        .file(770, 101)
        .fails(&origin.tenants.resolver, "768KiB of memory, a part of --memory-budget")
        .await;
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[tokio::test]
async fn a_programs_trees_do_not_evict_each_other_and_are_bounded_together() {
    let repository = Repository::start();
    for number in 0..5 {
        repository.commit(&[("main.k", &noise(number, 180 * KIB))]);
        repository.git(&format!("tag v{number}"));
    }
    let settings = Settings { cache_bytes: CACHE_BYTES, ..allowing(&[&repository.server.host]) };
    let (tenants, url) = (Tenants::new(settings, budget(512 << 20)), repository.url("public"));
    let line = |number| format!("d{number} = {{ git = \"{url}\", tag = \"v{number}\" }}\n");
    let using = |numbers: std::ops::Range<usize>| needing(numbers.map(line).collect::<String>());

    tenants.call("other", using(4..5)).await.unwrap();
    tenants.call("large", using(0..4)).await.unwrap();
    let requests = repository.server.seen().len();
    tenants.call("large", using(0..4)).await.unwrap();
    assert_eq!(repository.server.seen().len(), requests);
    using(0..5).fails(&tenants.resolver, "the program's files need more than 768KiB").await;
}

#[tokio::test]
async fn an_evicted_tree_counts_while_a_call_holds_it_but_holds_up_no_small_one() {
    let origin = Origin::start();
    let held = origin.tenants.call("noisy", origin.file(600, 0)).await.unwrap();
    let (tenants, second) = (origin.tenants.clone(), origin.file(600, 1));
    let waiting = tokio::spawn(async move { tenants.call("noisy", second).await.map(drop) });
    // The cached program is dropped when its tree is evicted.
    eventually(async || Arc::strong_count(&held) == 1).await;

    origin.tenants.call("other", origin.file(250, 2)).await.unwrap();
    origin.tenants.call("quiet", origin.file(40, 3)).await.unwrap();
    assert!(!waiting.is_finished());
    assert!((890 * KIB..=CACHE_BYTES).contains(&origin.tenants.resolver.cached_bytes()));
    drop(held);
    waiting.await.unwrap().unwrap();
}

#[tokio::test]
async fn the_default_size_limit_follows_the_budget_and_can_be_reached() {
    let limit = |budget: usize| Settings::for_budget(budget << 20).limits.bytes >> 20;
    assert_eq!([limit(768), limit(4096)], [128, 256]);

    let memory = 48 << 20;
    let Settings { limits: limits @ Limits { bytes, .. }, cache_bytes, .. } = Settings::for_budget(memory);
    let data = noise(0, bytes);
    let tar = archive("a.tar", &[("main.k", ""), ("data", &data)]);
    let (server, repository) = (WebServer::http(move |_| Reply::ok(tar.clone())), Repository::start());
    repository.commit(&[("main.k", ""), ("data", &data)]);
    let settings = Settings { limits, cache_bytes, ..allowing(&[&server.host, &repository.server.host]) };
    // Leases get a part of the whole budget.
    let tenants = Tenants::new(settings, budget(memory / 16 * 7));
    for source in [format!("{}/a.tar", server.url), format!("git::{}", repository.url("public"))] {
        for _ in 0..2 {
            tenants.call("a", ask(&source)).await.unwrap();
        }
    }
    assert_eq!(server.seen().len(), 1);
}
