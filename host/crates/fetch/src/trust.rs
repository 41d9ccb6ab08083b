//! Decides which servers' certificates are trusted: the system's authorities, and the operator's besides.

use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use rustls_native_certs::load_certs_from_paths;
use rustls_platform_verifier::Verifier;
use webpki::{EndEntityCert, KeyUsage, anchor_from_trusted_cert};

use crate::error::{Error, Result};
use crate::{Settings, decode_text};

/// Where Linux systems keep their authorities. The platform's verifier skips these once `SSL_CERT_FILE` or
/// `SSL_CERT_DIR` is set. On macOS it asks the keychain in any case.
const SYSTEM_DIRECTORIES: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];
const SYSTEM_FILES: [&str; 2] = ["/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem"];

type Verdict<T> = std::result::Result<T, rustls::Error>;

#[derive(Debug)]
struct Trust {
    platform: Verifier,
    roots: Vec<CertificateDer<'static>>,
}

pub(crate) fn verified_tls(settings: &Settings) -> Result<ClientConfig> {
    let mut roots = system_roots();
    if let Some(file) = &settings.certificate_file {
        let about =
            |error: Error| error.about(format_args!("SSL_CERT_FILE {}", file.display())).into_outage();
        roots.extend(read_certificates(file).map_err(about)?);
    }
    roots.retain(|root| anchor_from_trusted_cert(root).is_ok());
    let builder = ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .map_err(no_tls)?;
    let platform =
        Verifier::new_with_extra_roots(roots.clone(), builder.crypto_provider().clone()).map_err(no_tls)?;
    // Any verifier but its own is a custom one to rustls.
    let trust = Arc::new(Trust { platform, roots });
    Ok(builder.dangerous().with_custom_certificate_verifier(trust).with_no_client_auth())
}

fn system_roots() -> Vec<CertificateDer<'static>> {
    let mut paths: Vec<_> = env::split_paths(&env::var_os("SSL_CERT_DIR").unwrap_or_default()).collect();
    if cfg!(target_os = "linux") {
        paths.extend(SYSTEM_DIRECTORIES.into_iter().chain(SYSTEM_FILES).map(Into::into));
    }
    let load = |path: &Path| match path.is_dir() {
        true => load_certs_from_paths(None, Some(path)),
        false => load_certs_from_paths(Some(path), None),
    };
    paths.iter().flat_map(|path| load(path).certs).collect()
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = fs::read(file).map_err(|error| Error::invalid(error.to_string()))?;
    let text = decode_text(&bytes)?;
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<std::result::Result<_, _>>();
    // The parser's own message can quote a line, and the file may hold a key too.
    certificates.map_err(|_| Error::invalid("it is not valid PEM"))
}

/// For a server whose own certificate is trusted. `openssl req -x509` marks it as an authority's, which
/// webpki refuses for a server, though Go and curl take it.
fn verify_trusted(certificate: &CertificateDer<'_>, name: &ServerName<'_>, now: UnixTime) -> Verdict<()> {
    let certificate = EndEntityCert::try_from(certificate).map_err(|_| CertificateError::BadEncoding)?;
    // Its dates are checked before either of these is found.
    match certificate.verify_for_usage(&[], &[], &[], now, KeyUsage::server_auth(), None, None).err() {
        Some(webpki::Error::CaUsedAsEndEntity | webpki::Error::UnknownIssuer) => {}
        Some(webpki::Error::CertExpired { .. }) => return Err(CertificateError::Expired.into()),
        Some(webpki::Error::CertNotValidYet { .. }) => return Err(CertificateError::NotValidYet.into()),
        _ => return Err(CertificateError::InvalidPurpose.into()),
    }
    match certificate.verify_is_valid_for_subject_name(name) {
        Ok(()) => Ok(()),
        // As in curl, the common name counts only where there is no other.
        Err(webpki::Error::CertNotValidForName(names))
            if names.presented.is_empty() && has_common_name(certificate.subject(), &name.to_str()) =>
        {
            Ok(())
        }
        Err(_) => Err(CertificateError::NotValidForName.into()),
    }
}

/// `subject` is DER, in which the attribute's id is followed by a type of string, a length and the text.
fn has_common_name(subject: &[u8], name: &str) -> bool {
    subject.windows(7 + name.len()).any(|window| match window {
        [6, 3, 0x55, 4, 3, _, length, text @ ..] => {
            usize::from(*length) == name.len() && text.eq_ignore_ascii_case(name.as_bytes())
        }
        _ => false,
    })
}

/// Whether a server showed a self-signed certificate, as `openssl req -x509` makes it.
fn is_an_authoritys(error: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

/// Puts rustls' text for an untrusted certificate in plain words, and returns any other as it is.
pub(crate) fn explain(cause: String) -> String {
    if cause != rustls::Error::from(CertificateError::UnknownIssuer).to_string() {
        return cause;
    }
    "its certificate is not trusted (SSL_CERT_FILE can add it, or its authority)".to_owned()
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        if self.roots.contains(certificate) {
            return verify_trusted(certificate, name, now).map(|()| ServerCertVerified::assertion());
        }
        let verdict = self.platform.verify_server_cert(certificate, intermediates, name, ocsp, now);
        verdict.map_err(
            |error| if is_an_authoritys(&error) { CertificateError::UnknownIssuer.into() } else { error },
        )
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.platform.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.platform.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.platform.supported_verify_schemes()
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub(crate) fn no_tls(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("cannot set up TLS: {cause}"))
}

#[test]
fn a_trusted_certificate_still_needs_the_right_name_and_dates() {
    use std::time::Duration;

    let make = |extra: &str| {
        let arguments =
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null -days 2";
        let mut command = std::process::Command::new("openssl");
        command
            .args(arguments.split(' '))
            .args(["-subj", "/O=other/CN=common"])
            .args(extra.split_whitespace());
        CertificateDer::from_pem_slice(&command.output().unwrap().stdout).unwrap()
    };
    let (bare, named) = (make(""), make("-addext subjectAltName=DNS:alternative"));
    for (certificate, name, days, expected) in [
        (&bare, "common", 1, Ok(())),
        (&bare, "other", 1, Err(CertificateError::NotValidForName)),
        (&bare, "commo", 1, Err(CertificateError::NotValidForName)),
        (&named, "alternative", 1, Ok(())),
        (&named, "common", 1, Err(CertificateError::NotValidForName)),
        (&named, "alternative", 3, Err(CertificateError::Expired)),
        (&named, "alternative", -1, Err(CertificateError::NotValidYet)),
    ] {
        let seconds = UnixTime::now().as_secs().saturating_add_signed(days * 86_400);
        let now = UnixTime::since_unix_epoch(Duration::from_secs(seconds));
        let verdict = verify_trusted(certificate, &name.try_into().unwrap(), now);
        assert_eq!(verdict, expected.map_err(Into::into), "{name} {days}");
    }
}
