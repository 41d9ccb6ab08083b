//! Debian's `docker-registry`, and packages pushed to it as KCL's package manager lays them out.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use reqwest::{Certificate, Client, Method, RequestBuilder};
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{ALICE, Reply, Seen, Sources, WebServer, archive, certificate};

/// bcrypt hashes of [`ALICE`]'s and [`super::BOB`]'s passwords.
const PASSWORDS: &str = "alice:$2b$04$XojuI7ypA8XUvpMTb2JfUO5nK/2wW3mBq1VilRhH80e7Ji2kZ6u/q\n\
                         bob:$2b$04$NGyd7ZhQIElu3CwcBf6gCedQNZ91WWdZuLVkYXB3kR4n..kyLTGMO\n";
const IMAGE_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Public,
    PlainHttp,
    /// Alice or Bob, by basic authentication.
    Password,
    /// Alice alone, through a token service on another port.
    Token,
}

/// The three layouts that releases of the package manager have pushed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layer {
    OldTar,
    Tar,
    Gzip,
}

pub struct Registry {
    /// `127.0.0.1:PORT`
    pub host: String,
    pub token_service: Option<WebServer>,
    access: Access,
    process: Child,
    directory: TempDir,
    client: Client,
}

impl Registry {
    pub fn start(access: Access) -> Self {
        certificate::provider();
        let directory = tempfile::tempdir().unwrap();
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let token_service = (access == Access::Token).then(start_token_service);
        let (keys, passwords) = (certificate::directory(), directory.path().join("passwords"));
        let mut config = json!({
            "version": "0.1",
            "log": {"level": "info"},
            "storage": {"filesystem": {"rootdirectory": directory.path()}},
            "http": {"addr": host, "secret": "test"},
        });
        if access != Access::PlainHttp {
            config["http"]["tls"] = json!({"certificate": keys.join("tls.crt"), "key": keys.join("tls.key")});
        }
        if let Some(service) = &token_service {
            let realm = format!("{}/token", service.url);
            config["auth"] = json!({"token": {"realm": realm, "service": "test", "issuer": "test", "rootcertbundle": keys.join("ca.crt")}});
        } else if access == Access::Password {
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": passwords}});
        }
        fs::write(passwords, PASSWORDS).unwrap();
        fs::write(directory.path().join("config.yml"), config.to_string()).unwrap();

        let log = fs::File::create(directory.path().join("log")).unwrap();
        let mut command = Command::new("docker-registry");
        command.args(["serve", "config.yml"]).current_dir(&directory).stdout(Stdio::null()).stderr(log);
        let process = command.spawn().expect("cannot start docker-registry; `make test` installs it");
        let authority = Certificate::from_pem(&fs::read(certificate::authority_file()).unwrap()).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap();
        let mut registry = Self { host, access, process, directory, client, token_service };
        while TcpStream::connect(&registry.host).is_err() {
            assert!(registry.process.try_wait().unwrap().is_none(), "{}", registry.log());
            std::thread::sleep(Duration::from_millis(10));
        }
        registry
    }

    /// Pushes a package, and returns its manifest's digest.
    pub async fn push(&self, repository: &str, tag: &str, files: Sources<'_>) -> String {
        self.push_as(Layer::Gzip, repository, tag, files).await
    }

    pub async fn push_as(&self, layer: Layer, repository: &str, tag: &str, files: Sources<'_>) -> String {
        let (title, kind) = match layer {
            Layer::Gzip => ("package.tgz", "application/vnd.oci.image.layer.v1.tar+gzip"),
            Layer::Tar | Layer::OldTar => ("package.tar", "application/vnd.oci.image.layer.v1.tar"),
        };
        let config_kind = if layer == Layer::OldTar { kind } else { "application/vnd.oci.empty.v1+json" };
        let mut package = self.push_blob(repository, kind, archive(title, files)).await;
        package["annotations"] = json!({"org.opencontainers.image.title": title});
        let config = self.push_blob(repository, config_kind, b"{}".to_vec()).await;
        let mut manifest =
            json!({"schemaVersion": 2, "mediaType": IMAGE_MANIFEST, "config": config, "layers": [package]});
        if layer != Layer::OldTar {
            manifest["artifactType"] = kind.into();
        }
        self.push_manifest(repository, tag, &manifest).await
    }

    /// Pushes an index that lists the manifest with this digest.
    pub async fn push_index(&self, repository: &str, tag: &str, digest: &str) {
        let size = fs::metadata(self.blob_file(digest)).unwrap().len();
        let listed = json!([{"mediaType": IMAGE_MANIFEST, "digest": digest, "size": size}]);
        let index = json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": listed});
        self.push_manifest(repository, tag, &index).await;
    }

    /// Files a manifest or an index under a second tag.
    #[allow(dead_code, reason = "only the black-box tests use it")]
    pub async fn copy_tag(&self, repository: &str, from: &str, to: &str) {
        let request =
            self.request(Method::GET, repository, &self.url(repository, &format!("manifests/{from}")));
        let request =
            request.header("accept", format!("{IMAGE_MANIFEST}, application/vnd.oci.image.index.v1+json"));
        let body = request.send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap();
        self.push_manifest(repository, to, &serde_json::from_slice(&body).unwrap()).await;
    }

