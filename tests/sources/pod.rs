//! What a pod gives the confined server: volumes, packages in its image, and certificate authorities.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::origins::{self, Reply, WebServer, authority_file, is_isolated, manifest, swap_volume};
use super::{program, server_command};
use crate::support::*;

#[tokio::test]
async fn a_folder_inside_a_volume_is_still_read_after_an_update() {
    for setting in ["FUNCTION_KCL_SOURCE_ROOTS", "FUNCTION_KCL_DEFAULT_SOURCE"] {
        for is_config_map in [true, false] {
            let volume = directory(&[]);
            let at = |name: &str| volume.path().join(name);
            let publish = |version: usize| {
                let code = program("", &version.to_string());
                if is_config_map {
                    return swap_volume(volume.path(), version, &[("current/app/main.k", &code)]);
                }
                // As git-sync does.
                origins::write_files(volume.path(), &[(&format!(".worktrees/{version}/app/main.k"), &code)]);
                symlink(format!(".worktrees/{version}"), at("next")).unwrap();
                fs::rename(at("next"), at("current")).unwrap();
            };
            publish(1);
            let server = Server::spawn(server_command(&[]).env(setting, at("current/app"))).await;
            let call = Call::new(at("current/app").to_str().unwrap());
            assert_eq!(server.client().value(&call).await, 1.0);
            publish(2);
            eventually("the new file", async || {
                let response = server.client().run(&call).await;
                (response.fatal_message().is_none() && composed(&response)["out"]["data"] == 2.0)
                    .then_some(())
            })
            .await;
            let beside = Call::new(at("current").to_str().unwrap());
            assert_contains(fatal(&server.client().run(&beside).await), "outside the source roots");
        }
    }
}

#[tokio::test]
async fn an_import_that_nothing_else_supplies_is_found_in_kcl_pkg_path() {
    // As a project's image has it: the function is the package path, and its models import from there.
    let image = directory(&[
        ("src/kcl.mod", &manifest("app", "1", "models = { path = \"./model\" }")),
        ("src/main.k", &program("import models\nimport naming", "models.name + naming.prefix")),
        ("src/model/kcl.mod", ""),
        ("src/model/main.k", "import naming\nname = naming.prefix + \"model-\""),
        ("src/naming/kcl.mod", ""),
        ("src/naming/main.k", "prefix = \"app-\""),
        ("src/loose/main.k", "a = 1"),
        ("src/.kpm/config/config.json", "{}"),
        ("root/other/main.k", "prefix = \"declared\""),
    ]);
    let at = |name: &str| image.path().join(name);
    let command = || {
        let mut command = server_command(&[]);
        command.env("KCL_PKG_PATH", at("src")).arg("--source-root").arg(at("root"));
        command
    };
    let project = Server::spawn(command().env("FUNCTION_KCL_DEFAULT_SOURCE", at("src"))).await;
    assert_eq!(project.client().value(&Call::new("")).await, "app-model-app-");

    let (server, call) =
        (Server::spawn(&mut command()).await, Call::new(&program("import naming", "naming.prefix")));
    assert_eq!(server.client().value(&call).await, "app-");
    let declared = call.spec("dependencies", format!("naming = {{ path = {:?} }}", at("root/other")));
    assert_eq!(server.client().value(&declared).await, "declared");
    let loose = Call::new(&program("import loose", "loose.a"));
    assert_contains(fatal(&server.client().run(&loose).await), "cannot find the module");
    let logins =
        Call::new(&program("import file", &format!("file.read({:?})", at("src/.kpm/config/config.json"))));
    assert_contains(fatal(&server.client().run(&logins).await), "config.json");

    origins::write_files(image.path(), &[("root/a.k", "import naming\na = naming.prefix")]);
    let finished = run(binary().current_dir(at("root")).env("KCL_PKG_PATH", at("src")).args(["eval", "a.k"]));
    assert_eq!(finished.stdout, "a: app-\n");
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_beside_the_systems_authorities() {
    if !is_isolated("mount -t tmpfs tmpfs /etc/ssl/certs") {
        return;
    }
    fs::copy(authority_file(), "/etc/ssl/certs/ca-certificates.crt").unwrap();
    let self_signed = || {
        let keys = directory(&[]);
        let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt \
            -subj /CN=registry -addext subjectAltName=IP:127.0.0.1";
        origins::run(Command::new("openssl").args(arguments.split_whitespace()).current_dir(&keys));
        (WebServer::with_keys(keys.path(), |_| Reply::ok(program("", "1"))), keys)
    };
    let (public, (own, keys), (stranger, _)) =
        (WebServer::https(|_| Reply::ok(program("", "1"))), self_signed(), self_signed());
    let misnamed = own.url.replace("127.0.0.1", "localhost");
    let urls = [public.url.clone(), own.url.clone(), stranger.url.clone(), misnamed];
    for (variable, path) in
        [("SSL_CERT_FILE", keys.path().join("tls.crt")), ("SSL_CERT_DIR", keys.path().into())]
    {
        let server =
            Server::spawn(server_command(&urls).env_remove("SSL_CERT_FILE").env(variable, path)).await;
        let call = |url| Call::new(&format!("{url}/a.k"));
        for trusted in &urls[..2] {
            assert_eq!(server.client().value(&call(trusted)).await, 1.0, "{variable}");
        }
        for (untrusted, cause) in urls[2..].iter().zip(["its certificate is not trusted", "NotValidForName"])
        {
            assert_contains(fatal(&server.client().run(&call(untrusted)).await), cause);
        }
    }
}
