//! Fetches a file or an archive over HTTP.

use reqwest::{StatusCode, header};

use super::location::Http;
use super::login::Login;
use super::payload::{Checksum, Payload};
use super::session::{Call, Reach, Session};
use crate::error::Result;

/// A longer entity tag is not kept.
const MAX_TAG_BYTES: usize = 1024;

/// None means that it is still at version `known`.
pub(super) async fn fetch(
    session: &Session<'_>,
    http: &Http,
    login: Option<&Login>,
    known: Option<&str>,
) -> Result<Option<Payload>> {
    let mut call =
        Call { authorization: login.map(Login::basic), ..Call::get(http.url.clone(), Reach::Public) };
    // `Last-Modified` is not used: it misses a second change within one second.
    let known_tag =
        known.and_then(|version| version.split_once(' ')).map(|(_, tag)| tag).filter(|tag| !tag.is_empty());
    call.headers.extend(known_tag.map(|tag| (header::IF_NONE_MATCH, tag.to_owned())));
    let answer = session.send(&call).await?;
    if answer.status == StatusCode::NOT_MODIFIED && known_tag.is_some() {
        return Ok(None);
    }
    let answer = answer.success("such file", login.is_some())?;

    if let Some(checksum) = &http.checksum {
        checksum.verify(&answer.body, "the download").await?;
    }
    let tag =
        answer.header(header::ETAG).filter(|tag| tag.len() <= MAX_TAG_BYTES).unwrap_or_default().to_owned();
    let version = format!("{} {tag}", Checksum::sha256(&answer.body).await);
    // A query may be a signature, which is as good as a login.
    let private = login.is_some() || http.url.query().is_some();
    let is_new = known != Some(&version);
    Ok(is_new.then(|| Payload {
        version,
        private,
        packing: http.packing.clone(),
        bytes: answer.body.into_bytes(),
    }))
}
