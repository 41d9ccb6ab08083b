//! The reading half of git's smart HTTP protocol: version 2, or version 0 where a server has no other.

use std::collections::HashMap;

use bytes::Bytes;
use fkw_program::Credentials;
use fkw_scheduler::{Reservation, checkpoint};
use gix_packetline::PacketLineRef;
use gix_packetline::decode::{Stream, streaming};
use reqwest::header::{CONTENT_TYPE, HeaderName};
use reqwest::{Method, Url};

use crate::body::Body;
use crate::error::{Error, Result};
use crate::login::basic;
use crate::session::{Access, HttpRequest, Session};

const PROTOCOL: HeaderName = HeaderName::from_static("git-protocol");
const FLUSH: &str = "0000";
const DELIMITER: &str = "0001";
/// Version 0 lists every ref, and a busy repository has one for each pull request.
const MAX_REFS_BYTES: usize = 32 << 20;
const MAX_REFS: usize = 100_000;
/// What a ref costs besides its name, in the table and in a request for its commit.
const REF_BYTES: usize = 512;
/// The capabilities are looked for in this much of the first reply.
const MAX_GREETING_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    One,
    All,
}

pub(super) struct Connection<'a> {
    session: &'a Session<'a>,
    service: Url,
    authorization: Option<String>,
    /// What a server of version 0 opened with. It holds all its refs.
    advertisement: Option<Bytes>,
    /// Of version 0 all capabilities; of version 2 those of `fetch`.
    capabilities: Vec<String>,
}

impl<'a> Connection<'a> {
    pub async fn open(
        session: &'a Session<'a>,
        repository: &Url,
        login: Option<&Credentials>,
    ) -> Result<Self> {
        let url = session.follow(
            repository,
            &format!("{}/info/refs?service=git-upload-pack", repository.as_str().trim_end_matches('/')),
        )?;
        let authorization = login.map(basic);
        let headers = vec![(PROTOCOL, "version=2".to_owned())];
        let call = HttpRequest {
            headers,
            authorization: authorization.clone(),
            max_bytes: Some(MAX_REFS_BYTES),
            ..HttpRequest::get(url, Access::Private)
        };
        let reply = session.send(&call).await?.success("such repository", login.is_some())?;
        if !reply
            .header(CONTENT_TYPE)
            .is_some_and(|kind| kind.starts_with("application/x-git-upload-pack-advertisement"))
        {
            return Err(Error::invalid(
                "it is not a git repository, or its server does not speak smart HTTP",
            ));
        }

        let body = reply.body.into_bytes();
        let mut lines = text_lines(&body[..body.len().min(MAX_GREETING_BYTES)])
            .filter(|line| !line.as_ref().is_ok_and(|line| line.is_empty() || line.starts_with('#')));
        let first = lines.next().transpose()?.unwrap_or_default();
        let (advertisement, capabilities) = if first == "version 2" {
            (None, lines.take(100).flatten().find_map(|line| line.strip_prefix("fetch=")).unwrap_or_default())
        } else {
            (Some(body.clone()), first.split_once('\0').unwrap_or_default().1)
        };
        Ok(Self {
            session,
            // A repository that has moved is spoken to at its new address from here on.
            service: session.follow(&reply.url, "../git-upload-pack")?,
            authorization: authorization.filter(|_| reply.url.origin() == repository.origin()),
            advertisement,
            capabilities: capabilities.split(' ').map(str::to_owned).collect(),
        })
    }

    /// Whether only the commits that a ref points to can be asked for.
    pub fn refuses_bare_commits(&self) -> bool {
        self.advertisement.is_some()
    }

