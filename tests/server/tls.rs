use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use crate::support::*;

const SERVER_NAME: &str = "function-kcl.crossplane-system";

impl Chain {
    /// As the kubelet mounts a Secret, and swaps in a new version of it.
    fn mount(&self, secret: &Path, version: &str) {
        fs::create_dir(secret.join(version)).unwrap();
        for (name, ours) in [("tls.crt", "server.crt"), ("tls.key", "server.key"), ("ca.crt", "ca.crt")] {
            fs::write(secret.join(version).join(name), self.read(ours)).unwrap();
            let _ = std::os::unix::fs::symlink(format!("..data/{name}"), secret.join(name));
        }
        std::os::unix::fs::symlink(version, secret.join("..next")).unwrap();
        fs::rename(secret.join("..next"), secret.join("..data")).unwrap();
    }

    async fn serve(&self) -> (Server, TempDir) {
        let secret = directory(&[]);
        self.mount(secret.path(), "..1");
        (Server::spawn(Server::command().env("TLS_SERVER_CERTS_DIR", secret.path())).await, secret)
    }

    /// It trusts this chain's CA, and shows the client certificate of `identity`.
    fn client(&self, server: &Server, identity: Option<&Self>) -> Client {
        let mut tls = ClientTlsConfig::new()
            .domain_name(SERVER_NAME)
            .ca_certificate(Certificate::from_pem(self.read("ca.crt")));
        if let Some(chain) = identity {
            tls = tls.identity(Identity::from_pem(chain.read("client.crt"), chain.read("client.key")));
        }
        let endpoint = Endpoint::from_shared(format!("https://{}", server.address)).unwrap();
        Client::new(endpoint.tls_config(tls).unwrap().connect_lazy())
    }
}

async fn is_served(client: &Client) -> bool {
    client.try_run(&Call::new("")).await.is_ok()
}

#[tokio::test]
async fn only_a_client_with_a_certificate_from_the_ca_is_served() {
    let (chain, stranger) = (Chain::new(), Chain::new());
    let (server, _secret) = chain.serve().await;
    assert!(!is_served(&chain.client(&server, None)).await);
    assert_contains(
        server.logged("the TLS handshake failed").await["error"].as_str().unwrap(),
        "no certificates",
    );
    assert!(!is_served(&chain.client(&server, Some(&stranger))).await);
    assert!(!is_served(&server.client()).await);
    assert_eq!(chain.client(&server, Some(&chain)).value(&Call::evaluating("1")).await, 1);
}

#[tokio::test]
async fn new_certificates_serve_without_a_restart_and_broken_ones_do_not() {
    let (old, new) = (Chain::new(), Chain::new());
    let (server, secret) = old.serve().await;
    let connected = old.client(&server, Some(&old));
    assert!(is_served(&connected).await);

    new.mount(secret.path(), "..2");
    assert!(is_served(&new.client(&server, Some(&new))).await);
    assert!(!is_served(&new.client(&server, Some(&old))).await);
    assert!(is_served(&connected).await);

    fs::write(secret.path().join("tls.key"), old.read("server.key")).unwrap();
    assert!(is_served(&new.client(&server, Some(&new))).await);
    server.logged("keeping the old certificates").await;
}

#[test]
fn a_bad_certificate_stops_start_up_with_one_line_that_names_it() {
    let chain = Chain::new();
    let cases = [
        ("tls.crt", String::new(), "tls.crt holds no certificate"),
        ("ca.crt", chain.read("ca.key"), "ca.crt holds no certificate"),
        ("tls.key", chain.read("server.crt"), "tls.key holds no unencrypted private key"),
        ("tls.key", chain.read("client.key"), "tls.key cannot be used with tls.crt"),
    ];
    for (name, text, cause) in cases {
        let secret = directory(&[]);
        chain.mount(secret.path(), "..1");
        fs::write(secret.path().join(name), text).unwrap();
        let finished = run(Server::command().arg("--tls-certs-dir").arg(secret.path()));
        assert_eq!((finished.code, finished.stderr.lines().count()), (Some(1), 1), "{finished:?}");
        assert_contains(&finished.stderr, &format!("--tls-certs-dir: {cause}"));
    }
}

#[tokio::test]
async fn no_program_reads_the_key_even_beneath_a_source_root() {
    let chain = Chain::new();
    let program = "import file\nitems = [{key = file.read(\"tls/tls.key\")}]";
    let root =
        directory(&[("kcl.mod", "[package]\nname = \"app\"\n"), ("main.k", program), ("tls/.keep", "")]);
    let secret = root.path().join("tls");
    chain.mount(&secret, "..1");
    let mut command = Server::command();
    let server =
        Server::spawn(command.arg("--tls-certs-dir").arg(&secret).arg("--source-root").arg(root.path()))
            .await;
    for source in [root.path(), &secret.join("tls.key")] {
        let response = chain.client(&server, Some(&chain)).run(&Call::new(source.to_str().unwrap())).await;
        assert!(!fatal(&response).contains("PRIVATE KEY"));
    }
}
