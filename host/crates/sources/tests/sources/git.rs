//! Fetches from `git http-backend`.

use std::os::unix::fs::symlink;

use fkw_fetch::{ErrorKind, Limits};
use fkw_program::Entry;
use fkw_sources::Settings;

use crate::origins::{ALICE, BOB, Reply, Repository, WebServer};
use crate::support::{allowing, ask, fetching, login, noise, resolver, text};

#[tokio::test]
async fn every_revision_is_found_by_both_versions_of_the_protocol() {
    finds_every_revision(Repository::start()).await;
}

#[tokio::test]
async fn every_revision_is_found_in_a_sha_256_repository_that_filters() {
    let repository = Repository::with_hash("sha256");
    repository.git("config uploadpack.allowFilter true");
    finds_every_revision(repository).await;
}

async fn finds_every_revision(repository: Repository) {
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
    repository.git("update-ref refs/pull/1/head feature/x");
    repository.git(&format!("branch light {first}"));
    repository.git(&format!("branch {} feature/x", "1".repeat(first.len())));
    let merge = repository.git("commit-tree -p main -p feature/x -m merge main^{tree}");
    repository.git(&format!("tag merged {merge}"));
    let described = repository.git("describe feature/x");
    let resolver = resolver(allowing(&[&repository.server.host]));

    for door in ["public", "old", "moved"] {
        let source = |suffix: &str| ask(format!("git::{}{suffix}", repository.url(door)));
        for (suffix, expected) in [
            ("", "head"),
            ("?ref=v1&depth=1", "tagged"),
            ("?ref=light", "tagged"),
            ("?ref=feature/x", "branch"),
            ("?ref=tags/v1", "tagged"),
            ("?ref=heads/light", "first"),
            ("?ref=origin/feature/x", "branch"),
            ("?ref=refs/remotes/origin/light", "first"),
            ("?ref=origin", "head"),
            ("?ref=pull/1/head", "branch"),
            ("?ref=v1^{}", "tagged"),
            ("?ref=v1^", "first"),
            ("?ref=HEAD~2", "first"),
            ("?ref=merged^2~", "tagged"),
            (&format!("?ref={}^2", &merge[..9]), "branch"),
            (&format!("?ref={described}"), "branch"),
            (&format!("?ref={first}"), "first"),
            (&format!("?ref={}", &first[..8]), "first"),
            ("//apps/one-1.0?ref=main", "sub"),
            ("//*/one-*", "sub"),
        ] {
            assert_eq!(source(suffix).code(&resolver).await, version(expected), "{door} {suffix}");
        }
        for missing in [
            "?ref=v2",
            "?ref=00000000",
            "?ref=main~9",
            &format!("?ref={}", "1".repeat(first.len())),
            "//absent",
        ] {
            assert_eq!(
                source(missing).fails(&resolver, " no ").await.kind(),
                ErrorKind::NotFound,
                "{door} {missing}"
            );
        }
        source("?ref=main@{1}").fails(&resolver, "only ~N, ^N or ^{}").await;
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
async fn a_login_is_sent_only_after_a_challenge_and_a_bare_name_hides_none() {
    let repository = Repository::start();
    repository.commit(&[("main.k", "code")]);
    let (host, settings) = (&repository.server.host, allowing(&[&repository.server.host]));
    let source = |name: &str, door| {
        ask(format!("git::{}", repository.url(door).replace("://", &format!("://{name}"))))
    };
    let plain = resolver(settings.clone());
    assert_eq!(source("", "public").by(host, BOB).code(&plain).await, "code");
    assert!(repository.server.seen().iter().all(|request| request.header("authorization").is_empty()));

    assert_eq!(source("organisation@", "private").by(host, ALICE).code(&plain).await, "code");
    assert_eq!(source("alice@", "private").by(host, ("", ALICE.1)).code(&plain).await, "code");
    let operated = resolver(fetching(settings, |fetch| fetch.credentials = login(host, ALICE)));
    assert_eq!(source("organisation@", "private").code(&operated).await, "code");
    source("token@", "private").fails(&plain, "refused the credentials").await;
    assert!(repository.server.seen().last().unwrap().is_from(("token", "")));
}

#[tokio::test]
async fn a_short_commit_is_found_in_a_history_larger_than_a_source_may_be() {
    let repository = Repository::start();
    let commits: Vec<_> = (0..30)
        .map(|n| repository.commit(&[("main.k", &n.to_string()), ("data", &noise(n, 40_000))]))
        .collect();
    let limits = Limits { bytes: 50_000, files: 10 };
    for (door, has_filter) in [("public", false), ("old", false), ("public", true)] {
        repository.git(&format!("config uploadpack.allowFilter {has_filter}"));
        let resolver = resolver(Settings { limits, ..allowing(&[&repository.server.host]) });
        let before = repository.server.bytes_sent();
        assert_eq!(
            ask(format!("git::{}?ref={}", repository.url(door), &commits[3][..7])).code(&resolver).await,
            "3"
        );
        assert_eq!(repository.server.bytes_sent() - before < 100_000, has_filter);
    }
}

#[tokio::test]
async fn a_login_does_not_follow_a_repository_to_another_host() {
    let repository = Repository::start();
    repository.commit(&[("main.k", "moved")]);
    let target = repository.server.url.clone();
    let old = WebServer::https(move |request| match request.is_from(ALICE) {
        true => Reply::status(301).with("location", &format!("{target}{}", request.target)),
        false => Reply::status(401).with("www-authenticate", "Basic"),
    });
    let resolver = resolver(allowing(&[&old.host, &repository.server.host]));
    assert_eq!(
        ask(format!("git::{}/public/repo.git", old.url)).by(&old.host, ALICE).code(&resolver).await,
        "moved"
    );
    assert!(old.seen()[1].is_from(ALICE));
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