    /// The ids of the refs whose names start with one of `prefixes`, by name.
    pub async fn refs(&self, prefixes: &[String]) -> Result<(HashMap<String, String>, Reservation)> {
        let listing = match &self.advertisement {
            _ if prefixes.is_empty() => Bytes::new(),
            Some(advertisement) => advertisement.clone(),
            None => {
                let arguments: String =
                    prefixes.iter().map(|prefix| line(&format!("ref-prefix {prefix}"))).collect();
                self.post(command("ls-refs", &arguments), Some(MAX_REFS_BYTES)).await?.into_bytes()
            }
        };
        let prefixes = prefixes.to_vec();
        self.session
            .work
            .decode(move |meter| {
                let mut refs = HashMap::new();
                for line in text_lines(&listing) {
                    meter.checkpoint()?;
                    let mut words = line?.split([' ', '\0']);
                    if let (Some(id), Some(name)) = (words.next(), words.next())
                        && prefixes.iter().any(|prefix| name.starts_with(prefix))
                        && !name.ends_with("^{}")
                    {
                        if id.len() != 40 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                            return Err(Error::invalid("only repositories with SHA-1 ids are supported"));
                        }
                        if refs.len() == MAX_REFS {
                            return Err(Error::limit(format!(
                                "it has more than {MAX_REFS} branches and tags"
                            )));
                        }
                        meter.reserve(REF_BYTES + name.len())?;
                        refs.insert(name.to_owned(), id.to_owned());
                    }
                }
                Ok(refs)
            })
            .await
    }

    /// A pack with the objects of `ids`.
    pub async fn fetch(&self, ids: &[String], depth: Depth) -> Result<Bytes> {
        let offers = |capability: &str| self.capabilities.iter().any(|offered| offered == capability);
        let deepen = if depth == Depth::One && offers("shallow") { line("deepen 1") } else { String::new() };
        let wants = |first_suffix: &str| -> String {
            let suffixes = [first_suffix].into_iter().chain(std::iter::repeat(""));
            ids.iter().zip(suffixes).map(|(id, suffix)| line(&format!("want {id}{suffix}"))).collect()
        };
        let request = if self.advertisement.is_some() {
            let wanted = ["side-band-64k", "ofs-delta", "no-progress", "shallow", "multi_ack_detailed"];
            let chosen: String =
                wanted.into_iter().filter(|name| offers(name)).flat_map(|name| [" ", name]).collect();
            [&wants(&chosen), &deepen, FLUSH, &line("done")].concat()
        } else {
            command(
                "fetch",
                &[line("ofs-delta"), line("no-progress"), wants(""), deepen, line("done")].concat(),
            )
        };
        demultiplex(self.post(request, None).await?).await
    }

    async fn post(&self, request: String, max_bytes: Option<usize>) -> Result<Body> {
        let mut headers = vec![(CONTENT_TYPE, "application/x-git-upload-pack-request".to_owned())];
        if self.advertisement.is_none() {
            headers.push((PROTOCOL, "version=2".to_owned()));
        }
        let (url, authorization) = (self.service.clone(), self.authorization.clone());
        let call = HttpRequest {
            access: Access::Private,
            method: Method::POST,
            url,
            headers,
            authorization,
            body: Some(request.into()),
            max_bytes,
        };
        Ok(self.session.send(&call).await?.success("such repository", self.authorization.is_some())?.body)
    }
}

fn line(text: &str) -> String {
    format!("{:04x}{text}\n", text.len() + 5)
}

fn command(name: &str, arguments: &str) -> String {
    [&line(&format!("command={name}")), DELIMITER, arguments, FLUSH].concat()
}

/// Returns the data of the first line, which may be none, and that line's length.
/// A line that reports an error is an error.
fn first_line(bytes: &[u8]) -> Result<(&[u8], usize)> {
    match streaming(bytes) {
        Ok(Stream::Complete {
            line: PacketLineRef::Data([b'E', b'R', b'R', b' ', message @ ..]), ..
        }) => Err(reported(message)),
        Ok(Stream::Complete { line, bytes_consumed }) => {
            Ok((line.as_slice().unwrap_or_default(), bytes_consumed))
        }
        _ => Err(Error::unavailable("the git server's answer is cut off or malformed")),
    }
}

/// A line that is not UTF-8 cannot be a name that anyone asked for, and is returned empty.
fn text_lines(mut bytes: &[u8]) -> impl Iterator<Item = Result<&str>> {
    std::iter::from_fn(move || {
        let line = (!bytes.is_empty()).then(|| first_line(bytes))?;
        bytes = line.as_ref().map_or(&[], |(_, length)| &bytes[*length..]);
        Some(line.map(|(data, _)| str::from_utf8(data).unwrap_or_default().trim_end_matches('\n')))
    })
}

/// The pack comes in lines of band 1, after some lines of text and among progress and errors.
/// It is moved to the front of the response, which spares a second copy.
async fn demultiplex(mut response: Body) -> Result<Bytes> {
    let (mut read, mut written) = (0, 0);
    while read < response.len() {
        checkpoint().await;
        let (data, length) = first_line(&response[read..])?;
        read += length;
        match data {
            [1, pack @ ..] => {
                let count = pack.len();
                response.copy_within(read - count..read, written);
                written += count;
            }
            [3, message @ ..] => return Err(reported(message)),
            _ => {}
        }
    }
    if written == 0 {
        return Err(Error::unavailable("the git server sent no pack"));
    }
    Ok(response.into_bytes().slice(..written))
}

fn reported(message: &[u8]) -> Error {
    let message = String::from_utf8_lossy(message);
    if message.contains("not our ref") {
        return Error::not_found("the repository has no such commit");
    }
    Error::unavailable("the git server reports an error").quoting(message.trim())
}
