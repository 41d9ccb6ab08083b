//! The reading half of git's smart HTTP protocol: version 2, or version 0 where a server has no other.

use std::collections::HashMap;

use bytes::Bytes;
use fkw_program::Credentials;
use fkw_scheduler::Reservation;
use gix_hash::Kind as Hash;
use reqwest::header::{ACCEPT, CONTENT_TYPE, EXPIRES, HeaderName, USER_AGENT};
use reqwest::{Method, StatusCode, Url};

use super::pack::Contents;
use super::packet::{DELIMITER, FLUSH, demultiplex, line, malformed, reported, text_lines};
use crate::body::Body;
use crate::error::{Error, Result};
use crate::login::basic;
use crate::reply::Reply;
use crate::session::{Access, HttpRequest, Session};
use crate::work::Work;

const PROTOCOL: HeaderName = HeaderName::from_static("git-protocol");
/// Forges send other agents to their web pages.
const AGENT: &str = concat!("git/2.0 (function-kcl-wasm/", env!("CARGO_PKG_VERSION"), ")");
/// Version 0 lists every ref, and a busy repository has one for each pull request.
const MAX_REFS_BYTES: usize = 32 << 20;
const MAX_REFS: usize = 100_000;
/// What a ref costs besides its name, in the table and in a request for its commit.
const REF_BYTES: usize = 512;
/// The capabilities are looked for in this much of the first reply.
const MAX_GREETING_BYTES: usize = 256 << 10;
/// For a pack that holds more than the source. The memory budget is usually the lower limit.
const MAX_PACK_BYTES: usize = 2 << 30;

#[derive(Clone, Copy)]
pub(super) struct Want<'a> {
    pub ids: &'a [String],
    /// How many commits of history. None means all.
    pub depth: Option<usize>,
    pub filter: Option<&'a str>,
    pub contents: Contents,
}

pub(super) struct Connection<'a> {
    session: &'a Session<'a>,
    /// The only origin that the logins are for.
    origin: url::Origin,
    /// Those that have not been tried. As in git, none is sent until the server asks.
    logins: &'a [&'a Credentials],
    authorization: Option<String>,
    service: Url,
    /// What a server of version 0 opened with. It holds all its refs.
    advertisement: Option<Bytes>,
    /// Of version 0 all capabilities; of version 2 those of `fetch`, and the object format.
    capabilities: Vec<String>,
}

