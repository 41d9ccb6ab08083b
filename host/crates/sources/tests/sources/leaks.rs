//! What a tenant cannot read from the pod's network, and where the operator's logins never go.

use std::process::Command;

use base64::Engine as _;
use fkw_fetch::ErrorKind;
use fkw_sources::Settings;
use serde_json::json;

use crate::origins::{ALICE, BOB, Reply, Seen, WebServer, archive, run, sha256};
use crate::support::{Ask, Folder, allowing, ask, fetching, login, resolver, trusting};

/// Both exist only in the network namespace of a test.
const PRIVATE: &str = "10.77.0.5";
const PUBLIC: &str = "11.77.0.5";

/// Runs the calling test again in a network namespace with no way out. Returns true in that run.
/// It fails where `unshare -rn` or `ip` does; `--skip leaks::` leaves these tests out.
fn has_own_network() -> bool {
    const MARK: &str = "FKW_TEST_OWN_NETWORK";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let script = format!(
        "ip link set lo up && ip addr add {PRIVATE} dev lo && ip addr add {PUBLIC} dev lo && exec \"$@\" >&2"
    );
    let mut command = Command::new("unshare");
    command.args(["-rn", "sh", "-c", &script, "sh"]).arg(std::env::current_exe().unwrap());
    run(command.args(["--exact", &test]).env(MARK, "1").env("NO_PROXY", "*"));
    false
}

/// A registry with one package, which first sends `challenge` if there is one.
fn registry(challenge: Option<String>) -> impl Fn(&Seen) -> Reply + Send + Sync {
    let layer = archive("app.tgz", &[("kcl.mod", ""), ("main.k", "code")]);
    move |request| match &challenge {
        Some(challenge) if request.header("authorization").is_empty() => {
            Reply::status(401).with("www-authenticate", challenge)
        }
        _ if request.target.contains("/blobs/") => Reply::ok(layer.clone()),
        _ => Reply::ok(json!({"layers": [{"digest": sha256(&layer), "size": layer.len()}]}).to_string()),
    }
}

#[tokio::test]
async fn a_file_on_a_private_address_is_refused_unless_its_host_is_named() {
    if !has_own_network() {
        return;
    }
    let private = WebServer::at(PRIVATE, false, |_| Reply::ok("private"));
    let target = format!("{}/a.k", private.url);
    let public = WebServer::at(PUBLIC, false, move |request| match request.target.as_str() {
        "/away.k" => Reply::status(302).with("location", &target),
        _ => Reply::ok("public"),
    });
    let (direct, redirected) = (ask(format!("{}/a.k", private.url)), ask(format!("{}/away.k", public.url)));
    let mapped = ask(direct.source.replace(PRIVATE, &format!("[::ffff:{PRIVATE}]")));

    let open = resolver(trusting());
    assert_eq!(ask(format!("{}/a.k", public.url)).code(&open).await, "public");
    for source in [&direct, &redirected, &mapped, &ask(format!("{}/a?archive=tar", private.url))] {
        assert_eq!(source.fails(&open, "is a private address").await.kind(), ErrorKind::Refused);
    }
    redirected.fails(&resolver(allowing(&[&public.host])), "is a private address").await;
    assert!(private.seen().is_empty());

    let named = resolver(allowing(&[&public.host, &private.host]));
    assert_eq!([direct.code(&named).await, redirected.code(&named).await], ["private"; 2]);
}

#[tokio::test]
async fn a_private_peer_is_used_but_never_quoted() {
    if !has_own_network() {
        return;
    }
    let secret = "5ec2e7".repeat(11)[..64].to_owned();
    for (address, is_command, is_quoted) in
        [(PRIVATE, false, false), (PRIVATE, true, true), (PUBLIC, false, true)]
    {
        let (package, text) = (registry(None), secret.clone());
        let server =
            WebServer::at(address, true, move |request| match request.target.split('/').nth(2).unwrap() {
                "info" => Reply::ok(format!("{:04x}ERR {text}", text.len() + 8))
                    .with("content-type", "application/x-git-upload-pack-advertisement"),
                "tags" => Reply::ok(json!({"tags": [format!("x{text}")]}).to_string()),
                "digest" => Reply::ok("{}").with("docker-content-digest", &format!("sha256:{text}")),
                "moved" => Reply::status(302).with("location", &format!("https://{text}.invalid/")),
                _ => package(request),
            });
        let (resolver, host) =
            (resolver(fetching(trusting(), |fetch| fetch.serves_tenants = !is_command)), &server.host);
        assert_eq!(ask(format!("oci://{host}/app:1")).code(&resolver).await, "code");
        for source in
            ["git::https://HOST/repo", "oci://HOST/tags", "oci://HOST/digest:1", "oci://HOST/moved:1"]
        {
            let message = ask(source.replace("HOST", host)).fails(&resolver, host).await.to_string();
            assert_eq!(message.contains(&secret), is_quoted, "{message}");
        }
    }
}

