//! One authority, and one certificate for loopback that every test server presents.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;

use super::run;

/// ECR, Artifact Registry, ACR and another registry. Only a test's own `/etc/hosts` may resolve them.
pub const CLOUD_HOSTS: [&str; 4] = [
    "123456789012.dkr.ecr.eu-west-1.amazonaws.com",
    "europe-docker.pkg.dev",
    "team.azurecr.io",
    "other.example",
];

static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
    let issue = |arguments: &str| {
        let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        run(Command::new("openssl")
            .args(common.split(' '))
            .args(arguments.split_whitespace())
            .current_dir(&directory))
    };
    issue("-subj /CN=authority -keyout ca.key -out ca.crt");
    issue(&format!(
        "-subj /CN=localhost -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1,IP:10.77.0.5,IP:11.77.0.5,DNS:{}",
        CLOUD_HOSTS.join(",DNS:")
    ));
    directory
});

/// What `SSL_CERT_FILE` must name for the test servers to be trusted.
pub fn authority_file() -> PathBuf {
    DIRECTORY.join("ca.crt")
}

/// Holds `tls.crt` and `tls.key`.
pub(super) fn directory() -> &'static Path {
    &DIRECTORY
}

/// Also makes it the process's default, which HTTP clients use.
#[expect(deprecated, reason = "the product itself uses ring")]
pub(super) fn provider() -> Arc<CryptoProvider> {
    let _ = rustls::crypto::ring::default_provider().install_default();
    CryptoProvider::get_default().unwrap().clone()
}
