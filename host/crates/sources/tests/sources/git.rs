//! Fetches from `git http-backend`.

use std::os::unix::fs::symlink;

use fkw_fetch::{ErrorKind, Limits};
use fkw_program::Entry;
use fkw_sources::Settings;

use crate::origins::{ALICE, BOB, Reply, Repository, WebServer};
use crate::support::{allowing, ask, resolver, text};

#[tokio::test]
async fn every_revision_is_found_by_both_versions_of_the_protocol() {
    let repository = Repository::start();
    // Long and alike, so that the pack holds deltas.
    let version =
        |name: &str| format!("{name}{}", (0..200).map(|line| format!("\n# {line}")).collect::<String>());
    let first = repository.commit(&[("main.k", &version("first"))]);
    repository.commit(&[("main.k", &version("tagged")), ("copy.txt", &version("copy"))]);
    repository.git("tag light");
    repository.git("tag --annotate --message=note v1");
    repository.git("checkout --quiet -b feature/x");
    repository.commit(&[("main.k", &version("branch"))]);
    repository.git("checkout --quiet main");
    repository.commit(&[
        ("main.k", &version("head")),
        ("apps/one-1.0/main.k", &version("sub")),
        ("apps/two/main.k", ""),
    ]);
    let resolver = resolver(allowing(&[&repository.server.host]));

    for door in ["public", "old", "moved"] {
        let source = |suffix: &str| ask(format!("git::{}{suffix}", repository.url(door)));
        for (suffix, expected) in [
            ("", "head"),
            ("?ref=v1&depth=1", "tagged"),
            ("?ref=light", "tagged"),
            ("?ref=feature/x", "branch"),
            (&format!("?ref={first}"), "first"),
            (&format!("?ref={}", &first[..8]), "first"),
            ("//apps/one-1.0?ref=main", "sub"),
            ("//*/one-*", "sub"),
        ] {
            assert_eq!(source(suffix).code(&resolver).await, version(expected), "{door} {suffix}");
        }
        for missing in ["?ref=v2", "?ref=00000000", &format!("?ref={}", "1".repeat(40)), "//absent"] {
            assert_eq!(
                source(missing).fails(&resolver, " no ").await.kind(),
                ErrorKind::NotFound,
                "{door} {missing}"
            );
        }
        source("//apps/*").fails(&resolver, "matches 2 directories").await;
    }
    ask(format!("git::{}/public/absent.git", repository.server.url))
        .fails(&resolver, "has no such repository")
        .await;
}

#[tokio::test]
async fn a_private_repository_needs_its_own_login_even_at_a_known_commit() {
    let repository = Repository::start();
    let commit = repository.commit(&[("main.k", "private")]);
    let (host, resolver) = (&repository.server.host, resolver(allowing(&[&repository.server.host])));
    let source = format!("git::{}?ref={commit}", repository.url("private"));

    let program = ask(source.replace("://", "://alice:alice%2Dpassword@")).program(&resolver).await;
    assert!(!format!("{:?}", program.layout()).contains("alice"));
    assert_eq!(ask(&source).by(host, ALICE).code(&resolver).await, "private");
    ask(&source).fails(&resolver, "wants credentials").await;
    ask(&source).by(host, BOB).fails(&resolver, "refused the credentials").await;
    ask(source.replace("://", "://bob:bob-password@")).fails(&resolver, "refused the credentials").await;
}

#[tokio::test]
async fn a_login_does_not_follow_a_repository_to_another_host() {
    let repository = Repository::start();
    repository.commit(&[("main.k", "moved")]);
    let target = repository.server.url.clone();
    let old = WebServer::https(move |request| {
        Reply::status(301).with("location", &format!("{target}{}", request.target))
    });
    let resolver = resolver(allowing(&[&old.host, &repository.server.host]));
    assert_eq!(
        ask(format!("git::{}/public/repo.git", old.url)).by(&old.host, ALICE).code(&resolver).await,
        "moved"
    );
    assert!(old.seen()[0].is_from(ALICE));
    assert!(repository.server.seen().iter().all(|request| request.header("authorization").is_empty()));
}

#[tokio::test]
async fn links_are_followed_inside_the_repository_only() {
    let repository = Repository::start();
    let commit = repository.commit(&[("app/main.k", ""), ("schemas/bucket.k", "bucket")]);
    for (name, target) in
        [("model", "../schemas"), ("up", "../.."), ("absolute", "/schemas"), ("loop", "loop"), ("here", ".")]
    {
        symlink(target, repository.work_tree.join("app").join(name)).unwrap();
    }
    repository.git("add --all");
    repository.git(&format!("update-index --add --cacheinfo 160000,{commit},app/module"));
    repository.git("commit --quiet --message=links");

    let resolver = resolver(allowing(&[&repository.server.host]));
    let program = ask(format!("git::{}//app", repository.url("public"))).program(&resolver).await;
    let root = &program.layout().root;
    assert_eq!(text(&program, &format!("{root}/model/bucket.k")), "bucket");
    for name in ["up", "absolute", "loop", "here", "module"] {
        assert!(
            matches!(program.layout().files.find(&format!("{root}/{name}")), Entry::Unreadable(_)),
            "{name}"
        );
    }
}

#[tokio::test]
async fn limits_count_what_a_small_pack_unfolds_to() {
    let repository = Repository::start();
    let contents = "#".repeat(10_000);
    let names: Vec<_> = (0..50).map(|number| format!("{number}.k")).collect();
    repository.commit(&names.iter().map(|name| (name.as_str(), contents.as_str())).collect::<Vec<_>>());
    for (bytes, files, flag) in [
        (100_000, 100, "--max-source-size"),
        (5_000, 100, "--max-source-size"),
        (1 << 20, 10, "--max-source-files"),
    ] {
        let resolver =
            resolver(Settings { limits: Limits { bytes, files }, ..allowing(&[&repository.server.host]) });
        ask(format!("git::{}", repository.url("public"))).fails(&resolver, flag).await;
    }
}
