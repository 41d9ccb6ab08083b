//! `credentials.provider`, against mocks of the clouds' documented exchanges.
//!
//! Each test has a network of its own. The registries' names lead to its loopback, and so does every
//! endpoint variable.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;

use super::origins::{CLOUD_HOSTS, Reply, Seen, WebServer, is_isolated, one_package_of, swap_volume};
use super::{program, server_command};
use crate::support::*;

const ECR: &str = CLOUD_HOSTS[0];
const GAR: &str = CLOUD_HOSTS[1];
const ACR: &str = CLOUD_HOSTS[2];
const OTHER: &str = CLOUD_HOSTS[3];
const ZERO_GUID: &str = "00000000-0000-0000-0000-000000000000";

fn has_own_names() -> bool {
    let hosts = CLOUD_HOSTS.join(" ");
    is_isolated(&format!(
        r#"h=$(mktemp) && echo "127.0.0.1 {hosts}" >"$h" && mount --bind "$h" /etc/hosts && rm "$h""#
    ))
}

fn form(request: &Seen) -> HashMap<String, String> {
    assert_eq!(request.header("content-type"), "application/x-www-form-urlencoded");
    let url = reqwest::Url::parse(&format!("http://a/?{}", String::from_utf8_lossy(&request.body))).unwrap();
    url.query_pairs().into_owned().collect()
}

/// Every token is made from the pod's, so a registry sees when that has been replaced.
struct Clouds {
    services: WebServer,
    registries: WebServer,
    volume: tempfile::TempDir,
}

impl Clouds {
    /// Its tokens last for `life`.
    fn start(life: Duration) -> Self {
        let volume = directory(&[]);
        swap_volume(volume.path(), 1, &[("token", "secret-1\n")]);
        let (token_file, package) = (volume.path().join("token"), program("", "\"pulled\""));
        let registry = one_package_of(&package, None);
        Self {
            services: WebServer::http(move |request| service(request, life, &token_file)),
            registries: WebServer::on_port_443(move |request| {
                gate(request, life).unwrap_or_else(|| registry(request))
            }),
            volume,
        }
    }

    /// A confined server, with the variables that the cloud's webhook would set.
    fn command(&self, identity: &str) -> std::process::Command {
        let (url, file) = (&self.services.url, self.volume.path().join("token"));
        let mut command = server_command(&CLOUD_HOSTS.map(|host| format!("oci://{host}")));
        command.env("GCE_METADATA_HOST", &self.services.host).env("AZURE_AUTHORITY_HOST", format!("{url}/"));
        command.env("AWS_ENDPOINT_URL_STS", format!("{url}/sts")).env("AWS_ENDPOINT_URL_ECR", url);
        match identity {
            "irsa" => command.env("AWS_ROLE_ARN", "arn:role").env("AWS_WEB_IDENTITY_TOKEN_FILE", file),
            "pod" => command
                .env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{url}/v1/credentials"))
                .env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file),
            "azure" => command
                .envs([("AZURE_TENANT_ID", "tenant"), ("AZURE_CLIENT_ID", "client")])
                .env("AZURE_FEDERATED_TOKEN_FILE", file),
            _ => &mut command,
        };
        command
    }

    fn has_seen(&self, (username, password): (&str, &str)) -> bool {
        self.registries.seen().iter().any(|request| request.is_from((username, password)))
    }
}

fn unix_time(life: Duration) -> u64 {
    (SystemTime::UNIX_EPOCH.elapsed().unwrap() + life).as_secs()
}

fn acr_token(secret: &str, life: Duration) -> String {
    format!("{secret}.{}.signature", URL_SAFE_NO_PAD.encode(json!({"exp": unix_time(life)}).to_string()))
}

