//! `--require-pinned-sources`, and the checksums of `kcl.mod.lock`.

use base64::Engine as _;
use fkw_sources::{Resolver, Settings};

use crate::origins::{Access, Registry, Repository, manifest};
use crate::support::{Ask, Folder, allowing, ask, fetching, needing, packages, resolver};

/// The package manager's sum of files that have these contents, in its order.
fn sum(contents: &[&str]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, contents.concat().as_bytes());
    base64::engine::general_purpose::STANDARD.encode(digest)
}

fn lock(tag: &str, sum: &str) -> String {
    format!(
        "[dependencies]\n  [dependencies.k8s]\n    name = \"k8s\"\n    version = \"{tag}\"\n    sum = \"{sum}\"\n    \
         reg = \"ghcr.io\"\n    repo = \"kcl-lang/k8s\"\n    oci_tag = \"{tag}\"\n"
    )
}

fn in_folder(folder: &Folder, host: &str, require_pinned: bool) -> Resolver {
    let fetch = fetching(allowing(&[host]), |fetch| {
        (fetch.default_registry, fetch.require_pinned) = (host.to_owned(), require_pinned);
    });
    resolver(Settings { fetch: fetch.fetch, ..folder.settings() })
}

#[tokio::test]
async fn the_roots_pin_or_checksum_stands_in_for_a_version_that_a_package_names() {
    let registry = Registry::start(Access::Public);
    let host = &registry.host;
    // Depth first, `a/` comes before `a.k`.
    let files =
        [("kcl.mod", "#"), ("main.k", "tagged"), ("a.k", "2"), ("a/b.k", "1"), (".gitignore", "none")];
    registry.push("kcl-lang/k8s", "1.31", &files).await;
    let k8s = registry.push("kcl-lang/k8s", "1.30", &[("kcl.mod", ""), ("main.k", "pinned")]).await;
    let lib = manifest("lib", "1", "k8s = \"1.31\"");
    let lib = registry.push("lib", "1", &[("kcl.mod", &lib), ("main.k", "lib")]).await;
    let (lib, pin) = (format!("lib = {{ oci = \"oci://{host}/lib@{lib}\" }}\n"), format!("k8s = \"{k8s}\""));
    let folder = Folder::with(&[
        ("bare/kcl.mod", &manifest("app", "1", &lib)),
        ("direct/kcl.mod", &manifest("app", "1", "k8s = \"1.31\"")),
        ("pinned/kcl.mod", &manifest("app", "1", &format!("{lib}{pin}"))),
        ("locked/kcl.mod", &manifest("app", "1", &lib)),
        ("locked/kcl.mod.lock", &lock("1.31", &sum(&["1", "2", "#", "tagged"]))),
        ("stale/kcl.mod", &manifest("app", "1", &lib)),
        ("stale/kcl.mod.lock", &lock("1.30", &sum(&["pinned"]))),
    ]);
    for name in ["bare", "direct", "pinned", "locked", "stale"] {
        folder.write(&[(&format!("{name}/main.k"), "")]);
    }
    let (strict, lax) = (in_folder(&folder, host, true), in_folder(&folder, host, false));
    for (request, resolver, expected) in [
        (ask("./pinned"), &strict, "pinned"),
        (Ask { dependencies: pin.clone(), ..ask("./bare") }, &strict, "pinned"),
        (ask("./locked"), &strict, "tagged"),
        (ask("./pinned"), &lax, "tagged"),
        (ask("./stale"), &lax, "tagged"),
    ] {
        assert_eq!(packages(&*request.program(resolver).await), format!("k8s={expected} lib=lib"));
    }
    for (request, asker) in [
        (ask("./bare"), "the package lib"),
        (ask("./stale"), "the package lib"),
        (ask("./direct"), "the root package app"),
        (needing("k8s = \"1.31\""), "spec.dependencies"),
    ] {
        request.fails(&strict, &format!("a digest, as in @sha256:...; {asker} asks for it")).await;
    }
}

#[tokio::test]
async fn a_download_that_contradicts_the_lock_is_refused() {
    let registry = Registry::start(Access::Public);
    let (locked, excluding) = (sum(&["good"]), "[package]\nexclude = [\"docs\"]");
    let folder = Folder::with(&[
        ("kcl.mod", &manifest("app", "1", "k8s = \"1.31\"")),
        ("kcl.mod.lock", &lock("1.31", &locked)),
        ("main.k", ""),
    ]);
    let good = [("kcl.mod", ""), ("main.k", "good")];
    let mismatch = Some("k8s:1.31): the download does not match its checksum in kcl.mod.lock");
    // The files, the sum that is published with them, whether pins are required, and the failure.
    for (files, published, is_strict, failure) in [
        (&good[..], "", false, None),
        (&[good[0], ("main.k", "evil")], &*locked, false, mismatch),
        (&[good[0], good[1], ("more.git.k", "evil")], "", false, Some("does not cover its .k files")),
        (&[("kcl.mod", excluding), good[1]], "other", false, mismatch),
        (&[("kcl.mod", excluding), good[1]], &locked, false, mismatch),
        (&[("kcl.mod", excluding), good[1]], &locked, true, mismatch),
    ] {
        let digest = registry.push("kcl-lang/k8s", "1.31", files).await;
        registry.publish_sum("kcl-lang/k8s", "1.31", &digest, published).await;
        let resolver = in_folder(&folder, &registry.host, is_strict);
        match failure {
            Some(cause) => _ = ask(".").fails(&resolver, cause).await,
            None => assert_eq!(packages(&*ask(".").program(&resolver).await), "k8s=good"),
        }
    }
}

