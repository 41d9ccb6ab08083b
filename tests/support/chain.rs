//! Certificates for mutual TLS.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::{directory, run};

const EXTENSIONS: &str = "
[req]
distinguished_name = ca
[ca]
basicConstraints = critical, CA:TRUE
keyUsage = critical, cRLSign, keyCertSign
subjectKeyIdentifier = hash
[server]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature, keyEncipherment, dataEncipherment
extendedKeyUsage = serverAuth
subjectAltName = DNS:function-kcl, DNS:function-kcl.crossplane-system
[client]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature, keyEncipherment, dataEncipherment
extendedKeyUsage = clientAuth
subjectAltName = DNS:crossplane.crossplane-system
";

/// A CA and two leaves as Crossplane makes them: RSA 2048, PKCS#1, and all with one subject and serial.
pub struct Chain(TempDir);

impl Chain {
    pub fn new() -> Self {
        let chain = Self(directory(&[("extensions", EXTENSIONS)]));
        let openssl = |arguments: &str| {
            run(Command::new("openssl").args(arguments.split(' ')).current_dir(chain.0.path())).code
                == Some(0)
        };
        for name in ["ca", "server", "client"] {
            // Before OpenSSL 3, PKCS#1 is the default and has no flag.
            assert!(
                ["genrsa -traditional", "genrsa"]
                    .iter()
                    .any(|it| openssl(&format!("{it} -out {name}.key 2048")))
            );
            assert!(chain.read(&format!("{name}.key")).starts_with("-----BEGIN RSA PRIVATE KEY-----"));
            let subject = "/CN=Crossplane/O=Crossplane";
            assert!(openssl(&format!(
                "req -new -config extensions -key {name}.key -subj {subject} -out request"
            )));
            let signer = if name == "ca" { "-signkey ca.key" } else { "-CA ca.crt -CAkey ca.key" };
            assert!(openssl(&format!(
                "x509 -req -in request {signer} -set_serial 2022 -days 3650 -sha256 \
                 -extfile extensions -extensions {name} -out {name}.crt"
            )));
        }
        chain
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The three files of the `server` or the `client`.
    pub fn files(&self, side: &str) -> TempDir {
        let [certificate, key] = ["crt", "key"].map(|ending| self.read(&format!("{side}.{ending}")));
        directory(&[("tls.crt", &certificate), ("tls.key", &key), ("ca.crt", &self.read("ca.crt"))])
    }
}
