//! Sources and dependencies, from the binary's flags and variables through to resources.
//!
//! The resolver's own tests, in `host/crates/sources`, cover each rule; these cover the wiring.

#[expect(dead_code, unused_imports, reason = "the resolver's own tests use the rest")]
#[path = "../../host/crates/sources/tests/sources/origins/mod.rs"]
pub(crate) mod origins;

mod cloud;
mod laptop;
mod pod;

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use fkw_crossplane::proto::{CredentialData, Credentials, credentials};
use serde_json::json;

use crate::support::*;
use origins::{
    ALICE, Access, Registry, Reply, Repository, WebServer, archive, authority_file, manifest, sha256,
};

/// A program whose one resource, `out`, has the expression's value as its `data`.
fn program(imports: &str, expression: &str) -> String {
    format!("{imports}\nitems = [{{metadata.name = \"out\", data = {expression}}}]\n")
}

/// Trusts the test servers, and allows these prefixes.
fn server_command(prefixes: &[String]) -> Command {
    let mut command = Server::command();
    command.arg("--insecure").env("SSL_CERT_FILE", authority_file());
    command.args(prefixes.iter().flat_map(|prefix| ["--allow-source", prefix]));
    command
}

#[tokio::test]
async fn every_kind_of_source_renders_and_still_does_with_its_origin_stopped() {
    let (mut registry, repository) = (Registry::start(Access::Public), Repository::start());
    // By name, so that the confined server has to look one up.
    let host = registry.host.replace("127.0.0.1", "localhost");
    registry.push("base/naming", "1.0", &[("kcl.mod", ""), ("main.k", "prefix = \"app-\"")]).await;
    let (with_naming, main) =
        (manifest("app", "1", "naming = \"1.0\""), program("import naming", "naming.prefix"));
    let package = [("kcl.mod", &*with_naming), ("main.k", &main)];
    let digest = registry.push("team/app", "1", &package).await;
    repository.commit(&package);
    let (zip, file) = (archive("app.zip", &package), program("", "\"app-\""));
    let checksum = sha256(&zip);
    let web = WebServer::https(move |request| {
        Reply::ok(if request.target == "/app.zip" { zip.clone() } else { file.clone().into() })
    });

    let mut command = server_command(&[format!("oci://{host}"), repository.url("public"), web.url.clone()]);
    let server = Server::spawn(
        command.env("KPM_REG", &host).env("KPM_REPO", "base").arg("--source-refresh-interval=50ms"),
    )
    .await;
    let calls = [
        Call::new(&format!("oci://{host}/team/app")),
        Call::new(&format!("oci://{host}/team/app@{digest}")),
        Call::new(&format!("git::{}?ref=main", repository.url("public"))),
        Call::new(&format!("{}/app.zip?checksum={checksum}", web.url)),
        Call::new(&format!("{}/main.k\n", web.url)),
        Call::new(&main).spec("dependencies", "naming = \"1.0\""),
    ];
    for call in &calls {
        assert_eq!(server.client().value(call).await, "app-");
    }
    assert_contains(fatal(&server.client().run(&Call::new("oci://127.0.0.1:1/app")).await), "--allow-source");

    registry.stop();
    drop((repository.server, web));
    server.logged("cannot check a source; serving its last version").await;
    for call in &calls {
        assert_eq!(server.client().value(call).await, "app-");
    }
}