impl<'a> Connection<'a> {
    pub async fn open(
        session: &'a Session<'a>,
        repository: &Url,
        logins: &'a [&'a Credentials],
    ) -> Result<Self> {
        let url = format!("{}/info/refs?service=git-upload-pack", repository.as_str().trim_end_matches('/'));
        let call = HttpRequest {
            headers: vec![(PROTOCOL, "version=2".to_owned())],
            max_bytes: Some(MAX_REFS_BYTES),
            ..HttpRequest::get(session.follow(repository, &url)?, Access::MayReachPrivate)
        };
        let mut connection = Self {
            session,
            origin: repository.origin(),
            logins,
            authorization: None,
            service: repository.clone(),
            advertisement: None,
            capabilities: Vec::new(),
        };
        let reply = connection.send(call).await?;
        if reply.media_type() != "application/x-git-upload-pack-advertisement" {
            let message = "it is not a git repository, or its server does not speak smart HTTP";
            return Err(Error::invalid(message).into_outage());
        }
        // A repository that has moved is spoken to at its new address from here on.
        connection.service = session.follow(&reply.url, "../git-upload-pack")?;
        connection.read_greeting(reply.body.into_bytes())?;
        Ok(connection)
    }

    fn read_greeting(&mut self, body: Bytes) -> Result<()> {
        let refused = |message: &[u8]| {
            Error::refused("the git server refuses it").quoting(String::from_utf8_lossy(message).trim())
        };
        let is_preamble = |line: &&str| line.is_empty() || line.starts_with('#') || *line == "version 1";
        let mut lines = text_lines(&body[..body.len().min(MAX_GREETING_BYTES)], refused)
            .filter(|line| !line.as_ref().is_ok_and(is_preamble));
        let first = lines.next().transpose()?.unwrap_or_default();
        let lists: Vec<_> = if first == "version 2" {
            let wanted = |line: &&str| line.starts_with("fetch=") || line.starts_with("object-format=");
            lines.take(100).flatten().filter(wanted).map(|line| line.trim_start_matches("fetch=")).collect()
        } else {
            self.advertisement = Some(body.clone());
            vec![first.split_once('\0').unwrap_or_default().1]
        };
        self.capabilities =
            lists.iter().flat_map(|list| list.split(' ')).take(100).map(str::to_owned).collect();
        Ok(())
    }

    pub fn work(&self) -> &'a Work {
        self.session.work
    }

    /// Whether a login has been sent.
    pub fn has_login(&self) -> bool {
        self.authorization.is_some()
    }

    pub fn hash(&self) -> Hash {
        if self.offers("object-format=sha256") { Hash::Sha256 } else { Hash::Sha1 }
    }

    pub fn is_whole_id(&self, digits: &str) -> bool {
        digits.len() == self.hash().len_in_hex()
    }

    /// Version 0 may serve only what a ref points to.
    pub fn serves_any_object(&self) -> bool {
        self.advertisement.is_none()
    }

    pub fn has_filters(&self) -> bool {
        self.serves_any_object() && self.offers("filter")
    }

    fn offers(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| offered == capability)
    }

    /// The ids of the refs whose names start with one of `prefixes`, by name.
    pub async fn refs(&mut self, prefixes: &[String]) -> Result<(HashMap<String, String>, Reservation)> {
        let listing = match &self.advertisement {
            Some(advertisement) => advertisement.clone(),
            None => {
                let arguments: String =
                    prefixes.iter().map(|prefix| line(&format!("ref-prefix {prefix}"))).collect();
                self.post(self.command("ls-refs", &arguments), Some(MAX_REFS_BYTES)).await?.into_bytes()
            }
        };
        let (prefixes, digits) = (prefixes.to_vec(), self.hash().len_in_hex());
        let read = self.session.work.decode(move |meter| {
            let mut refs = HashMap::new();
            for line in text_lines(&listing, reported) {
                meter.checkpoint()?;
                let mut words = line?.split([' ', '\0']);
                if let (Some(id), Some(name)) = (words.next(), words.next())
                    && prefixes.iter().any(|prefix| name.starts_with(prefix))
                    && !name.ends_with("^{}")
                {
                    if id.len() != digits || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                        return Err(Error::invalid("the repository's ids are neither SHA-1 nor SHA-256"));
                    }
                    if refs.len() == MAX_REFS {
                        return Err(Error::limit(format!("it has more than {MAX_REFS} branches and tags")));
                    }
                    meter.reserve(REF_BYTES + name.len())?;
                    refs.insert(name.to_owned(), id.to_ascii_lowercase());
                }
            }
            // A list that is cut short must not pass for one from which a branch has gone.
            if listing.ends_with(FLUSH.as_bytes()) { Ok(refs) } else { Err(malformed()) }
        });
        read.await
    }

    /// Returns a pack. The inner error is one that the server reported.
    pub async fn fetch(&mut self, want: Want<'_>) -> Result<Result<Bytes>> {
        let deepen = want.depth.filter(|_| self.offers("shallow")).map(|depth| format!("deepen {depth}"));
        let options = deepen.into_iter().chain(want.filter.map(|filter| format!("filter {filter}")));
        let options: String = options.map(|option| line(&option)).collect();
        let wants = |first_suffix: &str| -> String {
            let suffixes = [first_suffix].into_iter().chain(std::iter::repeat(""));
            want.ids.iter().zip(suffixes).map(|(id, suffix)| line(&format!("want {id}{suffix}"))).collect()
        };
        let request = if self.advertisement.is_some() {
            let wanted =
                "side-band-64k ofs-delta no-progress shallow multi_ack_detailed object-format=sha256";
            let chosen: String =
                wanted.split(' ').filter(|name| self.offers(name)).flat_map(|name| [" ", name]).collect();
            [&wants(&chosen), &options, FLUSH, &line("done")].concat()
        } else {
            let arguments = [line("ofs-delta"), line("no-progress"), wants(""), options, line("done")];
            self.command("fetch", &arguments.concat())
        };
        let max_bytes = (want.contents != Contents::Source).then_some(MAX_PACK_BYTES);
        demultiplex(self.post(request, max_bytes).await?).await
    }

    fn command(&self, name: &str, arguments: &str) -> String {
        let format = if self.hash() == Hash::Sha256 { line("object-format=sha256") } else { String::new() };
        [&line(&format!("command={name}")), &format, DELIMITER, arguments, FLUSH].concat()
    }

    async fn post(&mut self, request: String, max_bytes: Option<usize>) -> Result<Body> {
        let mut headers = vec![
            (CONTENT_TYPE, "application/x-git-upload-pack-request".to_owned()),
            (ACCEPT, "application/x-git-upload-pack-result".to_owned()),
        ];
        if self.advertisement.is_none() {
            headers.push((PROTOCOL, "version=2".to_owned()));
        }
        let call = HttpRequest {
            method: Method::POST,
            headers,
            body: Some(request.into()),
            max_bytes,
            ..HttpRequest::get(self.service.clone(), Access::MayReachPrivate)
        };
        Ok(self.send(call).await?.body)
    }

    /// Answers each challenge with the next login.
    async fn send(&mut self, mut call: HttpRequest) -> Result<Reply> {
        call.headers.push((USER_AGENT, AGENT.to_owned()));
        loop {
            call.authorization = self.authorization.clone().filter(|_| call.url.origin() == self.origin);
            let reply = self.session.send(&call).await?;
            let is_at_origin = reply.url.origin() == self.origin && call.url.origin() == self.origin;
            if reply.status == StatusCode::UNAUTHORIZED
                && is_at_origin
                && let Some(login) = self.logins.split_off_first()
            {
                self.authorization = Some(basic(login));
                continue;
            }
            let had_login = self.has_login() && is_at_origin;
            return reply.success("such repository", had_login, |reply| is_refusal(reply, had_login));
        }
    }
}

/// Git gives a refusal no form of its own, so this looks for signs that the git server itself is up.
fn is_refusal(reply: &Reply, was_challenged: bool) -> bool {
    let page = String::from_utf8_lossy(&reply.error_page).to_ascii_lowercase();
    // `git http-backend` puts this date on its replies, and forges say what is missing in plain text.
    let is_from_git = was_challenged
        || reply.header(EXPIRES).is_some_and(|date| date.contains("01 Jan 1980"))
        || reply.media_type() == "text/plain" && ["repository", "project"].iter().any(|it| page.contains(it));
    match reply.status {
        StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => is_from_git,
        status => status == StatusCode::GONE || reply.is_challenge(was_challenged),
    }
}
