//! Fetches a file or an archive over HTTP.

use fkw_program::Credentials;
use reqwest::{StatusCode, header};

use crate::archive::Format;
use crate::error::{Error, Result};
use crate::location::Http;
use crate::login::basic;
use crate::payload::{Checksum, Packing, Payload};
use crate::reply::Reply;
use crate::session::{Access, HttpRequest, Session};

/// A longer entity tag is not kept.
const MAX_TAG_BYTES: usize = 1024;
/// The types of maintenance pages. A few servers label all that they serve so.
const PAGE_TYPES: [&str; 3] = ["text/html", "application/json", "application/problem+json"];

/// Returns `None` if it is still at version `known`. A version is `DIGEST PAGE_TYPE ENTITY_TAG`.
pub(crate) async fn fetch(
    session: &Session<'_>,
    http: &Http,
    login: Option<&Credentials>,
    known: Option<&str>,
) -> Result<Option<Payload>> {
    let mut call =
        HttpRequest { authorization: login.map(basic), ..HttpRequest::get(http.url.clone(), Access::Public) };
    let [known_type, known_tag] = [1, 2].map(|index| known.and_then(|known| known.splitn(3, ' ').nth(index)));
    // `Last-Modified` is not used: it misses a second change within one second.
    let known_tag = known_tag.filter(|tag| !tag.is_empty());
    call.headers.extend(known_tag.map(|tag| (header::IF_NONE_MATCH, tag.to_owned())));
    let reply = session.send(&call).await?;
    if reply.status == StatusCode::NOT_MODIFIED && known_tag.is_some() {
        return Ok(None);
    }
    // Nothing tells a web server's 404 from that of an ingress which has lost it.
    let is_refusal = |reply: &Reply| matches!(reply.status.as_u16(), 401 | 403 | 410);
    let reply = reply.success("such file", login.is_some(), is_refusal)?;

    let page_type = PAGE_TYPES.into_iter().find(|page| *page == reply.media_type()).unwrap_or_default();
    let has_become_page = known_type.is_some_and(|known| !page_type.is_empty() && page_type != known);
    check_contents(http, &reply.body, has_become_page || known.is_some() && reply.body.is_empty())
        .await
        .map_err(Error::into_outage)?;

    let tag = reply.header(header::ETAG).filter(|tag| tag.len() <= MAX_TAG_BYTES).unwrap_or_default();
    let version = format!("{} {page_type} {tag}", Checksum::sha256(&reply.body).await);
    // A query may be a signature, which is as good as a login.
    let is_private = login.is_some() || http.url.query().is_some();
    let is_new = known != Some(&version);
    Ok(is_new.then(|| Payload {
        version,
        is_private,
        packing: http.packing.clone(),
        bytes: reply.body.into_bytes(),
    }))
}

/// Fails for a page that stands in for the file.
async fn check_contents(http: &Http, body: &[u8], is_suspect: bool) -> Result<()> {
    let start = &body[..body.len().min(1024)];
    let is_markup = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii().starts_with(b"<");
    match (&http.checksum, &http.packing) {
        (Some(checksum), _) => checksum.verify(body, "the download").await,
        (None, Packing::Archive(_)) if Format::of_bytes(body).is_none() => {
            Err(Error::invalid("the server sent something that is not an archive"))
        }
        (None, Packing::File(_)) if is_markup || is_suspect => {
            Err(Error::invalid("the server sent a web page or nothing, not KCL code"))
        }
        (None, _) => Ok(()),
    }
}
