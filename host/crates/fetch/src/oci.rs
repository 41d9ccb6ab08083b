//! Pulls a package from an OCI registry.
//!
//! The few calls that a pull needs are made here, not by a registry client, because each address
//! and redirect has to pass through the [`Session`] and its rules.

use fkw_scheduler::{Reservation, checkpoint};
use reqwest::{Method, header};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::archive::Format;
use crate::body::Body;
use crate::error::{Error, Result};
use crate::location::{Oci, Target};
use crate::oci_auth::Registry;
use crate::payload::{Checksum, Packing, Payload};
use crate::reply::Reply;
use crate::session::{Access, HttpRequest};
use crate::signature::{self, PublicKey};
use crate::version::Version;
use crate::version_range::VersionRange;
use crate::work::Work;

pub(crate) const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const DIGEST_HEADER: &str = "docker-content-digest";
const MAX_TAG_PAGES: usize = 1000;
const MAX_INDEX_ENTRIES: usize = 16;
const MAX_LAYERS: usize = 256;
/// How many times its length a document can take once parsed, as a list of short tags does.
const JSON_GROWTH: usize = 24;

/// An image manifest, or an index.
#[derive(Deserialize)]
struct Manifest {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
    size: usize,
    annotations: Option<Annotations>,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(rename = "org.opencontainers.image.title")]
    title: Option<String>,
    /// `base` on the layer of a Crossplane package that holds its CRDs.
    #[serde(rename = "io.crossplane.xpkg")]
    xpkg: Option<String>,
}

#[derive(Deserialize)]
struct Tags {
    name: Option<String>,
    tags: Option<Vec<String>>,
}

/// Returns `None` if it is still at version `known`.
pub(crate) async fn fetch(
    registry: &mut Registry<'_>,
    oci: &Oci,
    keys: &[PublicKey],
    known: Option<&str>,
) -> Result<Option<Payload>> {
    let (name, pinned) = match &oci.target {
        Target::Highest => (highest_tag(registry).await?, None),
        Target::Range(range) => (highest_tag_in(registry, range).await?, None),
        Target::Tag(tag) => (tag.clone(), None),
        Target::Digest(digest) => (digest.to_string(), Some(digest)),
    };
    if known.is_some() {
        // Registries do not count this against their limits on pulls.
        let reply =
            registry.send(HttpRequest { method: Method::HEAD, ..manifest_call(registry, &name)? }).await?;
        if reply.status.is_success() && reply.header(DIGEST_HEADER) == known {
            return Ok(None);
        }
    }
    let reply = get_manifest(registry, &name, pinned).await?;
    let version = Checksum::sha256(&reply.body).await.to_string();
    if known == Some(&version) {
        return Ok(None);
    }

    // First, so that a maintenance page is not taken for a manifest that lacks a signature.
    let manifest = parse_manifest(registry.work(), reply.body).await?;
    if !keys.is_empty() {
        signature::verify(registry, &version, keys).await?;
    }
    let (digest, size) = find_layer(registry, manifest).await?;
    let limits = registry.work().limits;
    if size > limits.packed_bytes() {
        return Err(limits.too_large());
    }
    let call = HttpRequest {
        max_bytes: Some(size),
        ..HttpRequest::get(registry.url(&format!("blobs/{digest}"))?, Access::MayReachPrivate)
    };
    let bytes = registry.get(call, "such layer").await?.body.into_bytes();
    digest.verify(&bytes, "the layer").await.map_err(Error::into_outage)?;
    // Media types have changed between releases of the package manager, and it ignores them too.
    let format = Format::of_bytes(&bytes).unwrap_or(Format::Tar);
    Ok(Some(Payload { version, is_private: registry.has_login(), packing: Packing::Archive(format), bytes }))
}

fn manifest_call(registry: &Registry<'_>, name: &str) -> Result<HttpRequest> {
    let headers = vec![(header::ACCEPT, MANIFEST_TYPES.to_owned())];
    Ok(HttpRequest {
        headers,
        ..HttpRequest::get_document(registry.url(&format!("manifests/{name}"))?, Access::MayReachPrivate)
    })
}

async fn get_manifest(registry: &mut Registry<'_>, name: &str, pinned: Option<&Checksum>) -> Result<Reply> {
    let what = if pinned.is_some() { "such repository or digest" } else { "such repository or tag" };
    let reply = registry.get(manifest_call(registry, name)?, what).await?;
    let announced = reply.header(DIGEST_HEADER).and_then(|digest| Checksum::parse_digest(digest).ok());
    if let Some(digest) = pinned.or(announced.as_ref()) {
        digest.verify(&reply.body, "the manifest").await.map_err(Error::into_outage)?;
    }
    Ok(reply)
}

async fn parse_manifest(work: &Work, body: Body) -> Result<(Manifest, Reservation)> {
    let (manifest, reservation) = parse::<Manifest>(work, body, "manifest").await?;
    if manifest.layers.is_none() && manifest.manifests.is_none() {
        return Err(not_valid("manifest"));
    }
    Ok((manifest, reservation))
}

