//! Logins that other tools have saved: Docker's configuration, its credential helpers, and `.netrc`.
//!
//! They are read each time, because a cloud registry's password is replaced every few hours.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use fkw_program::Credentials;
use reqwest::Url;
use serde::Deserialize;
use tokio::task::spawn_blocking;

use crate::address::is_this_machine;
use crate::error::{Error, Result};
use crate::location::{Git, Http, Remote};
use crate::login::{IDENTITY_TOKEN, canonical_host, login};
use crate::{Settings, decode_text};

/// What Docker files the Hub's login under.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerConfig {
    auths: Option<BTreeMap<String, DockerAuth>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DockerAuth {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperReply {
    username: String,
    secret: String,
}

/// An error says why a login that may exist could not be had.
pub(crate) async fn find(remote: &Remote, settings: &Settings) -> Result<Option<Credentials>> {
    match remote {
        Remote::Oci(oci) => {
            let mut found = Ok(None);
            for file in settings.kpm_config.iter().chain(&settings.docker_config) {
                match from_docker_config(file, &oci.host, settings).await {
                    Ok(Some(login)) => return Ok(Some(login)),
                    other => found = found.and(other),
                }
            }
            found
        }
        Remote::Git(Git { url, .. }) | Remote::Http(Http { url, .. }) => {
            let Some(file) = &settings.netrc else { return Ok(None) };
            Ok(from_netrc(&read(file)?, url))
        }
    }
}

/// A file that is not there is empty.
fn read(file: &Path) -> Result<String> {
    let bytes = fs::read(file).unwrap_or_default();
    decode_text(&bytes).map(Into::into).map_err(|error| error.about(file.display()))
}

async fn from_docker_config(file: &Path, host: &str, settings: &Settings) -> Result<Option<Credentials>> {
    let text = read(file)?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    let invalid = |error: serde_json::Error| match error.is_data() {
        // About a wrong type, the parser's own message quotes the value.
        true => format!("{}: line {} is not valid Docker configuration", file.display(), error.line()),
        false => format!("{}: not valid JSON: {error}", file.display()),
    };
    let config: DockerConfig = serde_json::from_str(&text).map_err(|error| Error::invalid(invalid(error)))?;
    let host = canonical_host(host);
    let entries: Vec<_> =
        config.auths.into_iter().flatten().filter(|(url, _)| canonical_host(url) == host).collect();
    let written = entries.iter().find_map(|(url, entry)| entry.login(url));

    let own_helper = config.cred_helpers.into_iter().flatten().find(|(url, _)| canonical_host(url) == host);
    let address = match entries.into_iter().next() {
        Some((url, _)) => url,
        None if host == "docker.io" => DOCKER_HUB.to_owned(),
        None => host,
    };
    let helper = own_helper.or(config.creds_store.map(|name| (address, name)));
    let Some((address, name)) = helper.filter(|(_, name)| !name.is_empty()) else { return Ok(written) };
    let helped = if settings.serves_tenants {
        Err(Error::invalid("the server starts no Docker credential helper"))
    } else {
        let asked = spawn_blocking(move || ask_helper(&name, &address)).await;
        asked.unwrap_or_else(|error| Err(Error::unavailable(error.to_string())))
    };
    match (helped, written) {
        (Ok(None) | Err(_), Some(written)) => Ok(Some(written)),
        (helped, _) => helped,
    }
}

impl DockerAuth {
    fn login(&self, url: &str) -> Option<Credentials> {
        if !self.identitytoken.is_empty() {
            return login(url, IDENTITY_TOKEN, &self.identitytoken);
        }
        let pair = String::from_utf8(BASE64.decode(self.auth.trim()).unwrap_or_default()).unwrap_or_default();
        let (username, password) = pair.split_once(':').unwrap_or((&self.username, &self.password));
        login(url, username, password)
    }
}

/// Nothing that the helper prints is quoted, since it may be a password.
fn ask_helper(name: &str, address: &str) -> Result<Option<Credentials>> {
    let program = format!("docker-credential-{name}");
    let run = || {
        let mut command = Command::new(&program);
        command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        // A helper that needs no address may have ended already.
        _ = child.stdin.take().map(|mut input| input.write_all(address.as_bytes()));
        child.wait_with_output()
    };
    let output = run().map_err(|error| Error::unavailable(format!("cannot run {program}: {error}")))?;
    match serde_json::from_slice::<HelperReply>(&output.stdout) {
        Ok(reply) if output.status.success() => Ok(login(address, &reply.username, &reply.secret)),
        _ if output.stdout.starts_with(b"credentials not found") => Ok(None),
        _ => Err(Error::unavailable(format!("{program} returned no login ({})", output.status))),
    }
}

/// The `default` entry is not used, since any dependency can name a host.
fn from_netrc(text: &str, url: &Url) -> Option<Credentials> {
    let host = url.host_str()?;
    if url.scheme() == "http" && !is_this_machine(host) {
        return None;
    }
    let mut words = NetrcWords(text);
    let (mut is_match, mut username, mut password) = (false, String::new(), String::new());
    while let Some(word) = words.next() {
        match &*word {
            "machine" | "default" if is_match => break,
            "machine" => is_match = words.next()?.eq_ignore_ascii_case(host),
            "login" if is_match => username = words.next()?,
            "password" if is_match => password = words.next()?,
            "login" | "password" | "account" => _ = words.next(),
            "macdef" => words.skip_lines(|line| !line.trim().is_empty()),
            _ if word.starts_with('#') => words.skip_lines(|_| false),
            _ => {}
        }
    }
    login(&format!("{}://", url.scheme()), &username, &password)
}

struct NetrcWords<'a>(&'a str);

impl NetrcWords<'_> {
    /// Skips the rest of this line, and then each line for as long as `is_skipped` holds.
    fn skip_lines(&mut self, is_skipped: impl Fn(&str) -> bool) {
        let mut lines = self.0.split_inclusive('\n');
        let own = lines.next().unwrap_or_default().len();
        self.0 = &self.0[own + lines.take_while(|line| is_skipped(line)).map(str::len).sum::<usize>()..];
    }

    fn next(&mut self) -> Option<String> {
        let text = Some(self.0.trim_start()).filter(|text| !text.is_empty())?;
        let word;
        (word, self.0) = crate::text::unquote(text).unwrap_or_else(|| {
            let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
            (word.to_owned(), rest)
        });
        Some(word)
    }
}

#[test]
fn a_netrc_gives_each_machine_only_its_own_login() {
    let text = "# machine c login no password no\r\nmachine a login machine password #1\r\n\
        macdef init\r\nmachine c login no password no\r\n\r\n\
        machine B\n\tpassword \"two \\\"words\"\n\tlogin bob\nmachine localhost login me password here\n\
        default login any password any\n";
    for (url, expected) in [
        ("https://a:8443", Some("machine:#1")),
        ("https://b", Some("bob:two \"words")),
        ("http://localhost", Some("me:here")),
        ("http://a", None),
        ("https://c", None),
    ] {
        let found = from_netrc(text, &url.parse().unwrap());
        assert_eq!(found.map(|it| format!("{}:{}", it.username, it.password)).as_deref(), expected, "{url}");
    }
}
