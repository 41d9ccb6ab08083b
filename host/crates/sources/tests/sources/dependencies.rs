//! Every form of dependency, and which one wins.

use fkw_program::Config;
use fkw_sources::Settings;

use crate::origins::{ALICE, Access, Registry, Repository, manifest};
use crate::support::{Ask, Folder, allowing, ask, fetching, needing, packages, resolver};

#[tokio::test]
async fn every_form_is_fetched() {
    let (registry, repository) = (Registry::start(Access::Public), Repository::start());
    for version in ["1.29", "1.31"] {
        registry
            .push("base/k8s", version, &[("kcl.mod", &manifest("k8s", version, "")), ("main.k", version)])
            .await;
    }
    let first = repository.commit(&[("main.k", "first")]);
    repository.git("tag v1");
    repository.git("branch stable");
    let [old, new] =
        ["0.9.0", "0.10.0"].map(|version| manifest("part", version, "near = { path = \"../near\" }"));
    let nested = [
        ("a/kcl.mod", &*new),
        ("a/main.k", "new"),
        ("b/kcl.mod", &old),
        ("b/main.k", "old"),
        ("near/main.k", "near"),
        ("main.k", "head"),
    ];
    repository.commit(&nested);
    registry.push("base/many", "1", &nested).await;

    let (host, url) = (&registry.host, repository.url("public"));
    let settings = allowing(&[host, &repository.server.host]);
    let resolver = resolver(fetching(settings, |fetch| {
        fetch.default_registry = host.clone();
        fetch.default_repository = "base".to_owned();
    }));
    for (line, expected) in [
        ("k8s = \"1.31\"".to_owned(), "k8s=1.31"),
        ("[dependencies]\nk8s = \"1.29\"".to_owned(), "k8s=1.29"),
        (
            "k8s = \"1.31\"\nk8s-old = { package = \"k8s\", version = \"1.29\" }".to_owned(),
            "k8s=1.31 k8s_old=1.29",
        ),
        (format!("a = {{ oci = \"oci://{host}/base/k8s\", tag = \"1.29\" }}"), "a=1.29"),
        (format!("a = {{ oci = \"oci://{host}/base/k8s?tag=1.29\" }}"), "a=1.29"),
        (format!("a = {{ oci = \"oci://{host}/base/k8s\" }}"), "a=1.31"),
        ("a = { repo = \"base/k8s\", tag = \"1.29\" }".to_owned(), "a=1.29"),
        (format!("a = {{ reg = \"{host}\", repo = \"base/k8s\", tag = \"1.31\" }}"), "a=1.31"),
        (
            format!("part = {{ oci = \"oci://{host}/base/many\", tag = \"1\", version = \"0.9.0\" }}"),
            "near=near part=old",
        ),
        (format!("a = {{ git = \"{url}\" }}"), "a=head"),
        (format!("a = {{ git = \"{}\", tag = \"v1\" }}", url.replace("https:", "git:")), "a=first"),
        (format!("a = {{ git = \"git::{url}//near\" }}"), "a=near"),
        (format!("a = {{ git = \"{url}\", branch = \"stable\" }}"), "a=first"),
        (format!("a = {{ git = \"{url}\", commit = \"{}\" }}", &first[..7]), "a=first"),
        (format!("a = {{ git = \"{url}\", package = \"part\" }}"), "a=new near=near"),
    ] {
        assert_eq!(packages(&*needing(&line).program(&resolver).await), expected, "{line}");
    }
    for (line, cause) in [
        (
            "k8s = \"1.30\"".to_owned(),
            &*format!("dependency k8s (oci://{host}/base/k8s:1.30): {host} has no such repository or tag"),
        ),
        ("k8s = \">=1.29\"".to_owned(), "version ranges are not supported"),
        ("a-b = \"1\"\na_b = \"1\"".to_owned(), "would both be imported as a_b"),
        (
            format!("a = {{ git = \"{url}\", tag = \"v1\", branch = \"main\" }}"),
            "only one of tag, commit and branch",
        ),
        (
            format!("a = {{ git = \"{url}\", package = \"part\", version = \"2\" }}"),
            "no package called part at version 2",
        ),
        (
            "a = { git = \"git@example.org:a.git\" }".to_owned(),
            "dependency a: git is fetched over HTTPS only",
        ),
        ("a = { oci = \"oci://example.org/a\" }".to_owned(), "--allow-source"),
    ] {
        needing(line).fails(&resolver, cause).await;
    }
}

#[tokio::test]
async fn packages_of_one_name_and_tag_on_two_hosts_never_mix() {
    let registries = [Registry::start(Access::Public), Registry::start(Access::Public)];
    let resolver = resolver(allowing(&[&registries[0].host, &registries[1].host]));
    for registry in &registries {
        registry.push("kcl/k8s", "1.31", &[("kcl.mod", ""), ("main.k", &registry.host)]).await;
    }
    for Registry { host, .. } in registries.iter().chain(&registries) {
        let program = needing(format!("k8s = {{ oci = \"oci://{host}/kcl/k8s\", tag = \"1.31\" }}"))
            .program(&resolver)
            .await;
        assert_eq!(packages(&program), format!("k8s={host}"));
    }
}

