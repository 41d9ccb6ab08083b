use std::fs;
use std::os::unix::fs::symlink;

use super::*;
use crate::sources::origins::{ALICE, Access, Registry, Reply, WebServer, authority_file, manifest};

pub(super) const PACKAGE: [(&str, &str); 2] =
    [("kcl.mod", ""), ("main.k", "items = [{metadata.name = \"out\"}]")];

/// A server that may reach the registry.
pub(super) fn command_for(registry: &Registry) -> Command {
    let mut command = Server::command();
    command
        .env("SSL_CERT_FILE", authority_file())
        .args(["--allow-source", &format!("oci://{}", registry.host)]);
    command
}

fn policy(mode: &str, rules: &str) -> TempDir {
    directory(&[("policy.yaml", &one_entry(mode, rules))])
}

#[tokio::test]
async fn what_one_tenant_has_loaded_lets_no_other_in() {
    let registry = Registry::start(Access::Public);
    let host = &registry.host;
    registry.push("team-a/app", "1", &PACKAGE).await;
    let dependency = format!("app = {{ oci = \"oci://{host}/team-a/app\", tag = \"1\" }}");
    registry
        .push("common/outer", "1", &[("kcl.mod", &manifest("outer", "1", &dependency)), PACKAGE[1]])
        .await;
    let rules = format!(
        r#"sources: {{inline: false, allow: ["oci://{host}/{{namespace}}/", "oci://{host}/common/", "oci://127.0.0.1:1/"]}}"#
    );
    let guarded = Guarded::spawn(&mut command_for(&registry), policy("enforce", &rules)).await;

    for name in ["team-a/app", "common/outer"] {
        let call = Call::new(&format!("oci://{host}/{name}:1"));
        guarded.allows(&call.clone().tenant("team-a")).await;
        for other in ["team-b", "team"] {
            guarded.refuses(&call.clone().tenant(other), "sources.allow", "team-a/app:1").await;
        }
        guarded.refuses(&call, "sources.allow", "team-a/app:1").await;
    }
    guarded.refuses(&Call::evaluating("1"), "sources.inline", "spec.source holds code").await;
    assert_contains(fatal(&guarded.run(&Call::new("oci://127.0.0.1:1/app")).await), "--allow-source");

    let audited = Guarded::spawn(&mut command_for(&registry), policy("audit", &rules)).await;
    audited.allows(&Call::new(&format!("oci://{host}/team-a/app:1")).tenant("team-b")).await;
    assert_eq!(audited.server.logged("the policy would refuse a call").await["rule"], "sources.allow");
}

