//! Pulls from a registry: references, logins, and what can go wrong.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine as _;
use fkw_fetch::ErrorKind;
use serde_json::{Value, json};

use crate::origins::{
    ALICE, Access, BOB, Layer, Registry, Reply, Seen, WebServer, archive, manifest, sha256,
};
use crate::support::{Ask, Folder, allowing, ask, fetching, login, resolver, trusting};

const PACKAGE: &[(&str, &str)] = &[("kcl.mod", ""), ("main.k", "code")];

#[tokio::test]
async fn every_reference_and_layout_is_pulled() {
    let registry = Registry::start(Access::Public);
    let mut digests = Vec::new();
    for (layer, tag) in [
        (Layer::OldTar, "0.9.0"),
        (Layer::Tar, "0.10.0"),
        (Layer::Gzip, "0.10.0-rc.1"),
        (Layer::Gzip, "latest"),
    ] {
        let inner = manifest("inner", "2", "");
        let files = [("kcl.mod", ""), ("main.k", tag), ("sub/kcl.mod", &inner), ("sub/main.k", "inner")];
        digests.push(registry.push_as(layer, "team/app", tag, &files).await);
    }
    registry.push_index("team/app", "0.1", &digests[2]).await;
    let resolver = resolver(fetching(allowing(&[&registry.host]), |fetch| {
        fetch.default_registry = registry.host.clone()
    }));

    let by_digest = format!("@{}", digests[0]);
    for (suffix, expected) in [
        (":0.9.0", "0.9.0"),
        ("?tag=0.10.0-rc.1", "0.10.0-rc.1"),
        (":0.9.0?tag=latest", "latest"),
        ("", "0.10.0"),
        (&by_digest, "0.9.0"),
        (":0.1", "0.10.0-rc.1"),
        ("?tag=0.9.0&mod=inner", "inner"),
        ("?mod=inner:2", "inner"),
    ] {
        assert_eq!(
            ask(format!("oci://{}/team/app{suffix}", registry.host)).code(&resolver).await,
            expected,
            "{suffix}"
        );
    }
    assert_eq!(ask("oci:///team/app:latest").code(&resolver).await, "latest");

    registry.push("team/bare", "main", &[("main.k", "")]).await;
    ask("oci:///team/bare:main").fails(&resolver, "expected a kcl.mod").await;
    ask("oci:///team/bare").fails(&resolver, "one of its tags is not a version").await;
    let error = ask("oci:///team/app:2").fails(&resolver, "/team/app:2: ").await;
    assert_eq!(error.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_tenant_without_the_password_cannot_get_what_another_has_just_used() {
    for access in [Access::Password, Access::Token] {
        let registry = Registry::start(access);
        let digest = registry.push("app", "1", PACKAGE).await;
        let host = &registry.host;
        let token_host = registry.token_service.as_ref().map_or(host, |service| &service.host);
        let resolver = resolver(allowing(&[host, token_host]));
        for source in [ask(format!("oci://{host}/app:1")), ask(format!("oci://{host}/app@{digest}"))] {
            assert_eq!(source.clone().by(&format!("https://{host}"), ALICE).code(&resolver).await, "code");
            source.fails(&resolver, "wants credentials").await;
            source.clone().by("example.org", ALICE).fails(&resolver, "wants credentials").await;
            let error = source.by(host, (ALICE.0, BOB.1)).fails(&resolver, "refused the credentials").await;
            assert_eq!(error.kind(), ErrorKind::Refused);
        }
    }
}

#[tokio::test]
async fn the_operators_login_comes_from_variables_or_a_docker_configuration() {
    let registry = Registry::start(Access::Password);
    registry.push("app", "1", PACKAGE).await;
    let (host, source) = (&registry.host, ask(format!("oci://{}/app:1", registry.host)));
    assert_eq!(
        source
            .code(&resolver(fetching(allowing(&[host]), |fetch| fetch.credentials = login(host, BOB))))
            .await,
        "code"
    );

    let folder =
        Folder::with(&[("config.json", "{\"auths\": {\"example.org\": {\"password\": \"other\"}}}")]);
    let resolver = resolver(fetching(allowing(&[host]), |fetch| {
        fetch.docker_config = Some(folder.at("config.json").into())
    }));
    source.fails(&resolver, "wants credentials").await;
    let helped = json!({"auths": {host: {"identitytoken": "token"}}, "credsStore": "helper"});
    folder.write(&[("config.json", &helped.to_string())]);
    source.fails(&resolver, "wants credentials").await;
    folder.write(&[("config.json", "{\"auths\": \"bob-password\"}")]);
    source.fails(&resolver, "config.json: line 1 is not valid").await;
    folder.write(&[("config.json", "{\"auths\": {},\n}")]);
    source.fails(&resolver, "config.json: not valid JSON: trailing comma at line 2").await;
    let auth = base64::engine::general_purpose::STANDARD.encode("bob:bob-password");
    folder.write(&[(
        "config.json",
        &format!("\u{feff}{}\r\n", json!({"auths": {format!("https://{host}/v1/"): {"auth": auth}}})),
    )]);
    assert_eq!(source.code(&resolver).await, "code");
}

#[tokio::test]
async fn the_insecure_switch_affects_its_own_request_only() {
    for (access, cause) in [(Access::PlainHttp, "cannot reach"), (Access::Public, "certificate")] {
        let registry = Registry::start(access);
        registry.push("app", "1", PACKAGE).await;
        let resolver = resolver(fetching(allowing(&[&registry.host]), |fetch| fetch.certificate_file = None));
        let source = ask(format!("oci://{}/app:1", registry.host));
        assert_eq!(Ask { insecure: true, ..source.clone() }.code(&resolver).await, "code");
        source.fails(&resolver, cause).await;
    }
}

#[tokio::test]
async fn plain_http_is_used_for_localhost_or_when_the_operator_says_so() {
    let registry = Registry::start(Access::PlainHttp);
    registry.push("app", "1", PACKAGE).await;
    let localhost = registry.host.replace("127.0.0.1", "localhost");
    for (host, plain_http, works) in
        [(&localhost, None, true), (&localhost, Some(false), false), (&registry.host, Some(true), true)]
    {
        let result = ask(format!("oci://{host}/app:1"))
            .result(&resolver(fetching(allowing(&[host]), |fetch| fetch.plain_http = plain_http)))
            .await;
        assert_eq!(result.is_ok(), works, "{host} {plain_http:?}");
    }
}

#[tokio::test]
async fn a_registry_on_loopback_is_refused_unless_it_is_named() {
    let registry = WebServer::https(|_| Reply::status(404));
    for host in [registry.host.clone(), registry.host.replace("127.0.0.1", "localhost")] {
        ask(format!("oci://{host}/app:1")).fails(&resolver(trusting()), "loopback or link-local").await;
    }
    assert!(registry.seen().is_empty());
}

#[tokio::test]
async fn changed_bytes_do_not_pass_for_their_digest() {
    let registry = Registry::start(Access::Public);
    let digest = registry.push_as(Layer::Tar, "app", "1", PACKAGE).await;
    let stored: Value = serde_json::from_slice(&fs::read(registry.blob_file(&digest)).unwrap()).unwrap();
    let layer = registry.blob_file(stored["layers"][0]["digest"].as_str().unwrap());
    let (resolver, source) =
        (resolver(allowing(&[&registry.host])), ask(format!("oci://{}/app@{digest}", registry.host)));

    for (file, from, to, cause) in [
        (layer, "code", "evil", "the layer"),
        (registry.blob_file(&digest), "package", "changed", "the manifest"),
    ] {
        let original = fs::read_to_string(&file).unwrap();
        fs::write(&file, original.replace(from, to)).unwrap();
        source.fails(&resolver, &format!("{cause} does not match its digest")).await;
        fs::write(&file, original).unwrap();
    }
    assert_eq!(source.code(&resolver).await, "code");
}

/// What Debian's registry cannot do: page its tags, redirect a layer, and end a token with a 403.
#[tokio::test]
async fn a_cloud_registry_is_followed_through_pages_expiry_and_storage() {
    let layer = archive("app.tgz", PACKAGE);
    let manifest = json!({"layers": [{"digest": sha256(&layer), "size": layer.len()}]}).to_string();
    let storage = WebServer::https(move |_| Reply::ok(layer.clone()));
    let (layer_url, tokens) = (format!("{}/layer", storage.url), AtomicUsize::new(0));
    let registry = WebServer::https(move |request: &Seen| {
        match (request.target.as_str(), request.header("authorization")) {
            (target, _) if target.starts_with("/token?") && request.is_from(ALICE) => Reply::ok(
                json!({"access_token": tokens.fetch_add(1, Ordering::SeqCst).to_string()}).to_string(),
            ),
            (_, "") => Reply::status(401)
                .with("www-authenticate", "Bearer scope=\"a:b:pull,push\", realm=\"/token\",service=cloud"),
            ("/v2/app/tags/list", _) => {
                Reply::ok(r#"{"tags": ["1.0", "latest"]}"#).with("link", "<?last=1>; rel=\"next\"")
            }
            ("/v2/app/tags/list?last=1", _) => {
                Reply::ok(r#"{"tags": ["3.0", "sha256-ab.sig"]}"#).with("link", "<?last=2>; rel=next")
            }
            ("/v2/app/tags/list?last=2", _) => Reply::ok(r#"{"tags": ["2.0"]}"#),
            ("/v2/app/manifests/3.0", _) => Reply::ok(manifest.clone()),
            (_, "Bearer 0") => Reply::status(403),
            (target, "Bearer 1") if target.contains("/blobs/") => {
                Reply::status(307).with("location", &layer_url)
            }
            _ => Reply::status(404),
        }
    });
    let source = ask(format!("oci://{}/app", registry.host)).by(&registry.host, ALICE);
    assert_eq!(source.code(&resolver(allowing(&[&registry.host, &storage.host]))).await, "code");
    assert_eq!(
        storage.seen().iter().map(|request| request.header("authorization")).collect::<Vec<_>>(),
        [""]
    );
    assert!(
        registry
            .seen()
            .iter()
            .any(|request| request.target == "/token?service=cloud&scope=repository%3Aapp%3Apull")
    );
}
