//! Fetches only part of a repository, and follows its submodules.

use std::os::unix::fs::symlink;
use std::process::Command;

use fkw_fetch::{ErrorKind, Limits, PublicKey};
use fkw_program::Entry;
use fkw_sources::{Resolver, Rules, Scope, Settings};

use crate::origins::{ALICE, Reply, Repository, WebServer, is_isolated, manifest, run};
use crate::support::{Folder, allowing, ask, budget, fetching, needing, noise, packages, resolver, text};

const SMALL: Limits = Limits { bytes: 50_000, files: 30 };

/// `apps/app` needs `libs/near` by path, which needs `far`. The rest is larger than [`SMALL`].
fn monorepo(repository: &Repository) -> String {
    // Alike, so that a wanted file is a delta on one that is not.
    let shared = noise(0, 5000);
    let first = repository.commit(&[
        ("apps/app/kcl.mod", &manifest("app", "1", "near = { path = \"../../libs/near\" }")),
        ("apps/app/main.k", "app"),
        ("libs/near/kcl.mod", &manifest("near", "1", "far = { path = \"../../far\" }")),
        ("libs/near/main.k", "near"),
        ("far/main.k", "far"),
        ("schemas/bucket.k", &shared),
        ("other/bucket.k", &format!("{shared} and more")),
        ("other/large", &noise(1, 3 << 20)),
    ]);
    symlink("../../schemas", repository.work_tree.join("apps/app/model")).unwrap();
    (0..50).for_each(|number| {
        crate::origins::write_files(&repository.work_tree, &[(&format!("{number}.k"), "")])
    });
    repository.commit(&[]);
    first
}

#[tokio::test]
async fn only_a_directory_and_its_path_dependencies_count_with_or_without_a_filter() {
    let repository = Repository::start();
    let first = monorepo(&repository);
    let settings = Settings { limits: SMALL, ..allowing(&[&repository.server.host]) };
    for (door, config, is_filtered) in [
        ("public", "uploadpack.allowFilter false", false),
        ("public", "uploadpack.allowFilter true", true),
        ("old", "uploadpack.allowFilter true", false),
        ("public", "uploadpackfilter.tree.allow false", true),
        ("public", "uploadpackfilter.allow false", false),
    ] {
        repository.git(&format!("config {config}"));
        let (resolver, before) = (resolver(settings.clone()), repository.server.bytes_sent());
        let source = |suffix: &str| ask(format!("git::{}{suffix}", repository.url(door)));
        let program = source("//apps/app").program(&resolver).await;
        let root = &program.layout().root;
        assert_eq!(packages(&program), "far=far near=near");
        assert_eq!(text(&program, &format!("{root}/model/bucket.k")), noise(0, 5000));
        let top = root.trim_end_matches("/apps/app");
        assert!(matches!(program.layout().files.find(&format!("{top}/other")), Entry::Missing));
        assert_eq!(source(&format!("//far?ref={}", &first[..7])).code(&resolver).await, "far");
        assert_eq!(repository.server.bytes_sent() - before < 100_000, is_filtered, "{door} {config}");
        for too_large in ["", "//other"] {
            source(too_large).fails(&resolver, "--max-source-").await;
        }
    }
}

#[tokio::test]
async fn a_package_that_is_selected_in_a_directory_has_its_path_dependencies() {
    let repository = Repository::start();
    repository.commit(&[
        ("modules/a/kcl.mod", &manifest("a", "1", "b = { path = \"../../libs\", package = \"b\" }")),
        ("modules/a/main.k", "a"),
        ("libs/deep/b/kcl.mod", &manifest("b", "1", "c = { path = \"../../../c\" }")),
        ("libs/deep/b/main.k", "b"),
        ("c/main.k", "c"),
        ("other/large", &noise(1, 100_000)),
    ]);
    symlink("..", repository.work_tree.join("modules/a/up")).unwrap();
    repository.commit(&[]);
    let settings = Settings { limits: SMALL, ..allowing(&[&repository.server.host]) };
    let request =
        needing(format!("a = {{ git = \"{}//modules\", package = \"a\" }}", repository.url("public")));
    for has_filter in [false, true] {
        repository.git(&format!("config uploadpack.allowFilter {has_filter}"));
        assert_eq!(packages(&*request.program(&resolver(settings.clone())).await), "a=a b=b c=c");
    }
}