#[tokio::test]
async fn a_private_source_is_served_to_each_kind_of_credential_and_to_nobody_else() {
    let registry = Registry::start(Access::Password);
    registry
        .push("app", "1", &[("kcl.mod", ""), ("main.k", &program("", "str(option(\"resource_list\"))"))])
        .await;
    let (host, prefixes) = (&registry.host, [format!("oci://{}", registry.host)]);
    let call = Call::new(&format!("oci://{host}/app:1"));

    let in_input =
        call.clone().spec("credentials", json!({"url": host, "username": ALICE.0, "password": ALICE.1}));
    let mut in_secret = call.clone();
    let data = [("url", &**host), ("username", ALICE.0), ("password", ALICE.1)];
    let data = data.iter().map(|(key, value)| (key.to_string(), value.to_string().into())).collect();
    let source = Some(credentials::Source::CredentialData(CredentialData { data }));
    in_secret.rest.credentials.insert("kcl-registry".to_owned(), Credentials { source });

    let server = Server::spawn(&mut server_command(&prefixes)).await;
    for call in [&in_input, &in_secret] {
        assert!(!server.client().value(call).await.to_string().contains(ALICE.1));
    }
    assert_contains(fatal(&server.client().run(&call).await), "wants credentials");
    assert!(!server.lines().concat().contains(ALICE.1));

    let docker = directory(&[(
        "config.json",
        &json!({"auths": {host: {"username": ALICE.0, "password": ALICE.1}}}).to_string(),
    )]);
    let variables = [("KCL_SRC_URL", &**host), ("KCL_SRC_USERNAME", ALICE.0), ("KCL_SRC_PASSWORD", ALICE.1)];
    for variables in [&variables[..], &[("DOCKER_CONFIG", docker.path().to_str().unwrap())]] {
        let server = Server::spawn(server_command(&prefixes).envs(variables.iter().copied())).await;
        assert_contains(&server.client().value(&call).await.to_string(), "ResourceList");
    }
}

#[tokio::test]
async fn a_proxy_is_used_except_for_the_hosts_that_are_exempt() {
    let proxy = WebServer::http(|request| match request.method.as_str() {
        "GET" => Reply::ok(program("", "\"proxied\"")),
        _ => Reply::status(403),
    });
    // A label this long cannot be put in a query, so no name server is asked.
    let [host, exempt] = ["a", "b"].map(|letter| format!("{}.invalid", letter.repeat(70)));
    let variables = [("HTTP_PROXY", &proxy.url), ("HTTPS_PROXY", &proxy.url), ("NO_PROXY", &exempt)];
    let server = Server::spawn(server_command(&[]).envs(variables)).await;

    assert_contains(
        fatal(&server.client().run(&Call::new(&format!("http://{exempt}/a.k"))).await),
        "cannot reach",
    );
    assert_contains(fatal(&server.client().run(&Call::new(&format!("{}/a.k", proxy.url))).await), "loopback");
    assert!(proxy.seen().is_empty());
    assert_eq!(server.client().value(&Call::new(&format!("http://{host}/a.k"))).await, "proxied");
    server.client().run(&Call::new(&format!("https://{host}/a.k"))).await;
    assert!(
        proxy
            .seen()
            .iter()
            .any(|request| request.method == "CONNECT" && request.target == format!("{host}:443"))
    );
}

#[tokio::test]
async fn a_config_map_swap_takes_effect_without_a_restart() {
    let volume = directory(&[("..1/main.k", &program("", "1"))]);
    let at = |name: &str| volume.path().join(name);
    symlink("..1", at("..data")).unwrap();
    symlink("..data/main.k", at("main.k")).unwrap();
    let server = Server::start(&["--source-root", volume.path().to_str().unwrap()]).await;
    let call = Call::new(at("main.k").to_str().unwrap());
    assert_eq!(server.client().value(&call).await, 1.0);

    origins::write_files(volume.path(), &[("..2/main.k", &program("", "2"))]);
    symlink("..2", at("..data_tmp")).unwrap();
    fs::rename(at("..data_tmp"), at("..data")).unwrap();
    fs::remove_dir_all(at("..1")).unwrap();
    eventually("the new file", async || (server.client().value(&call).await == 2.0).then_some(())).await;
    assert_contains(fatal(&server.client().run(&Call::new("/etc/hosts")).await), "outside the source roots");
}