fn service(request: &Seen, life: Duration, token_file: &Path) -> Reply {
    let end = if life.is_zero() { "2020-01-01T00:00:00Z" } else { "2999-01-01T00:00:00Z" };
    let reply = match (&*request.method, &*request.target) {
        ("POST", "/sts") => {
            let form = form(request);
            let fields = ["Action", "Version", "RoleArn"].map(|name| &*form[name]);
            assert_eq!(fields, ["AssumeRoleWithWebIdentity", "2011-06-15", "arn:role"]);
            assert!(form["RoleSessionName"].len() >= 2);
            format!(
                "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\n\
                 <SessionToken>{}</SessionToken><SecretAccessKey>key</SecretAccessKey>\
                 <Expiration>{end}</Expiration><AccessKeyId>ID</AccessKeyId>\n\
                 </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
                form["WebIdentityToken"]
            )
        }
        ("GET", "/v1/credentials") => {
            let token = request.header("authorization");
            json!({"AccessKeyId": "ID", "SecretAccessKey": "key", "Token": token, "Expiration": end})
                .to_string()
        }
        ("POST", "/") if request.header("x-amz-security-token") == "secret-powerless" => {
            return Reply { status: 400, ..Reply::ok(r#"{"__type": "AccessDeniedException"}"#) };
        }
        ("POST", "/") => {
            assert!(request.header("x-amz-target").ends_with("_V20150921.GetAuthorizationToken"));
            assert!(request.header("authorization").starts_with("AWS4-HMAC-SHA256 Credential=ID/"));
            assert!(request.header("authorization").contains("/eu-west-1/ecr/aws4_request"));
            let token = STANDARD.encode(format!("AWS:{}", request.header("x-amz-security-token")));
            json!({"authorizationData": [{"authorizationToken": token, "expiresAt": unix_time(life) as f64}]})
                .to_string()
        }
        ("POST", "/tenant/oauth2/v2.0/token") => {
            let form = form(request);
            assert_eq!([&form["grant_type"], &form["client_id"]], ["client_credentials", "client"]);
            assert_eq!(
                form["client_assertion_type"],
                "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
            );
            assert_eq!(form["scope"], "https://containerregistry.azure.net/.default");
            json!({"access_token": form["client_assertion"], "expires_in": life.as_secs()}).to_string()
        }
        ("GET", "/computeMetadata/v1/instance/service-accounts/default/token") => {
            assert_eq!(request.header("metadata-flavor"), "Google");
            let Ok(token) = std::fs::read_to_string(token_file) else { return Reply::status(503) };
            json!({"access_token": token.trim(), "expires_in": life.as_secs(), "token_type": "Bearer"})
                .to_string()
        }
        _ => return Reply::status(404),
    };
    let (status, body) = match &*request.target {
        _ if reply.contains("secret-unrouted") => (404, "default backend - 404".to_owned()),
        _ if reply.contains("secret-gateway") => (403, json!({"error": "Forbidden"}).to_string()),
        _ if !reply.contains("secret-revoked") => (200, reply),
        "/sts" => {
            (403, format!("<ErrorResponse><Error><Code>AccessDenied</Code>{reply}</Error></ErrorResponse>"))
        }
        "/tenant/oauth2/v2.0/token" => {
            (403, json!({"error": "invalid_client", "error_description": reply}).to_string())
        }
        _ => (403, reply),
    };
    Reply { status, ..Reply::ok(body) }
}

fn password(request: &Seen, username: &str) -> Option<String> {
    let pair = STANDARD.decode(request.header("authorization").strip_prefix("Basic ")?).ok()?;
    Some(String::from_utf8(pair).ok()?.strip_prefix(username)?.strip_prefix(':')?.to_owned())
}

/// None lets the request through to the package.
fn gate(request: &Seen, life: Duration) -> Option<Reply> {
    let host = request.header("host");
    let username = HashMap::from([(ECR, "AWS"), (GAR, "oauth2accesstoken"), (ACR, ZERO_GUID)]).remove(host);
    let is_known =
        username.and_then(|name| password(request, name)).is_some_and(|it| it.starts_with("secret-"));
    let challenge = |text: &str| Some(Reply::status(401).with("www-authenticate", text));
    match request.target.split('?').next().unwrap() {
        "/oauth2/exchange" if form(request)["access_token"] == "secret-powerless" => {
            Some(Reply { status: 401, ..Reply::ok(r#"{"errors": [{"code": "UNAUTHORIZED"}]}"#) })
        }
        "/oauth2/exchange" => {
            let form = form(request);
            assert_eq!(
                [&form["grant_type"], &form["service"], &form["tenant"]],
                ["access_token", ACR, "tenant"]
            );
            Some(Reply::ok(json!({"refresh_token": acr_token(&form["access_token"], life)}).to_string()))
        }
        "/token" if is_known => Some(Reply::ok(r#"{"token": "pull"}"#)),
        "/v2/away/manifests/1" => challenge(&format!("Bearer realm=\"https://{OTHER}/token\"")),
        _ if host == ECR && is_known || request.header("authorization") == "Bearer pull" => None,
        _ if host == ECR || host == OTHER => challenge("Basic"),
        _ => challenge(&format!("Bearer realm=\"https://{host}/token\",service=\"{host}\"")),
    }
}

fn pulling(host: &str, repository: &str, provider: &str) -> Call {
    Call::new(&format!("oci://{host}/{repository}:1"))
        .spec("credentials", json!({"url": host, "provider": provider}))
}

const IDENTITIES: [(&str, &str, &str, &str); 4] = [
    ("irsa", "aws", ECR, "AWS"),
    ("pod", "aws", ECR, "AWS"),
    ("gke", "gcp", GAR, "oauth2accesstoken"),
    ("azure", "azure", ACR, ZERO_GUID),
];

#[tokio::test]
async fn each_identity_pulls_and_is_renewed_from_the_replaced_token_until_it_is_revoked() {
    if !has_own_names() {
        return;
    }
    let clouds = Clouds::start(Duration::ZERO);
    for (round, (identity, provider, host, username)) in (1_usize..).zip(IDENTITIES) {
        let replace = |step: usize, token: &str| {
            swap_volume(clouds.volume.path(), 10 * round + step, &[("token", token)])
        };
        replace(0, "secret-first");
        let server = Server::spawn(clouds.command(identity).arg("--source-refresh-interval=50ms")).await;
        let call = pulling(host, "app", provider);
        assert_eq!(server.client().value(&call).await, "pulled", "{identity}");

        let renewed = format!("secret-{identity}");
        replace(1, &renewed);
        eventually("the new token", async || {
            let passwords = clouds.registries.seen().into_iter().filter_map(|it| password(&it, username));
            passwords.into_iter().find(|password| password.starts_with(&renewed))
        })
        .await;
        replace(2, "secret-revoked");
        let refusal = eventually("the refusal", async || {
            server.client().run(&call).await.fatal_message().map(str::to_owned)
        });
        let refusal = refusal.await;
        assert_contains(&refusal, &format!("source oci://{host}/app:1: provider {provider}: "));
        assert_contains(&refusal, "refused the pod's identity (403 Forbidden); check");
        assert!(!refusal.contains("secret-") && !server.lines().concat().contains("secret-"));
    }
}

#[tokio::test]
async fn only_a_services_own_refusal_ends_access() {
    if !has_own_names() {
        return;
    }
    let clouds = Clouds::start(Duration::ZERO);
    for (round, (identity, provider, host, _)) in (1_usize..).zip([IDENTITIES[0], IDENTITIES[3]]) {
        let replace = |step: usize, token: &str| {
            swap_volume(clouds.volume.path(), 10 * round + step, &[("token", token)])
        };
        replace(0, "secret-first");
        let server = Server::spawn(clouds.command(identity).arg("--source-refresh-interval=50ms")).await;
        let call = pulling(host, "app", provider);
        assert_eq!(server.client().value(&call).await, "pulled");
        for (step, token, cause) in
            [(1, "secret-unrouted", "answered 404"), (2, "secret-gateway", "answered 403")]
        {
            replace(step, token);
            eventually("the failed check", async || server.lines().concat().contains(cause).then_some(()))
                .await;
            assert_eq!(server.client().value(&call).await, "pulled", "{identity} {token}");
        }
        replace(3, "secret-powerless");
        let refusal = eventually("the refusal", async || {
            server.client().run(&call).await.fatal_message().map(str::to_owned)
        });
        assert_contains(&refusal.await, "CR refused the pod's identity");
    }
}

#[tokio::test]
async fn a_token_is_kept_while_it_lasts_and_goes_only_to_its_own_cloud() {
    if !has_own_names() {
        return;
    }
    let clouds = Clouds::start(Duration::from_secs(3600));
    for (identity, provider, host, _) in IDENTITIES {
        let server = Server::spawn(clouds.command(identity).env("OCI_REG_PLAIN_HTTP", "on")).await;
        let without_url = |host: &str| {
            Call::new(&format!("oci://{host}/second:1")).spec("credentials", json!({"provider": provider}))
        };
        assert_eq!(server.client().value(&pulling(host, "app", provider)).await, "pulled");
        let asked = clouds.services.seen().len();
        assert_eq!(server.client().value(&without_url(host)).await, "pulled");

        let server = Server::spawn(&mut clouds.command(identity)).await;
        for other in CLOUD_HOSTS.into_iter().filter(|other| *other != host) {
            let response = server.client().run(&pulling(other, "app", provider)).await;
            assert_contains(fatal(&response), "is not a registry of the pod's cloud");
            assert_contains(fatal(&server.client().run(&without_url(other)).await), "wants credentials");
        }
        assert_contains(
            fatal(&server.client().run(&pulling(host, "app", "basic")).await),
            "wants credentials",
        );
        assert_eq!(clouds.services.seen().len(), asked, "{identity}");
        assert_contains(
            fatal(&server.client().run(&pulling(host, "away", provider)).await),
            "outside the cloud",
        );
    }
    let seen = clouds.registries.seen();
    assert!(seen.iter().all(|it| it.header("host") != OTHER || it.header("authorization").is_empty()));
}

#[tokio::test]
async fn the_identity_is_the_operators_login() {
    if !has_own_names() {
        return;
    }
    let clouds = Clouds::start(Duration::from_secs(3600));
    let mut insecure = pulling(ECR, "app", "aws");
    insecure.input["metadata"] = json!({"annotations": {"krm.kcl.dev/allow-insecure-source": "true"}});
    let distrusting = Server::spawn(clouds.command("irsa").env_remove("SSL_CERT_FILE")).await;
    assert_contains(fatal(&distrusting.client().run(&insecure).await), "certificate");
    assert!(!clouds.has_seen(("AWS", "secret-1")));

    let policy = "version: 1\ntenants:\n- {name: a, match: {namespaces: [a]}, sources: {operatorLogins: false}}\n- name: b";
    let policy = directory(&[("policy.yaml", policy)]);
    let server =
        Server::spawn(clouds.command("irsa").arg("--policy").arg(policy.path().join("policy.yaml"))).await;
    let call = pulling(ECR, "app", "aws");
    assert_eq!(server.client().value(&call.clone().tenant("b")).await, "pulled");
    assert!(clouds.has_seen(("AWS", "secret-1")));
    assert_contains(fatal(&server.client().run(&call.clone().tenant("a")).await), "sources.operatorLogins");

    let nobody = Server::spawn(&mut clouds.command("none")).await;
    for (call, cause) in [
        (call, "AWS_WEB_IDENTITY_TOKEN_FILE (IRSA)"),
        (pulling(ACR, "app", "azure"), "AZURE_FEDERATED_TOKEN_FILE is not set"),
        (pulling(ECR, "app", "AWS"), "provider: expected basic, aws, azure or gcp"),
    ] {
        assert_contains(fatal(&nobody.client().run(&call).await), cause);
    }
}