#[tokio::test]
async fn allow_covers_local_files_too() {
    let root = directory(&[("team-a/main.k", PACKAGE[1].1), ("team-ab/main.k", PACKAGE[1].1)]);
    let root = root.path().to_str().unwrap();
    let rules = format!(r#"sources: {{allow: ["{root}/{{namespace}}"]}}"#);
    let guarded = Guarded::start(&one_entry("enforce", &rules), &["--source-root", root]).await;
    guarded.allows(&Call::new(&format!("{root}/team-ab")).tenant("team-ab")).await;
    for source in ["team-ab", "team-a/../team-ab"] {
        guarded
            .refuses(&Call::new(&format!("{root}/{source}")).tenant("team-a"), "sources.allow", "team-ab")
            .await;
    }
    let importing =
        Call::evaluating("1").spec("dependencies", format!("b = {{ path = \"{root}/team-ab\" }}"));
    guarded.refuses(&importing.tenant("team-a"), "sources.allow", "team-ab").await;
}

#[tokio::test]
async fn a_tenant_without_the_operators_logins_needs_its_own() {
    let registry = Registry::start(Access::Password);
    let host = &*registry.host;
    registry.push("app", "1", &PACKAGE).await;
    let policy = "version: 1\ntenants: [{name: teams, match: {namespaces: [team-a]}, sources: {operatorLogins: false}}, {name: rest}]";
    let docker = json!({"auths": {host: {"username": ALICE.0, "password": ALICE.1}}});
    let docker = directory(&[("config.json", &docker.to_string())]);
    let variables = [("KCL_SRC_URL", host), ("KCL_SRC_USERNAME", ALICE.0), ("KCL_SRC_PASSWORD", ALICE.1)];
    for variables in [&variables[..], &[("DOCKER_CONFIG", docker.path().to_str().unwrap())]] {
        let mut command = command_for(&registry);
        let guarded =
            Guarded::spawn(command.envs(variables.iter().copied()), directory(&[("policy.yaml", policy)]))
                .await;
        let call = Call::new(&format!("oci://{host}/app:1"));
        guarded.allows(&call.clone().tenant("platform")).await;
        let call = call.tenant("team-a");
        guarded.refuses(&call, "sources.operatorLogins", "wants credentials").await;
        guarded
            .allows(&call.spec("credentials", json!({"url": host, "username": ALICE.0, "password": ALICE.1})))
            .await;
    }
}

#[tokio::test]
async fn a_link_cannot_lead_out_of_allow() {
    let files = [("team-a/keep", ""), ("team-b/main.k", PACKAGE[1].1), ("common/main.k", PACKAGE[1].1)];
    let root = directory(&files);
    let root = root.path().to_str().unwrap();
    for target in ["team-b", "common"] {
        fs::create_dir(format!("{root}/team-a/{target}")).unwrap();
        symlink(format!("../../{target}/main.k"), format!("{root}/team-a/{target}/main.k")).unwrap();
    }
    let rules = format!(
        r#"match: {{namespaces: ["team-*"]}}, sources: {{allow: ["{root}/{{namespace}}", "{root}/common"]}}"#
    );
    let policy = format!("{}- {{name: rest}}\n", one_entry("enforce", &rules));
    let guarded = Guarded::start(&policy, &["--source-root", root]).await;
    let linked = |target: &str| Call::new(&format!("{root}/team-a/{target}"));
    guarded.allows(&linked("common").tenant("team-a")).await;
    guarded.allows(&linked("team-b").tenant("platform")).await;
    assert_contains(fatal(&guarded.run(&linked("team-b").tenant("team-a")).await), "sources.allow");
}

#[tokio::test]
async fn a_redirect_cannot_lead_out_of_allow() {
    let web = WebServer::https(|seen| match seen.target.strip_prefix("/team-a/to") {
        Some(target) => Reply::status(302).with("location", target),
        None => Reply::ok(PACKAGE[1].1),
    });
    let url = &web.url;
    let rules = format!(
        r#"match: {{namespaces: ["team-*"]}}, sources: {{allow: ["{url}/{{namespace}}/", "{url}/common/"]}}"#
    );
    let policy = format!("{}- {{name: rest}}\n", one_entry("enforce", &rules));
    let mut command = Server::command();
    command.env("SSL_CERT_FILE", authority_file()).args(["--allow-source", url]);
    let guarded = Guarded::spawn(&mut command, directory(&[("policy.yaml", &policy)])).await;
    let redirected = |target: &str| Call::new(&format!("{url}/team-a/to/{target}/main.k"));
    guarded.allows(&redirected("team-a").tenant("team-a")).await;
    guarded.allows(&redirected("common").tenant("team-a")).await;
    guarded.allows(&redirected("team-b").tenant("platform")).await;
    guarded.refuses(&redirected("team-b").tenant("team-a"), "sources.allow", "it redirects").await;

    // Tenants still share one download of what is common.
    for tenant in ["team-a", "team-b"] {
        guarded.allows(&Call::new(&format!("{url}/common/shared.k")).tenant(tenant)).await;
    }
    let count = |target: &str| web.seen().iter().filter(|seen| seen.target == target).count();
    assert_eq!([count("/team-b/main.k"), count("/common/shared.k")], [1, 1]);
}

#[tokio::test]
async fn the_default_source_is_open_only_to_a_step_that_runs_it() {
    let root = directory(&[("default/main.k", PACKAGE[1].1), ("given/main.k", "a = 1")]);
    let root = root.path().to_str().unwrap();
    fs::write(format!("{root}/dependencies"), format!("given = {{ path = \"{root}/given\" }}")).unwrap();
    let mut command = Server::command();
    command.env("FUNCTION_KCL_DEFAULT_SOURCE", format!("{root}/default"));
    command.args(["--dependencies", &format!("{root}/dependencies")]);
    let guarded = Guarded::spawn(&mut command, policy("enforce", "sources: {allow: []}")).await;
    guarded.allows(&Call::new("")).await;
    let call = Call::new("import given\nitems = []");
    guarded.allows(&call).await;
    let importing = call.spec("dependencies", format!("b = {{ path = \"{root}/default\" }}"));
    guarded.refuses(&importing, "sources.allow", "default").await;
}