#[tokio::test]
async fn a_login_reaches_a_private_dependency_of_a_public_source() {
    let (registry, repository) = (Registry::start(Access::Password), Repository::start());
    registry.push("lib", "1", &[("kcl.mod", ""), ("main.k", "private")]).await;
    let line = format!("lib = {{ oci = \"oci://{}/lib\", tag = \"1\" }}", registry.host);
    repository.commit(&[("kcl.mod", &manifest("app", "1", &line)), ("main.k", "")]);
    let resolver = resolver(allowing(&[&registry.host, &repository.server.host]));

    let source = ask(format!("git::{}", repository.url("public")));
    assert_eq!(packages(&*source.clone().by(&registry.host, ALICE).program(&resolver).await), "lib=private");
    source.fails(&resolver, "wants credentials").await;
    assert!(repository.server.seen().iter().all(|request| request.header("authorization").is_empty()));
}

#[tokio::test]
async fn a_transitive_declaration_replaces_a_direct_one_unless_higher_versions_are_preferred() {
    let folder = Folder::with(&[
        ("old/kcl.mod", &manifest("k8s", "1.29", "")),
        ("old/main.k", "old"),
        ("new/kcl.mod", &manifest("k8s", "1.31", "")),
        ("new/main.k", "new"),
        ("lib/kcl.mod", &manifest("lib", "1", "k8s = { path = \"../old\" }")),
        ("lib/main.k", "lib"),
        ("app/kcl.mod", &manifest("app", "1", "k8s = { path = \"../new\" }")),
        ("app/main.k", ""),
    ]);
    for (prefer_higher_versions, expected) in [(false, "k8s=old"), (true, "k8s=new")] {
        let resolver = resolver(Settings { prefer_higher_versions, ..folder.settings() });
        for key in ["a", "z"] {
            let program = needing(format!("k8s = {{ path = \"new\" }}\n{key} = {{ path = \"lib\" }}"))
                .program(&resolver)
                .await;
            assert!(packages(&program).contains(expected), "{key}: {}", packages(&program));
        }
    }
    let own_beats_the_requests = Ask { source: "./app".to_owned(), ..needing("k8s = { path = \"old\" }") };
    assert_eq!(packages(&*own_beats_the_requests.program(&resolver(folder.settings())).await), "k8s=new");
}

#[tokio::test]
async fn a_cycle_is_shown() {
    let to = |name| manifest("any", "1", &format!("{name} = {{ path = \"../{name}\" }}"));
    let folder = Folder::with(&[("a/kcl.mod", &to("b")), ("b/kcl.mod", &to("c")), ("c/kcl.mod", &to("b"))]);
    ask("./a").fails(&resolver(folder.settings()), "the dependencies form a cycle: b -> c -> b").await;
}

#[tokio::test]
async fn a_package_that_many_depend_on_is_walked_once() {
    let folder = Folder::with(&[("30/main.k", "bottom")]);
    for level in 0..30 {
        let both = format!("left = {{ path = \"../{0}\" }}\nright = {{ path = \"../{0}\" }}", level + 1);
        folder.write(&[
            (&format!("{level}/kcl.mod"), &manifest("any", "1", &both)),
            (&format!("{level}/main.k"), ""),
        ]);
    }
    assert_eq!(
        packages(&*ask("./0").program(&resolver(folder.settings())).await),
        "left=bottom right=bottom"
    );
}

#[tokio::test]
async fn vendor_is_used_only_when_asked_for_and_follows_the_lock() {
    let registry = Registry::start(Access::Public);
    for name in ["k8s", "extra"] {
        registry.push(&format!("kcl-lang/{name}"), "1.31", &[("kcl.mod", ""), ("main.k", "fetched")]).await;
    }
    let folder = Folder::with(&[
        ("kcl.mod", &manifest("app", "1", "k8s = \"1.31\"\nextra = \"1.31\"")),
        ("kcl.mod.lock", "[dependencies.k8s]\nname = \"k8s\"\nrepo = \"kcl-lang/k8s\"\noci_tag = \"1.30\"\n"),
        ("vendor/k8s_1.30/main.k", "vendored"),
        ("main.k", ""),
    ]);
    let allowed_sources = allowing(&[&registry.host]).fetch.allowed_sources;
    let resolver = resolver(fetching(folder.settings(), |fetch| {
        fetch.default_registry = registry.host.clone();
        fetch.allowed_sources = allowed_sources;
    }));
    for (vendor, expected) in [(true, "extra=fetched k8s=vendored"), (false, "extra=fetched k8s=fetched")] {
        let request = Ask { config: Config { vendor, ..Config::default() }, ..ask(".") };
        assert_eq!(packages(&*request.program(&resolver).await), expected);
    }
}
