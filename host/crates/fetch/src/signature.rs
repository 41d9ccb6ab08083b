//! Verifies cosign's signatures against public keys. No transparency log or certificate is consulted.
//!
//! cosign 2 files a signature under a tag, and cosign 3 as a bundle that refers to the package.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use fkw_scheduler::checkpoint;
use reqwest::header;
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::body::Body;
use crate::error::{Error, ErrorKind, Result};
use crate::oci::{MANIFEST_TYPES, parse};
use crate::oci_auth::Registry;
use crate::payload::Checksum;
use crate::session::{Access, HttpRequest, MAX_DOCUMENT_BYTES};

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// An attestation is stored as a signature is, and only this tells them apart.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

/// Of each form. Whoever may push to a repository can add any number.
const MAX_SIGNATURES: usize = 32;
const MAX_SIGNATURE_BYTES: usize = 64 << 10;

/// The DER of a `SubjectPublicKeyInfo` for P-256, up to the point itself.
const KEY_HEADER: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";

/// An ECDSA P-256 key, as `cosign generate-key-pair` makes.
#[derive(Clone, Debug)]
pub struct PublicKey([u8; 65]);

impl PublicKey {
    /// The error quotes nothing, since the file may be the private key.
    pub fn from_pem(bytes: &[u8]) -> std::result::Result<Self, &'static str> {
        let text = String::from_utf8_lossy(bytes);
        let [_, block] = text.split("-----BEGIN PUBLIC KEY-----").collect::<Vec<_>>()[..] else {
            return Err("expected one PEM public key, such as cosign.pub");
        };
        let encoded = block.split_once("-----END PUBLIC KEY-----").ok_or("the PEM block has no end")?.0;
        let der = BASE64.decode(encoded.split_whitespace().collect::<String>());
        let der = der.map_err(|_| "the PEM block is not base64")?;
        let point = der.strip_prefix(KEY_HEADER).and_then(|point| point.try_into().ok());
        point.map(Self).ok_or("expected an ECDSA P-256 key")
    }
}

impl AsRef<[u8]> for PublicKey {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// An image manifest, or an index.
#[derive(Default, Deserialize)]
struct Listing {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    digest: String,
    media_type: Option<String>,
    annotations: Option<Annotations>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "dev.cosignproject.cosign/signature")]
    signature: Option<String>,
}

/// Fails unless one of the keys has signed the manifest that has this digest.
pub(crate) async fn verify(registry: &mut Registry<'_>, digest: &str, keys: &[PublicKey]) -> Result<()> {
    if has_bundle(registry, digest, keys).await? || has_tagged_signature(registry, digest, keys).await? {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Forbidden("sources.signedBy"), format!("none of the keys has signed {digest}")))
}

async fn has_bundle(registry: &mut Registry<'_>, digest: &str, keys: &[PublicKey]) -> Result<bool> {
    let mut referrers = list(registry, &format!("referrers/{digest}")).await?;
    if referrers.is_empty() {
        referrers = list(registry, &format!("manifests/{}", digest.replace(':', "-"))).await?;
    }
    for referrer in referrers {
        let Ok(name) = Checksum::parse_digest(&referrer.digest) else { continue };
        let layers = list(registry, &format!("manifests/{name}")).await?;
        let is_bundle =
            |layer: &&Descriptor| layer.media_type.as_ref().is_some_and(|it| it.starts_with(BUNDLE_TYPE));
        if let Some(layer) = layers.iter().find(is_bundle)
            && let Some(bundle) = blob(registry, layer).await?
            && bundle_signs(&bundle, digest, keys).await == Some(true)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// None if it is no signature's bundle.
async fn bundle_signs(bundle: &[u8], digest: &str, keys: &[PublicKey]) -> Option<bool> {
    let envelope = serde_json::from_slice::<Json>(bundle).ok()?.get_mut("dsseEnvelope")?.take();
    let payload = BASE64.decode(envelope["payload"].as_str()?).ok()?;
    let header = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
    let signed = [header.as_bytes(), &payload].concat();
    let statement: Json = serde_json::from_slice(&payload).ok()?;
    let (algorithm, hex) = digest.split_once(':')?;
    let is_about_it = statement["predicateType"] == SIGNATURE_PREDICATE
        && statement["subject"].as_array()?.iter().any(|subject| subject["digest"][algorithm] == hex);
    Some(is_about_it && is_signed(&signed, envelope["signatures"][0]["sig"].as_str()?, keys).await)
}

async fn has_tagged_signature(registry: &mut Registry<'_>, digest: &str, keys: &[PublicKey]) -> Result<bool> {
    for layer in list(registry, &format!("manifests/{}.sig", digest.replace(':', "-"))).await? {
        if let Some(signature) = layer.annotations.as_ref().and_then(|all| all.signature.as_ref())
            && let Some(payload) = blob(registry, &layer).await?
            && is_signed(&payload, signature, keys).await
            && let Ok(claim) = serde_json::from_slice::<Json>(&payload)
            && claim["critical"]["type"] == "cosign container image signature"
            // The specification spells it in both ways.
            && ["docker-manifest-digest", "Docker-manifest-digest"]
                .iter()
                .any(|key| claim["critical"]["image"][key] == digest)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn is_signed(message: &[u8], signature: &str, keys: &[PublicKey]) -> bool {
    let Ok(signature) = BASE64.decode(signature) else { return false };
    for key in keys {
        checkpoint().await;
        if UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key).verify(message, &signature).is_ok() {
            return true;
        }
    }
    false
}

/// The last layers or manifests of a document, which are the newest.
async fn list(registry: &mut Registry<'_>, path: &str) -> Result<Vec<Descriptor>> {
    let Some(body) = get(registry, path, MAX_DOCUMENT_BYTES).await? else { return Ok(Vec::new()) };
    let (Listing { layers, manifests }, _reservation) =
        parse(registry.work(), body, "list of signatures").await?;
    Ok(layers.or(manifests).unwrap_or_default().into_iter().rev().take(MAX_SIGNATURES).collect())
}

/// Its digest is not checked, since only the signature makes it count.
async fn blob(registry: &mut Registry<'_>, layer: &Descriptor) -> Result<Option<Body>> {
    let Ok(digest) = Checksum::parse_digest(&layer.digest) else { return Ok(None) };
    get(registry, &format!("blobs/{digest}"), MAX_SIGNATURE_BYTES).await
}

/// None if it is not there, or is too large, as an attestation may be. A registry without the referrers API
/// answers with any of several errors.
async fn get(registry: &mut Registry<'_>, path: &str, max_bytes: usize) -> Result<Option<Body>> {
    let headers = vec![(header::ACCEPT, MANIFEST_TYPES.to_owned())];
    let call = HttpRequest {
        headers,
        max_bytes: Some(max_bytes),
        ..HttpRequest::get(registry.url(path)?, Access::MayReachPrivate)
    };
    match registry.send(call).await {
        Ok(reply) => Ok(reply.status.is_success().then_some(reply.body)),
        Err(error) if error.kind() == ErrorKind::Limit => Ok(None),
        Err(error) => Err(error),
    }
}
