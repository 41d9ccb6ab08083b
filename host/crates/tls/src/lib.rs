//! The three files of mutual TLS, as Crossplane's Secrets hold them for a server and for a client alike.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const AUTHORITY: &str = "ca.crt";
const HTTP_2: &[u8] = b"h2";

#[derive(Clone, PartialEq, Eq)]
pub struct Files {
    certificate: Vec<u8>,
    key: Vec<u8>,
    authority: Vec<u8>,
}

impl Files {
    pub fn read(directory: &Path) -> Result<Self> {
        let read = |name| {
            let path = directory.join(name);
            let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            anyhow::Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
        };
        Ok(Self { certificate: read(CERTIFICATE)?, key: read(KEY)?, authority: read(AUTHORITY)? })
    }

    pub fn server_config(&self) -> Result<Arc<ServerConfig>> {
        let clients =
            WebPkiClientVerifier::builder_with_provider(self.roots()?.into(), provider()).build()?;
        let key = self.key()?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_single_cert(certificates(&self.certificate, CERTIFICATE)?, key)
            .with_context(mismatch)?;
        config.alpn_protocols = vec![HTTP_2.to_vec()];
        Ok(config.into())
    }

    pub fn client_config(&self) -> Result<Arc<ClientConfig>> {
        let mut config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(self.roots()?)
            .with_client_auth_cert(certificates(&self.certificate, CERTIFICATE)?, self.key()?)
            .with_context(mismatch)?;
        config.alpn_protocols = vec![HTTP_2.to_vec()];
        Ok(config.into())
    }

    fn roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        for certificate in certificates(&self.authority, AUTHORITY)? {
            roots.add(certificate).with_context(|| format!("{AUTHORITY} is not a usable certificate"))?;
        }
        Ok(roots)
    }

    fn key(&self) -> Result<PrivateKeyDer<'static>> {
        // The parser's error is dropped, because it can quote the key.
        let key = PrivateKeyDer::from_pem_slice(&self.key).ok();
        key.with_context(|| format!("{KEY} holds no unencrypted private key in PEM"))
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn mismatch() -> String {
    format!("{KEY} cannot be used with {CERTIFICATE}")
}

fn certificates(pem: &[u8], name: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().unwrap_or_default();
    ensure!(!found.is_empty(), "{name} holds no certificate in PEM, or a damaged one");
    Ok(found)
}