#[tokio::test]
async fn a_call_sees_one_state_of_a_local_package_that_changes() {
    let readers =
        [("import lib.second", "second.n"), ("import file", "int(file.read(option(\"params\").path))")];
    for (import, second) in readers {
        let package = directory(&[]);
        let publish = |number: &str| {
            let code = format!("n = {number}");
            origins::write_files(
                package.path(),
                &[("first.k", &code), ("second.k", &code), ("n.txt", number)],
            );
        };
        let server = Server::start(&["--source-root", package.path().to_str().unwrap()]).await;
        let call = |imports: &str, expression: &str| {
            Call::new(&program(imports, expression))
                .spec("dependencies", format!("lib = {{ path = {:?} }}", package.path()))
                .spec("params", json!({"path": package.path().join("n.txt")}))
        };
        publish("1");
        assert_eq!(server.client().value(&call("import lib.first", "first.n")).await, 1.0);

        publish("20");
        let both = call(&format!("import lib.first\n{import}"), &format!("first.n + {second}"));
        eventually("the new files", async || {
            let sum = server.client().value(&both).await;
            assert!(sum == 2.0 || sum == 40.0, "{sum}");
            (sum == 40.0).then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn eval_fetches_dependencies_only_when_it_needs_them_and_then_works_offline() {
    let mut registry = Registry::start(Access::Public);
    registry.push("kcl-lang/naming", "1.0", &[("kcl.mod", ""), ("main.k", "prefix = \"app-\"")]).await;
    let files = [
        ("kcl.mod", &*manifest("app", "1", "naming = \"1.0\"")),
        ("a.k", "a = 1"),
        ("b.k", "import naming\nb = naming.prefix"),
    ];
    let (work, home, host) = (directory(&files), directory(&[]), registry.host.clone());
    let eval = |file| {
        let mut command = binary();
        command
            .current_dir(&work)
            .env("HOME", home.path())
            .env("SSL_CERT_FILE", authority_file())
            .env("KPM_REG", &host);
        let finished = run(command.args(["eval", file, "--source-refresh-interval=1ms"]));
        assert_eq!(finished.stderr, "");
        finished.stdout
    };
    assert_eq!((eval("a.k").as_str(), registry.pulls("")), ("a: 1\n", 0));
    assert_eq!(eval("b.k"), "b: app-\n");
    registry.stop();
    assert_eq!(eval("b.k"), "b: app-\n");
    assert!(home.path().join(".cache/function-kcl-wasm").is_dir());
}

#[tokio::test]
async fn a_stalled_source_is_named_in_a_fatal_result_before_the_deadline() {
    let web = WebServer::https(|_| Reply { cut_off: true, stalls: true, ..Reply::ok("a = 1") });
    let server = Server::spawn(&mut server_command(std::slice::from_ref(&web.url))).await;
    let client = Client { timeout: std::time::Duration::from_secs(5), ..server.client() };
    let response = client.run(&Call::new(&format!("{}/main.k", web.url))).await;
    assert_contains(fatal(&response), "/main.k: it had not arrived by the caller's deadline");
}

#[tokio::test]
async fn all_of_a_large_dependency_serves_the_first_call_that_needs_it() {
    let package = directory(&[("z/main.k", "n = 1"), ("z/n.txt", "1")]);
    for number in 0..40 {
        origins::write_files(package.path(), &[(&format!("a/{number}.k"), "")]);
    }
    let list = directory(&[("list", &format!("lib = {{ path = {:?} }}", package.path()))]);
    let text = package.path().join("z/n.txt");
    for (import, one) in [
        ("import lib.z", "z.n".to_owned()),
        ("import file", format!("int(file.read({text:?}))")),
        ("import file", format!("int(file.exists({text:?}))")),
        ("import file", format!("len(file.glob({:?}))", package.path().join("**/*.txt"))),
    ] {
        let server =
            Server::spawn(server_command(&[]).arg("--dependencies").arg(list.path().join("list"))).await;
        assert_eq!(server.client().value(&Call::new(&program(import, &one))).await, 1.0, "{one}");
    }
}
