//! Fetches a file or an archive over HTTP.

use fkw_program::Digest;
use reqwest::{StatusCode, header};

use super::location::Http;
use super::login::Login;
use super::payload::Payload;
use super::session::{Call, Reach, Session};
use crate::blocking::blocking;
use crate::error::Result;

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

    let (bytes, checksum) = (answer.body.clone(), http.checksum.clone());
    let verified = blocking(move || {
        checksum.map_or(Ok(()), |checksum| checksum.verify(&bytes, "the download"))?;
        Ok(Digest::of(&bytes))
    });
    let version = format!("{} {}", verified.await?, answer.header(header::ETAG).unwrap_or_default());
    // A query may be a signature, which is as good as a login.
    let private = login.is_some() || http.url.query().is_some();
    let is_new = known != Some(&version);
    Ok(is_new.then(|| Payload { version, private, packing: http.packing.clone(), bytes: answer.body }))
}
