//! The commands: any source, and the logins that their user has saved.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::Engine as _;
use serde_json::json;

use super::origins::{
    ALICE, Access, Registry, Reply, Repository, WebServer, archive, authority_file, manifest, write_files,
};
use super::server_command;
use crate::support::*;

/// Runs `eval` in a home folder, with its `bin` on the path and nothing cached.
fn eval(home: &Path, arguments: &[&str]) -> Finished {
    let (mut command, cache) = (binary(), directory(&[]));
    command
        .current_dir(home)
        .env("HOME", home)
        .env("PATH", home.join("bin"))
        .env("XDG_CACHE_HOME", cache.path());
    run(command.env("SSL_CERT_FILE", authority_file()).arg("eval").args(arguments))
}

#[tokio::test]
async fn eval_takes_any_source() {
    let (registry, repository) = (Registry::start(Access::Public), Repository::start());
    let declared = manifest("app", "1", "lib = \"1\"") + "[profile]\nentries = [\"run.k\"]\n";
    let package =
        [("kcl.mod", &*declared), ("run.k", "import lib\na = lib.a + option(\"b\")"), ("x.k", "not run")];
    registry.push("app", "1", &package).await;
    repository.commit(&package);
    let zip = archive("app.zip", &package);
    let (home, elsewhere) = (directory(&[("main.k", "")]), directory(&[("main.k", "a = 1")]));
    fs::write(elsewhere.path().join("app.zip"), &zip).unwrap();
    let web = WebServer::https(move |_| Reply::ok(zip.clone()));
    let lib = format!("lib={}", elsewhere.path().display());
    for source in [
        format!("oci://{}/app:1", registry.host),
        format!("git::{}?ref=main", repository.url("public")),
        format!("{}/app.zip", web.url),
        format!("{}/app.zip", elsewhere.path().display()),
    ] {
        let finished = eval(home.path(), &[&source, "-D", "b=2", "-E", &lib]);
        assert_eq!((&*finished.stdout, &*finished.stderr), ("a: 3\n", ""), "{source}");
        assert_contains(&eval(home.path(), &["main.k", &source]).stderr, "together with other files");
    }
    let finished = eval(home.path(), &["ssh://me:my-password@example.org/a"]);
    assert!(finished.code == Some(1) && !finished.stderr.contains("my-password"), "{finished:?}");
}

#[tokio::test]
async fn a_command_uses_the_saved_logins_and_the_server_starts_no_helper() {
    let (private, public) = (Registry::start(Access::Password), Registry::start(Access::Public));
    for registry in [&private, &public] {
        registry.push("app", "1", &[("kcl.mod", ""), ("main.k", "a = 1")]).await;
    }
    let (host, source) = (&private.host, format!("oci://{}/app:1", private.host));
    let auth = base64::engine::general_purpose::STANDARD.encode("alice:alice-password");
    let reply = json!({"ServerURL": host, "Username": ALICE.0, "Secret": ALICE.1});
    let helper = format!(
        "#!/bin/sh\nread -r address\n[ \"$1 $address\" = 'get {host}' ] && echo '{reply}' && exit\n\
         echo credentials not found in native keychain\nexit 1\n"
    );
    let home_with = |file: &str, config: serde_json::Value| {
        let home = directory(&[(file, &config.to_string()), ("bin/docker-credential-test", &helper)]);
        fs::set_permissions(
            home.path().join("bin/docker-credential-test"),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        home
    };
    let (docker, kpm) = (".docker/config.json", ".kcl/kpm/.kpm/config/config.json");
    for (file, config, failure) in [
        (kpm, json!({"auths": {host: {"auth": auth}}}), None),
        (kpm, json!({"credsStore": "test"}), None),
        (docker, json!({"auths": {host: {}}, "credsStore": "test"}), None),
        (docker, json!({"credHelpers": {host: "test"}, "credsStore": "absent"}), None),
        (docker, json!({"credHelpers": {"example.org": "test"}}), Some("wants credentials")),
        (docker, json!({"credsStore": "absent"}), Some("cannot run docker-credential-absent")),
    ] {
        let home = home_with(file, config);
        match (eval(home.path(), &[&source]), failure) {
            (finished, Some(cause)) => assert_contains(&finished.stderr, cause),
            (finished, None) => assert_eq!(finished.stdout, "a: 1\n", "{finished:?}"),
        }
        assert_eq!(eval(home.path(), &[&format!("oci://{}/app:1", public.host)]).stdout, "a: 1\n");
    }

    let home = home_with(docker, json!({"credsStore": "test"}));
    let mut command = server_command(&[format!("oci://{host}")]);
    command.arg("--unconfined").env("HOME", home.path()).env("PATH", home.path().join("bin"));
    let response = Server::spawn(&mut command).await.client().run(&Call::new(&source)).await;
    assert_contains(fatal(&response), "the server starts no Docker credential helper");
}

#[test]
fn a_command_uses_netrc_for_git_and_files() {
    let (repository, home) = (Repository::start(), directory(&[]));
    repository.commit(&[("main.k", "a = 1")]);
    let web = WebServer::https(
        |request| if request.is_from(ALICE) { Reply::ok("a = 1") } else { Reply::status(401) },
    );
    for source in [format!("git::{}", repository.url("private")), format!("{}/a.k", web.url)] {
        write_files(home.path(), &[(".netrc", "default login alice password alice-password")]);
        assert_contains(&eval(home.path(), &[&source]).stderr, "wants credentials");
        write_files(
            home.path(),
            &[(".netrc", "machine 127.0.0.1\n  login alice\n  password alice-password\n")],
        );
        assert_eq!(eval(home.path(), &[&source]).stdout, "a: 1\n");
    }
}