#[tokio::test]
async fn the_lock_holds_a_git_tag_but_not_a_branch() {
    let repository = Repository::start();
    repository.commit(&[("main.k", "good")]);
    repository.git("tag v1");
    let (url, host, folder) = (repository.url("public"), &repository.server.host, Folder::with(&[]));
    for (name, key, revision) in [("tag", "git_tag", "v1"), ("branch", "branch", "main")] {
        let lock =
            format!("[dependencies.a]\nurl = {url:?}\n{key} = {revision:?}\nsum = {:?}", sum(&["good"]));
        let line = format!("a = {{ git = {url:?}, {name} = {revision:?} }}");
        let files =
            [("kcl.mod", manifest("app", "1", &line)), ("kcl.mod.lock", lock), ("main.k", String::new())];
        files.iter().for_each(|(file, text)| folder.write(&[(&format!("{name}/{file}"), text)]));
    }
    assert_eq!(packages(&*ask("./tag").program(&in_folder(&folder, host, true)).await), "a=good");
    ask("./branch").fails(&in_folder(&folder, host, true), "--require-pinned-sources").await;
    repository.commit(&[("main.k", "moved")]);
    repository.git("tag --force v1");
    ask("./tag").fails(&in_folder(&folder, host, false), "does not match its checksum").await;
    assert_eq!(packages(&*ask("./branch").program(&in_folder(&folder, host, false)).await), "a=moved");
}

#[tokio::test]
async fn a_checksum_pins_no_package_that_it_does_not_cover() {
    let needs = |name: &str, path: &str| manifest(name, "1", &format!("{name}lib = {{ path = {path:?} }}"));
    let (plain, later) = (manifest("d", "1", ""), manifest("d", "2", ""));
    let (inward, outward, skipped) = (needs("d", "sub"), needs("d", "../lib"), needs("d", "x.tar.d"));
    let onward = needs("sub", "../../lib");
    // The files beside `d/main.k` and `lib/main.k`, the contents that the sum covers, and the result.
    for (files, summed, expected) in [
        (vec![("d/kcl.mod", &*inward), ("d/sub/main.k", "s")], vec![&*inward, "d", "s"], Some("d=d dlib=s")),
        (vec![("d/kcl.mod", &*outward)], vec![&*outward, "d", "lib"], Some("d=d dlib=lib")),
        (vec![("d/kcl.mod", &*outward)], vec![&*outward, "d"], None),
        (vec![("d/kcl.mod", &*inward), ("d/sub/kcl.mod", &*onward)], vec![&*inward, "d", &*onward], None),
        (vec![("d/kcl.mod", &*skipped), ("d/x.tar.d/main.k", "new")], vec![&*skipped, "d"], None),
        (vec![("d/kcl.mod", &*plain), ("x.tar.d/kcl.mod", &*later)], vec![&*plain, "d", "lib"], None),
    ] {
        let repository = Repository::start();
        repository.commit(&[&files[..], &[("d/main.k", "d"), ("lib/main.k", "lib")]].concat());
        repository.git("tag v1");
        let (url, host) = (repository.url("public"), &repository.server.host);
        let line = format!("d = {{ git = {url:?}, tag = \"v1\", package = \"d\" }}");
        let lock = format!("[dependencies.d]\nurl = {url:?}\ngit_tag = \"v1\"\nsum = {:?}", sum(&summed));
        let folder = Folder::with(&[("kcl.mod", &manifest("app", "1", &line)), ("kcl.mod.lock", &lock)]);
        folder.write(&[("main.k", "")]);
        let strict = in_folder(&folder, host, true);
        match expected {
            Some(expected) => assert_eq!(packages(&*ask(".").program(&strict).await), expected),
            None => _ = ask(".").fails(&strict, "the checksum in kcl.mod.lock does not cover /").await,
        }
        ask(".").program(&in_folder(&folder, host, false)).await;
    }
}

#[tokio::test]
async fn a_key_that_would_have_no_effect_is_refused() {
    let resolver = resolver(allowing(&[]));
    for (fields, key) in [
        (r#"oci = "oci:///a", digest = "sha256:ab""#, "digest"),
        (r#"oci = "oci:///a", commit = "abcd""#, "commit"),
        (r#"git = "https://127.0.0.1:1/a", rev = "abcd""#, "rev"),
        (r#"git = "https://127.0.0.1:1/a", oci = "oci:///a@sha256:ab""#, "oci"),
        (r#"path = "a", git = "https://127.0.0.1:1/a", commit = "abcd""#, "git"),
        (r#"path = "a", git = "", commit = "abcd""#, "commit"),
        (r#"oci = "oci:///a", repo = "a""#, "repo"),
        (r#"version = "1", tag = "2""#, "tag"),
        (r#"version = "1", reg = "example.org""#, "reg"),
    ] {
        let cause = format!("dependency a: the key {key} would have no effect");
        needing(format!("a = {{ {fields} }}")).fails(&resolver, &cause).await;
    }
}
