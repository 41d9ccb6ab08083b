//! Fetching once, and noticing what changes afterwards.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fkw_fetch::ErrorKind;
use fkw_program::Config;
use fkw_sources::Settings;
use tokio::task::JoinSet;

use crate::origins::{ALICE, Access, BOB, Registry, Reply, Repository, WebServer};
use crate::support::{Ask, Folder, allowing, ask, code, eventually, resolver, text};

fn eager(hosts: &[&str]) -> Settings {
    Settings { refresh_interval: Duration::from_millis(50), ..allowing(hosts) }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_first_requests_cause_one_download_and_a_thousand_more_cause_nothing() {
    let registry = Registry::start(Access::Public);
    registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "code")]).await;
    let (resolver, source) =
        (resolver(allowing(&[&registry.host])), ask(format!("oci://{}/app:1", registry.host)));
    let mut requests = JoinSet::new();
    for _ in 0..100 {
        let (resolver, source) = (resolver.clone(), source.clone());
        requests.spawn(async move { source.code(&resolver).await });
    }
    assert_eq!(requests.join_all().await, ["code"; 100]);

    let first = source.program(&resolver).await;
    for _ in 0..1000 {
        assert!(Arc::ptr_eq(&source.program(&resolver).await, &first));
    }
    eventually(async || registry.pulls("/blobs/") > 0).await;
    assert_eq!((registry.pulls("/manifests/"), registry.pulls("/blobs/"), registry.pulls("")), (1, 1, 2));
}

#[tokio::test]
async fn a_download_survives_the_request_that_started_it() {
    let release = Arc::new(AtomicBool::new(false));
    let released = release.clone();
    let server = WebServer::https(move |_| {
        while !released.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(5));
        }
        Reply::ok("code")
    });
    let (resolver, source) = (resolver(allowing(&[&server.host])), ask(format!("{}/a.k", server.url)));
    tokio::select! {
        _ = source.result(&resolver) => panic!("the server has not answered yet"),
        () = eventually(async || !server.seen().is_empty()) => release.store(true, Ordering::SeqCst),
    }
    assert_eq!((source.code(&resolver).await.as_str(), server.seen().len()), ("code", 1));
}

#[tokio::test]
async fn a_moved_tag_is_noticed_and_an_unmoved_one_is_not_downloaded_again() {
    let registry = Registry::start(Access::Public);
    registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "old")]).await;
    let (resolver, source) =
        (resolver(eager(&[&registry.host])), ask(format!("oci://{}/app:1", registry.host)));
    assert_eq!(source.code(&resolver).await, "old");
    eventually(async || registry.pulls("method=HEAD") >= 3).await;
    assert_eq!(registry.pulls("method=GET"), 2);

    registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "new")]).await;
    eventually(async || source.code(&resolver).await == "new").await;
}

#[tokio::test]
async fn a_moved_branch_and_a_changed_file_are_noticed() {
    let repository = Repository::start();
    repository.commit(&[("main.k", "old")]);
    let file = repository.work_tree.join("main.k");
    let server = WebServer::https(move |request| match fs::read_to_string(&file).unwrap() {
        text if text == request.header("if-none-match") => Reply::status(304),
        text => Reply::ok(text.clone()).with("etag", &text),
    });
    let resolver = resolver(eager(&[&repository.server.host, &server.host]));
    let sources = [ask(format!("git::{}", repository.url("public"))), ask(format!("{}/main.k", server.url))];
    for source in &sources {
        assert_eq!(source.code(&resolver).await, "old");
    }
    eventually(async || server.seen().iter().any(|request| request.header("if-none-match") == "old")).await;
    repository.commit(&[("main.k", "new")]);
    for source in &sources {
        eventually(async || source.code(&resolver).await == "new").await;
    }
}

#[tokio::test]
async fn a_revoked_password_ends_access_even_to_a_digest() {
    let registry = Registry::start(Access::Password);
    let digest = registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "code")]).await;
    let (resolver, source) =
        (resolver(eager(&[&registry.host])), ask(format!("oci://{}/app@{digest}", registry.host)));
    let [alice, bob] = [ALICE, BOB].map(|user| source.clone().by(&registry.host, user));
    assert_eq!([alice.code(&resolver).await, bob.code(&resolver).await], ["code"; 2]);
    registry.revoke_alice();
    eventually(async || alice.result(&resolver).await.is_err_and(|error| error.kind() == ErrorKind::Refused))
        .await;
    assert_eq!(bob.code(&resolver).await, "code");
}