/// Returns the digest and size of the package among a manifest's layers, or those of all that an index lists.
async fn find_layer(
    registry: &mut Registry<'_>,
    (manifest, reservation): (Manifest, Reservation),
) -> Result<(Checksum, usize)> {
    let (mut layers, listed) = (manifest.layers.unwrap_or_default(), manifest.manifests.unwrap_or_default());
    let mut reservations = vec![reservation];
    if listed.len() > MAX_INDEX_ENTRIES {
        return Err(Error::limit(format!("its index lists more than {MAX_INDEX_ENTRIES} manifests")));
    }
    for descriptor in listed {
        let digest = Checksum::parse_digest(&descriptor.digest)?;
        let reply = get_manifest(registry, &digest.to_string(), Some(&digest)).await?;
        let (manifest, reservation) = parse_manifest(registry.work(), reply.body).await?;
        layers.extend(manifest.layers.unwrap_or_default());
        reservations.push(reservation);
    }
    if layers.len() > MAX_LAYERS {
        return Err(Error::limit(format!("it has more than {MAX_LAYERS} layers")));
    }
    let layer = package_layer(layers)?;
    Ok((Checksum::parse_digest(&layer.digest)?, layer.size))
}

/// A Crossplane package's base layer, or else the one layer that is titled `*.tar`; failing that `*.tgz`; failing that, the only one.
fn package_layer(mut layers: Vec<Descriptor>) -> Result<Descriptor> {
    layers.sort_by(|a, b| a.digest.cmp(&b.digest));
    layers.dedup_by(|a, b| a.digest == b.digest);
    let is_base =
        |layer: &Descriptor| layer.annotations.iter().any(|all| all.xpkg.as_deref() == Some("base"));
    if let Some(base) = layers.iter().position(is_base) {
        return Ok(layers.swap_remove(base));
    }
    let is_titled = |layer: &Descriptor, suffix: &str| {
        layer
            .annotations
            .as_ref()
            .and_then(|all| all.title.as_ref())
            .is_some_and(|title| title.ends_with(suffix))
    };
    if let Some(suffix) =
        [".tar", ".tgz"].into_iter().find(|suffix| layers.iter().any(|layer| is_titled(layer, suffix)))
    {
        layers.retain(|layer| is_titled(layer, suffix));
    }
    let wrong = |layers: Vec<_>| {
        Error::invalid(format!("it is not a KCL package: expected one archive layer, found {}", layers.len()))
    };
    <[_; 1]>::try_from(layers).map(|[layer]| layer).map_err(wrong)
}

async fn highest_tag(registry: &mut Registry<'_>) -> Result<String> {
    let version_of = |tag: &str| {
        // Signatures and attestations are filed under the digest that they are about.
        if tag == "latest" || tag.starts_with("sha256-") {
            return Ok(None);
        }
        // Among names like `main` and `8f3a`, some would parse as versions by chance.
        let not_a_version =
            || Error::invalid("no tag is named, and one of its tags is not a version").quoting(tag);
        Target::tag(tag).ok().and_then(|_| Version::parse(tag)).map(Some).ok_or_else(not_a_version)
    };
    let highest = best_tag(registry, version_of).await?;
    highest.ok_or_else(|| Error::not_found("no tag is named, and none is a version"))
}

async fn highest_tag_in(registry: &mut Registry<'_>, range: &VersionRange) -> Result<String> {
    let highest = best_tag(registry, |tag| Ok(Target::tag(tag).ok().and_then(|_| range.select(tag)))).await?;
    highest.ok_or_else(|| Error::not_found("none of its tags is a version in that range"))
}

/// Returns the tag with the highest rank, among those that have one.
async fn best_tag<R: Ord>(
    registry: &mut Registry<'_>,
    rank: impl Fn(&str) -> Result<Option<R>>,
) -> Result<Option<String>> {
    let mut best = None;
    let mut page = registry.url("tags/list")?;
    for _ in 0..MAX_TAG_PAGES {
        let reply =
            registry.get(HttpRequest::get_document(page, Access::MayReachPrivate), "such repository").await?;
        let next =
            reply.header(header::LINK).and_then(next_link).map(|next| registry.follow(&reply.url, next));
        let (Tags { name, tags }, _reservation) = parse(registry.work(), reply.body, "list of tags").await?;
        if name.is_none() && tags.is_none() {
            return Err(not_valid("list of tags"));
        }
        for tag in tags.unwrap_or_default() {
            checkpoint().await;
            best = best.max(rank(&tag)?.map(|rank| (rank, tag)));
        }
        let Some(next) = next else { return Ok(best.map(|(_, tag)| tag)) };
        page = next?;
    }
    Err(Error::limit(format!("its tags fill more than {MAX_TAG_PAGES} pages")))
}

fn next_link(links: &str) -> Option<&str> {
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next")).map(|(url, _)| url)
}

/// No registry sends such a document, so something else has answered for it.
fn not_valid(what: &str) -> Error {
    Error::invalid(format!("the registry's {what} is not valid")).into_outage()
}

/// The error does not quote the document, which may be any page that the pod can reach.
pub(crate) async fn parse<T: DeserializeOwned + Send + 'static>(
    work: &Work,
    body: Body,
    what: &'static str,
) -> Result<(T, Reservation)> {
    let invalid = move |_| not_valid(what);
    work.parse(body.len(), body.len() * JSON_GROWTH, move || serde_json::from_slice(&body).map_err(invalid))
        .await
}