    /// Pushes a manifest again, with the annotation from which the package manager copies a lock's sum.
    pub async fn publish_sum(&self, repository: &str, tag: &str, digest: &str, sum: &str) {
        let mut manifest: Value = serde_json::from_slice(&fs::read(self.blob_file(digest)).unwrap()).unwrap();
        manifest["annotations"] = json!({"org.kcllang.package.sum": sum});
        self.push_manifest(repository, tag, &manifest).await;
    }

    /// Where the registry stores a manifest or a layer.
    pub fn blob_file(&self, digest: &str) -> PathBuf {
        let hex = digest.trim_start_matches("sha256:");
        self.directory.path().join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    /// How many of the product's requests it has answered whose log line holds `part`.
    pub fn pulls(&self, part: &str) -> usize {
        let is_pull =
            |line: &&str| line.contains("function-kcl-wasm/") && line.contains("response completed");
        self.log().lines().filter(is_pull).filter(|line| line.contains(part)).count()
    }

    /// Takes Alice's password away.
    pub fn revoke_alice(&self) {
        fs::write(self.directory.path().join("passwords"), PASSWORDS.split_once('\n').unwrap().1).unwrap();
    }

    pub fn stop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    fn log(&self) -> String {
        fs::read_to_string(self.directory.path().join("log")).unwrap()
    }

    async fn push_manifest(&self, repository: &str, tag: &str, manifest: &Value) -> String {
        let request =
            self.request(Method::PUT, repository, &self.url(repository, &format!("manifests/{tag}")));
        let request = request.header("content-type", manifest["mediaType"].as_str().unwrap());
        request.body(manifest.to_string()).send().await.unwrap().error_for_status().unwrap();
        sha256(manifest.to_string().as_bytes())
    }

    /// Returns its descriptor.
    async fn push_blob(&self, repository: &str, kind: &str, bytes: Vec<u8>) -> Value {
        let (digest, size) = (sha256(&bytes), bytes.len());
        let started = self
            .request(Method::POST, repository, &self.url(repository, "blobs/uploads/"))
            .send()
            .await
            .unwrap();
        let location = started.error_for_status().unwrap().headers()["location"].to_str().unwrap().to_owned();
        let upload =
            self.request(Method::PUT, repository, &format!("{location}&digest={digest}")).body(bytes);
        upload.send().await.unwrap().error_for_status().unwrap();
        json!({"mediaType": kind, "digest": digest, "size": size})
    }

    fn url(&self, repository: &str, path: &str) -> String {
        let scheme = if self.access == Access::PlainHttp { "http" } else { "https" };
        format!("{scheme}://{}/v2/{repository}/{path}", self.host)
    }

    fn request(&self, method: Method, repository: &str, url: &str) -> RequestBuilder {
        let request = self.client.request(method, url);
        match self.access {
            Access::Token => request.bearer_auth(token(repository, &["pull", "push"])),
            _ => request.basic_auth(ALICE.0, Some(ALICE.1)),
        }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Stands in for a registry with one package, and first sends `challenge` if there is one.
pub fn one_package(challenge: Option<String>) -> impl Fn(&Seen) -> Reply + Send + Sync {
    one_package_of("code", challenge)
}

pub fn one_package_of(
    code: &str,
    challenge: Option<String>,
) -> impl Fn(&Seen) -> Reply + Send + Sync + use<> {
    let layer = archive("app.tgz", &[("kcl.mod", ""), ("main.k", code)]);
    move |request| match &challenge {
        Some(challenge) if request.header("authorization").is_empty() => {
            Reply::status(401).with("www-authenticate", challenge)
        }
        _ if request.target.contains("/blobs/") => Reply::ok(layer.clone()),
        _ => Reply::ok(json!({"layers": [{"digest": sha256(&layer), "size": layer.len()}]}).to_string()),
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    let sum = ring::digest::digest(&ring::digest::SHA256, bytes);
    format!("sha256:{}", sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

/// Like public registries, it gives a stranger a token that is good for nothing.
fn start_token_service() -> WebServer {
    WebServer::https(|request| {
        let url = reqwest::Url::parse(&format!("https://service.invalid{}", request.target)).unwrap();
        let scope = url.query_pairs().find(|(name, _)| name == "scope").unwrap().1;
        let actions: &[&str] = match request.header("authorization") {
            "" => &[],
            _ if request.is_from(ALICE) => &["pull"],
            _ => return Reply::status(401),
        };
        Reply::ok(json!({"token": token(scope.split(':').nth(1).unwrap(), actions)}).to_string())
    })
}

fn token(repository: &str, actions: &[&str]) -> String {
    let keys = certificate::directory();
    let chain = [STANDARD.encode(CertificateDer::from_pem_file(keys.join("tls.crt")).unwrap())];
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let access = json!([{"type": "repository", "name": repository, "actions": actions}]);
    let claims = json!({"iss": "test", "aud": "test", "nbf": now, "exp": now + 300, "access": access});
    let signed = [json!({"typ": "JWT", "alg": "ES256", "x5c": chain}), claims]
        .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");

    let (key, random) =
        (PrivatePkcs8KeyDer::from_pem_file(keys.join("tls.key")).unwrap(), ring::rand::SystemRandom::new());
    let key =
        EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_pkcs8_der(), &random).unwrap();
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap()))
}
