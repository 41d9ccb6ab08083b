//! Mutual TLS, with certificates that may change while the server runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const AUTHORITY: &str = "ca.crt";

pub struct Certificates {
    directory: PathBuf,
    /// What the directory held at the last look, usable or not. `None` if it could not be read.
    seen: Option<Files>,
    config: Arc<ServerConfig>,
}

impl Certificates {
    pub fn load(directory: &Path) -> Result<Self> {
        let files = Files::read(directory)?;
        Ok(Self { directory: directory.to_owned(), config: files.config()?, seen: Some(files) })
    }

    /// Reads the files again, which costs far less than the handshake that follows.
    ///
    /// While they are unusable, as in the middle of an update, the last good ones serve.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        let files = Files::read(&self.directory);
        if files.as_ref().ok() != self.seen.as_ref() {
            self.seen = files.as_ref().ok().cloned();
            match files.and_then(|files| files.config()) {
                Ok(config) => {
                    self.config = config;
                    tracing::info!("loaded new certificates");
                }
                Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the old certificates"),
            }
        }
        self.config.clone().into()
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Files {
    certificate: Vec<u8>,
    key: Vec<u8>,
    authority: Vec<u8>,
}

impl Files {
    fn read(directory: &Path) -> Result<Self> {
        let read = |name| {
            let path = directory.join(name);
            let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            anyhow::Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
        };
        Ok(Self { certificate: read(CERTIFICATE)?, key: read(KEY)?, authority: read(AUTHORITY)? })
    }

    fn config(&self) -> Result<Arc<ServerConfig>> {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is small and quick to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut roots = RootCertStore::empty();
        for certificate in certificates(&self.authority, AUTHORITY)? {
            roots.add(certificate).with_context(|| format!("{AUTHORITY} is not a usable certificate"))?;
        }
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;
        // The parser's error is dropped, because it can quote the key.
        let key = PrivateKeyDer::from_pem_slice(&self.key).ok();
        let key = key.with_context(|| format!("{KEY} holds no unencrypted private key in PEM"))?;
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_single_cert(certificates(&self.certificate, CERTIFICATE)?, key)
            .with_context(|| format!("{KEY} cannot be used with {CERTIFICATE}"))?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(config.into())
    }
}

fn certificates(pem: &[u8], name: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().unwrap_or_default();
    ensure!(!found.is_empty(), "{name} holds no certificate in PEM, or a damaged one");
    Ok(found)
}
