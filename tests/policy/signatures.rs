//! `sources.signedBy`, with the real cosign. `scripts/with-cosign` puts both versions on the PATH.

use std::fs;
use std::path::Path;

use super::sources::{PACKAGE, command_for};
use super::*;
use crate::sources::origins::{Access, Registry, Reply, WebServer, authority_file, manifest};

/// Its home is a new directory, and every public service is turned off.
fn cosign(version: u8, home: &Path, arguments: &str) {
    let mut command = Command::new(format!("cosign-{version}"));
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir(home);
    command.env("HOME", home).env("COSIGN_PASSWORD", "").env("SSL_CERT_FILE", authority_file());
    let finished = run(command.args(arguments.split_whitespace()));
    assert_eq!(finished.code, Some(0), "cosign {arguments}: {}", finished.stderr);
}

/// `docker-registry` has no referrers API. This serves its fallback index there, and hides the fallback.
fn with_referrers_api(registry: &Registry) -> WebServer {
    let host = registry.host.clone();
    WebServer::https(move |seen| {
        let target = seen.target.replace("/referrers/sha256:", "/manifests/sha256-");
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*", "--cacert"]).arg(authority_file());
        curl.args([
            "--header",
            &format!("accept: {}", seen.header("accept")),
            &format!("https://{host}{target}"),
        ]);
        let output = curl.output().unwrap();
        let is_found = output.status.success() && !seen.target.contains("/manifests/sha256-");
        if is_found { Reply::ok(output.stdout) } else { Reply::status(404) }
    })
}

const OFFLINE: &str = "--yes --tlog-upload=false --use-signing-config=false";

#[tokio::test]
#[ignore = "needs cosign: scripts/with-cosign"]
async fn only_a_signature_by_a_listed_key_for_that_digest_counts() {
    let (registry, home) = (Registry::start(Access::Public), directory(&[("predicate.json", "{}")]));
    let (host, path) = (&registry.host, &home.path().to_owned());
    cosign(2, path, "generate-key-pair --output-key-prefix platform");
    cosign(3, path, "generate-key-pair --output-key-prefix stranger");
    let push = async |name: &str, dependencies: &str| {
        let files = [("kcl.mod", &*manifest(name, "1", dependencies)), PACKAGE[1]];
        format!("{host}/{name}@{}", registry.push(name, "1", &files).await)
    };
    let sign = |version, key: &str, flags: &str, name: &str| {
        cosign(version, path, &format!("sign {OFFLINE} --key {key}.key {flags} {name}"));
    };
    let forms = [
        ("tag", 2, ""),
        ("bundle", 3, ""),
        ("early-bundle", 2, "--new-bundle-format"),
        ("late-tag", 3, "--new-bundle-format=false"),
    ];
    for (name, version, flags) in forms {
        let package = push(name, "").await;
        sign(version, "stranger", flags, &package);
        sign(version, "platform", flags, &package);
        sign(version, "stranger", flags, &push(&format!("strange-{name}"), "").await);
    }
    push("unsigned", "").await;
    push("exempt", "").await;
    let attested = push("attested", "").await;
    cosign(
        3,
        path,
        &format!("attest {OFFLINE} --key platform.key --predicate predicate.json --type custom {attested}"),
    );
    for name in ["unsigned", "exempt"] {
        let dependency = format!("{name} = {{ oci = \"oci://{host}/{name}\", tag = \"1\" }}");
        sign(3, "platform", "", &push(&format!("needs-{name}"), &dependency).await);
    }
    // A true signature, filed under a package that it is not about.
    for (name, version, suffix) in [("moved-tag", 2, ".sig"), ("moved-bundle", 3, "")] {
        let signed = push(name, "").await;
        sign(version, "platform", "", &signed);
        let other = registry.push(name, "1", &PACKAGE).await;
        let tag = |digest: &str| format!("{}{suffix}", digest.replace(':', "-"));
        registry.copy_tag(name, &tag(signed.split_once('@').unwrap().1), &tag(&other)).await;
    }

    let rules = format!(r#"sources: {{signedBy: [platform.pub], unsigned: ["oci://{host}/exempt"]}}"#);
    let policy = format!(
        "{}- {{name: rest}}\n",
        one_entry("enforce", &format!("match: {{namespaces: [team-a]}}, {rules}"))
    );
    fs::write(path.join("policy.yaml"), policy).unwrap();
    let (front, mut command) = (with_referrers_api(&registry), command_for(&registry));
    let guarded = Guarded::spawn(command.arg(format!("--allow-source=oci://{}", front.host)), home).await;
    let call = |name: &str| Call::new(&format!("oci://{host}/{name}:1")).tenant("team-a");
    for (name, ..) in forms {
        guarded.allows(&call(name)).await;
        guarded
            .refuses(&call(&format!("strange-{name}")), "sources.signedBy", "none of the keys has signed")
            .await;
    }
    for name in ["unsigned", "attested", "needs-unsigned", "moved-tag", "moved-bundle"] {
        guarded.allows(&call(name).tenant("other")).await;
        guarded.refuses(&call(name), "sources.signedBy", "none of the keys has signed").await;
    }
    guarded.allows(&call("needs-exempt")).await;
    let referred = |name: &str| Call::new(&format!("oci://{}/{name}:1", front.host)).tenant("team-a");
    guarded.allows(&referred("bundle")).await;
    guarded.refuses(&referred("strange-bundle"), "sources.signedBy", "none of the keys has signed").await;

    // A key is read again as the policy is, and what the old one let in is not served.
    fs::copy(path.join("stranger.pub"), path.join("new.pub")).unwrap();
    fs::rename(path.join("new.pub"), path.join("platform.pub")).unwrap();
    guarded.lines("loaded the policy", 2).await;
    guarded.allows(&call("strange-tag")).await;
    guarded.refuses(&call("needs-exempt"), "sources.signedBy", "none of the keys has signed").await;
}