#[tokio::test]
async fn a_registry_cannot_take_its_token_from_any_private_page() {
    if !has_own_network() {
        return;
    }
    // The registry's address, whether the realm has TLS, the annotation, whether the realm is named.
    for (address, tls, insecure, is_named, is_followed) in [
        (PUBLIC, true, false, false, false),
        (PUBLIC, true, false, true, true),
        (PRIVATE, true, false, false, true),
        (PRIVATE, true, true, false, false),
        (PRIVATE, false, true, false, false),
        (PRIVATE, false, true, true, true),
    ] {
        let realm = WebServer::at(PRIVATE, tls, |_| Reply::ok(r#"{"token": "secret"}"#));
        let server = WebServer::at(address, true, registry(Some(format!("Bearer realm=\"{}\"", realm.url))));
        let settings = if is_named { allowing(&[&server.host, &realm.host]) } else { trusting() };
        let result =
            Ask { insecure, ..ask(format!("oci://{}/app:1", server.host)) }.result(&resolver(settings)).await;
        assert_eq!(
            (result.is_ok(), !realm.seen().is_empty()),
            (is_followed, is_followed),
            "{address} {result:?}"
        );
    }
}

#[tokio::test]
async fn only_the_operator_lets_the_operators_login_travel_unprotected() {
    for (tls, is_trusted) in [(true, true), (true, false), (false, false)] {
        let server = WebServer::at("127.0.0.1", tls, registry(Some("Basic".to_owned())));
        let (host, folder) = (&server.host, Folder::with(&[]));
        let base = fetching(allowing(&[host]), |fetch| {
            fetch.certificate_file = trusting().fetch.certificate_file.filter(|_| is_trusted)
        });
        let docker = |name: &str, key: String| {
            let auth = base64::engine::general_purpose::STANDARD.encode("bob:bob-password");
            folder.write(&[(name, &json!({"auths": {key: {"auth": auth}}}).to_string())]);
            fetching(base.clone(), |fetch| fetch.docker_config = Some(folder.at(name).into()))
        };
        let variables = |url: String| fetching(base.clone(), |fetch| fetch.credentials = login(&url, BOB));
        let (source, with_login) =
            (format!("oci://{host}/app:1"), format!("oci://bob:bob-password@{host}/app:1"));
        for (settings, source, is_allowed) in [
            (variables(format!("https://{host}")), &*source, false),
            (docker("a.json", host.clone()), &source, false),
            (Settings { default_source: with_login.clone(), ..base.clone() }, "", false),
            (
                Settings { dependencies: format!("a = {{ oci = \"{with_login}\" }}"), ..base.clone() },
                "a = 1",
                false,
            ),
            (variables(format!("http://{host}")), &source, true),
            (docker("b.json", format!("http://{host}")), &source, true),
        ] {
            let before = server.seen().len();
            let result = Ask { insecure: true, ..ask(source) }.result(&resolver(settings)).await;
            let was_sent = server.seen()[before..].iter().any(|request| request.is_from(BOB));
            assert_eq!(
                (was_sent, result.is_ok()),
                (is_trusted || is_allowed, is_trusted || is_allowed),
                "{result:?}"
            );
            assert!(result.err().is_none_or(|error| error.to_string().ends_with("only over verified HTTPS")));
        }

        // The request's own login goes where the request says.
        let own = Ask { insecure: true, ..ask(&source) }.by(host, ALICE);
        assert_eq!(own.code(&resolver(variables(host.clone()))).await, "code");
        assert!(server.seen().last().unwrap().is_from(if is_trusted { BOB } else { ALICE }));
        if !tls {
            ask(&source)
                .program(&resolver(fetching(variables(host.clone()), |fetch| fetch.plain_http = Some(true))))
                .await;
            assert!(server.seen().last().unwrap().is_from(BOB));
        }
    }
}