#[tokio::test]
async fn the_last_answer_holds_while_the_registry_is_down_until_the_grace_period_ends() {
    let mut registry = Registry::start(Access::Public);
    let digest = registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "code")]).await;
    let [tagged, pinned] =
        [":1", &format!("@{digest}")].map(|target| ask(format!("oci://{}/app{target}", registry.host)));
    let patient = resolver(eager(&[&registry.host]));
    let strict = resolver(Settings { grace_period: Duration::from_secs(2), ..eager(&[&registry.host]) });
    for (source, resolver) in [(&tagged, &patient), (&tagged, &strict), (&pinned, &strict)] {
        source.program(resolver).await;
    }
    registry.stop();
    eventually(async || {
        assert_eq!(tagged.code(&patient).await, "code");
        tagged.result(&strict).await.is_err_and(|error| error.kind() == ErrorKind::Unavailable)
    })
    .await;
    assert_eq!(pinned.code(&strict).await, "code");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_config_map_swap_takes_effect_as_a_whole() {
    let folder = Folder::with(&[]);
    let swap_to = |version: usize| {
        let text = version.to_string();
        folder.write(&[(&format!("..{version}/a.k"), &text), (&format!("..{version}/b.k"), &text)]);
        folder.link("..data_tmp", &format!("..{version}"));
        fs::rename(folder.at("..data_tmp"), folder.at("..data")).unwrap();
    };
    swap_to(0);
    folder.link("a.k", "..data/a.k");
    folder.link("b.k", "..data/b.k");
    let warm = resolver(folder.settings());
    assert_eq!(ask(".").code(&warm).await, "0 0");

    for version in 1..=100 {
        let cold = resolver(folder.settings());
        let reading = tokio::spawn(async move { code(&*ask(".").program(&cold).await) });
        std::thread::sleep(Duration::from_micros(10 * version as u64));
        swap_to(version);
        let seen = reading.await.unwrap();
        assert!([version - 1, version].iter().any(|whole| seen == format!("{whole} {whole}")), "{seen}");
    }
    eventually(async || ask(".").code(&warm).await == "100 100").await;
}

#[tokio::test]
async fn an_edited_added_or_removed_local_file_is_noticed() {
    let folder = Folder::with(&[("app/a.k", "old")]);
    let (resolver, source) = (resolver(folder.settings()), ask("./app"));
    assert_eq!(source.code(&resolver).await, "old");
    folder.write(&[("app/a.k", "new"), ("app/b.k", "added")]);
    eventually(async || source.code(&resolver).await == "new added").await;
    fs::remove_dir_all(folder.at("app")).unwrap();
    eventually(async || {
        source.result(&resolver).await.is_err_and(|error| error.kind() == ErrorKind::NotFound)
    })
    .await;
}

#[tokio::test]
async fn a_program_keeps_its_local_files_whatever_happens_to_them() {
    let folder = Folder::with(&[("a.k", "old"), ("lib/b.k", "old"), ("lib/c.k", "old")]);
    let program = ask(".").program(&resolver(folder.settings())).await;
    folder.write(&[("a.k", "new"), ("lib/b.k", "longer")]);
    fs::remove_file(folder.at("lib/c.k")).unwrap();
    assert_eq!(["a.k", "lib/b.k", "lib/c.k"].map(|name| text(&program, &folder.at(name))), ["old"; 3]);
}

#[tokio::test]
async fn a_program_is_let_go_when_its_source_changes_and_not_when_another_arrives() {
    let folder = Folder::with(&[("a/main.k", "old"), ("b/main.k", "other")]);
    let resolver = resolver(folder.settings());
    let with_argument =
        Ask { config: Config { arguments: vec!["k=v".into()], ..Config::default() }, ..ask("./a") };
    assert_eq!(with_argument.code(&resolver).await, "old");
    let old = Arc::downgrade(&with_argument.program(&resolver).await);
    assert_eq!(ask("./b").code(&resolver).await, "other");
    assert!(old.upgrade().is_some());

    folder.write(&[("a/main.k", "newer")]);
    eventually(async || ask("./a").code(&resolver).await == "newer").await;
    assert!(old.upgrade().is_none());
}