#[tokio::test]
async fn a_pack_that_outgrows_the_budget_says_that_a_filter_would_help() {
    let repository = Repository::start();
    monorepo(&repository);
    let tight = || Resolver::new(allowing(&[&repository.server.host]), budget(3 << 20)).unwrap();
    let (source, resolver) = (ask(format!("git::{}//far", repository.url("public"))), tight());
    source.fails(&resolver, "--memory-budget; the git server allows no filter").await;
    assert_eq!(resolver.cached_bytes(), 0);
    repository.git("config uploadpack.allowFilter true");
    assert_eq!(source.code(&tight()).await, "far");
}

#[tokio::test]
async fn a_server_that_serves_only_what_refs_point_to_still_works() {
    let repository = Repository::start();
    let old = repository.commit(&[("app/main.k", "old")]);
    let tip = repository.commit(&[("app/main.k", "new")]);
    repository.git("config uploadpack.allowFilter true");
    // As JGit does by default.
    let server = WebServer::https(move |request| {
        let body = String::from_utf8_lossy(&request.body);
        match body.split("want ").skip(1).find(|want| !want.starts_with(&tip)) {
            Some(want) => Reply::ok(format!("003fERR want {} not valid", &want[..40])),
            None => repository.answer(request),
        }
    });
    let resolver = resolver(allowing(&[&server.host]));
    for (revision, expected) in [("main", "new"), (&old, "old"), (&old[..7], "old")] {
        let source = ask(format!("git::{}/public/repo.git//app?ref={revision}", server.url));
        assert_eq!(source.code(&resolver).await, expected);
    }
}

#[tokio::test]
async fn a_command_keeps_only_the_wanted_files_on_disk() {
    let (repository, folder) = (Repository::start(), Folder::with(&[]));
    monorepo(&repository);
    let settings = fetching(allowing(&[&repository.server.host]), |fetch| {
        fetch.cache_directory = Some(folder.path.clone().into());
    });
    let source = ask(format!("git::{}//apps/app", repository.url("public")));
    let first = source.program(&resolver(settings.clone())).await;
    drop(repository);
    assert_eq!(source.program(&resolver(settings)).await.link_digest(), first.link_digest());
    let sizes = std::fs::read_dir(&folder.path).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() < 20_000);
}

#[tokio::test]
async fn a_path_that_leaves_a_fetched_package_says_so() {
    let (repository, folder) = (Repository::start(), Folder::with(&[("main.k", "local")]));
    let fetch = allowing(&[&repository.server.host]).fetch;
    let (url, settings) = (repository.url("public"), Settings { fetch, ..folder.settings() });
    let commit = |path: &str| {
        let manifest = manifest("app", "1", &format!("lib = {{ path = {path:?} }}"));
        repository.commit(&[("app/kcl.mod", &manifest), ("app/main.k", "")]);
    };
    let source = ask(format!("git::{url}//app"));
    for path in ["../../lib", "/etc", &format!("{}{}", "../".repeat(9), &folder.path[1..])] {
        commit(path);
        let (resolver, cause) =
            (resolver(settings.clone()), format!("the path {path} leaves the fetched package"));
        source.fails(&resolver, &format!("dependency lib: {cause}")).await;
        needing(format!("a = {{ git = \"{url}//app\" }}"))
            .fails(&resolver, &format!("lib of a: {cause}"))
            .await;
    }
    commit(&folder.path);
    assert_eq!(packages(&*source.program(&resolver(settings)).await), "lib=local");
}

/// Returns the commit that adds it.
fn add_submodule(repository: &Repository, name: &str, url: &str, commit: &str) -> String {
    repository.git(&format!("config --file=.gitmodules submodule.{name}.path {name}"));
    repository.git(&format!("config --file=.gitmodules submodule.{name}.url {url}"));
    repository.git("add .gitmodules");
    repository.git(&format!("update-index --add --cacheinfo 160000,{commit},{name}"));
    repository.git("commit --quiet --message=submodule");
    repository.git("rev-parse HEAD")
}

