//! Fetches a file or an archive over HTTP.

use fkw_program::Credentials;
use reqwest::{StatusCode, header};

use crate::error::Result;
use crate::location::Http;
use crate::login::basic;
use crate::payload::{Checksum, Payload};
use crate::session::{Access, HttpRequest, Session};

/// A longer entity tag is not kept.
const MAX_TAG_BYTES: usize = 1024;

/// Returns `None` if it is still at version `known`.
pub(crate) async fn fetch(
    session: &Session<'_>,
    http: &Http,
    login: Option<&Credentials>,
    known: Option<&str>,
) -> Result<Option<Payload>> {
    let mut call =
        HttpRequest { authorization: login.map(basic), ..HttpRequest::get(http.url.clone(), Access::Public) };
    // `Last-Modified` is not used: it misses a second change within one second.
    let known_tag =
        known.and_then(|version| version.split_once(' ')).map(|(_, tag)| tag).filter(|tag| !tag.is_empty());
    call.headers.extend(known_tag.map(|tag| (header::IF_NONE_MATCH, tag.to_owned())));
    let reply = session.send(&call).await?;
    if reply.status == StatusCode::NOT_MODIFIED && known_tag.is_some() {
        return Ok(None);
    }
    let reply = reply.success("such file", login.is_some())?;

    if let Some(checksum) = &http.checksum {
        checksum.verify(&reply.body, "the download").await?;
    }
    let tag =
        reply.header(header::ETAG).filter(|tag| tag.len() <= MAX_TAG_BYTES).unwrap_or_default().to_owned();
    let version = format!("{} {tag}", Checksum::sha256(&reply.body).await);
    // A query may be a signature, which is as good as a login.
    let private = login.is_some() || http.url.query().is_some();
    let is_new = known != Some(&version);
    Ok(is_new.then(|| Payload {
        version,
        private,
        packing: http.packing.clone(),
        bytes: reply.body.into_bytes(),
    }))
}