#[tokio::test]
async fn submodules_are_fetched_at_their_commits_and_under_the_same_rules() {
    let (repository, elsewhere) = (Repository::start(), Repository::start());
    let add = |name: &str, url: &str, commit: &str| add_submodule(&repository, name, url, commit);
    let inner = elsewhere.commit(&[("main.k", "inner")]);
    elsewhere.commit(&[("main.k", "later")]);
    // The submodule `lib` is an earlier commit of the same repository, which has a submodule of its own.
    repository.commit(&[("pkg/main.k", "lib"), ("plain/main.k", "plain")]);
    let lib = add("pkg/inner", &elsewhere.url("public"), &inner);
    repository.git("rm --quiet -r pkg");
    let declared = manifest("app", "1", "lib = { path = \"../lib/pkg\" }");
    repository.commit(&[("app/kcl.mod", &declared), ("app/main.k", "app")]);
    add("lib", "../repo.git", &lib);
    add("app/theme", "git@example.org:theme.git", &inner);
    repository.git("config uploadpack.allowFilter true");

    let host = &repository.server.host;
    let source = |directory: &str| ask(format!("git::{}//{directory}", repository.url("private")));
    let both = resolver(allowing(&[host, &elsewhere.server.host]));
    let with_login = ask(source("app").source.replace("://", "://alice:alice-password@"));
    for request in [source("app").by("", ALICE), with_login] {
        let program = request.program(&both).await;
        let (layout, origins) = (program.layout(), program.origins());
        assert_eq!(packages(&program), "lib=lib");
        assert_eq!(text(&program, &format!("{}/inner/main.k", layout.packages["lib"])), "inner");
        assert_eq!([&origins[1].digest, &origins[2].digest], [&lib, &inner]);
        let theme = layout.files.find(&format!("{}/theme", layout.root));
        assert!(matches!(theme, Entry::Unreadable(reason) if reason.contains("git submodule")));
    }
    assert_eq!(source("lib/pkg").by(host, ALICE).code(&both).await, "lib");
    assert!(elsewhere.server.seen().iter().all(|request| request.header("authorization").is_empty()));

    let narrow = resolver(allowing(&[host]));
    let error = source("app").by(host, ALICE).fails(&narrow, "git submodule pkg/inner").await;
    assert!(error.to_string().contains("--allow-source"));
    assert_eq!(source("plain").by(host, ALICE).code(&narrow).await, "plain");
}

#[tokio::test]
async fn a_submodule_cannot_have_the_login_sent_over_plain_http() {
    if !is_isolated("true") {
        return;
    }
    let repository = Repository::start();
    let commit = repository.commit(&[("main.k", "app")]);
    add_submodule(&repository, "lib", "http://127.0.0.1/private/repo.git", &commit);
    let _secure = WebServer::on_port_443(move |request| repository.answer(request));
    let plain = WebServer::on_port_80(|_| Reply::status(401).with("www-authenticate", "Basic"));
    let resolver = resolver(allowing(&["127.0.0.1"]));
    for url in ["", "127.0.0.1", "https://127.0.0.1"] {
        let source = ask("git::https://127.0.0.1/private/repo.git").by(url, ALICE);
        source.fails(&resolver, "git submodule lib").await;
    }
    assert!(!plain.seen().is_empty());
    assert!(plain.seen().iter().all(|request| request.header("authorization").is_empty()));
}

#[tokio::test]
async fn a_submodule_is_held_to_the_tenants_prefixes_and_keys() {
    let repository = Repository::start();
    let commit = repository.commit(&[("main.k", "app")]);
    add_submodule(&repository, "lib", &repository.url("old"), &commit);
    let (app, lib) = (repository.url("public"), repository.url("old"));
    let resolver = resolver(allowing(&[&repository.server.host]));
    let key =
        run(Command::new("sh").args(["-c", "openssl ecparam -name prime256v1 -genkey | openssl ec -pubout"]));
    let key = PublicKey::from_pem(key.as_bytes()).unwrap();
    let prefixes = |urls: &[&String]| urls.iter().map(|url| url.to_string().try_into().unwrap()).collect();
    for (allow, unsigned, broken) in [
        (&[&app, &lib][..], &[&app, &lib][..], None),
        (&[&app], &[&app, &lib], Some("sources.allow")),
        (&[&app, &lib], &[&app], Some("sources.signedBy")),
    ] {
        let rules = Rules {
            inline: true,
            allow: Some(prefixes(allow)),
            signed_by: vec![key.clone()],
            unsigned: prefixes(unsigned),
            operator_logins: true,
        };
        let scope = Scope { rules: Some(&rules), ..Scope::default() };
        let error = ask(format!("git::{app}")).result_in(&resolver, scope).await.err();
        assert_eq!(error.as_ref().map(|error| error.kind()), broken.map(ErrorKind::Forbidden));
        assert!(error.is_none_or(|error| error.to_string().contains("git submodule lib")));
    }
}
