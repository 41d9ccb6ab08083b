//! Turns the pod's cloud identity into a login for that cloud's registries.
//!
//! An input chooses only the cloud and the registry. Every other address comes from the operator's
//! environment or is the cloud's own.

mod aws;
mod azure;
mod environment;
mod gcp;
mod sigv4;
mod tokens;

use std::sync::atomic::AtomicBool;

use fkw_program::{Cloud, Credentials};
use serde::de::DeserializeOwned;

pub use self::environment::CloudEnvironment;
use self::tokens::Tokens;
use crate::body::Body;
use crate::error::{Error, Result};
use crate::location::authority;
use crate::login::login;
use crate::oci_auth::{error_document, has_error_code};
use crate::reply::Reply;
use crate::session::{Access, HttpRequest, Session};

/// The most that a reply with a token may take.
const MAX_REPLY_BYTES: usize = 32 << 10;

/// The tokens are the pod's, so all tenants that may use them share them.
#[derive(Default)]
pub(crate) struct Identity {
    aws_keys: Tokens<aws::Keys>,
    azure_tokens: Tokens<String>,
    passwords: Tokens<String>,
}

/// Whether `host` is one of the cloud's own registries. None of them has a port.
pub(crate) fn is_registry_of(cloud: Cloud, host: &str) -> bool {
    match cloud {
        Cloud::Aws => aws::Registry::parse(host).is_some(),
        Cloud::Azure => azure::domain_of(host).is_some(),
        Cloud::Gcp => gcp::is_registry(host),
    }
}

impl Identity {
    /// `session` must verify certificates.
    pub async fn login(
        &self,
        session: &Session<'_>,
        environment: &CloudEnvironment,
        cloud: Cloud,
        host: &str,
    ) -> Result<Option<Credentials>> {
        let key = cache_key(cloud, host);
        let (username, password) = match cloud {
            _ if !is_registry_of(cloud, host) => ("", Err(not_its_registry(host))),
            Cloud::Aws => {
                let password = aws::password(session, environment, host, &self.aws_keys);
                (aws::USERNAME, self.passwords.get(&key, password).await)
            }
            Cloud::Azure => {
                let password = azure::password(session, environment, host, &self.azure_tokens);
                (azure::USERNAME, self.passwords.get(&key, password).await)
            }
            Cloud::Gcp => {
                (gcp::USERNAME, self.passwords.get(&key, gcp::password(session, environment)).await)
            }
        };
        let password = password.map_err(|error| error.about(format_args!("provider {}", cloud.name())))?;
        Ok(login("", username, &password))
    }

    /// Notes that `host` has refused its login, which may have been revoked before its time.
    pub fn renew_soon(&self, cloud: Cloud, host: &str) {
        self.passwords.renew_soon(&cache_key(cloud, host));
    }
}

/// The part of a host that its password depends on. Inputs can name any number of hosts.
fn cache_key(cloud: Cloud, host: &str) -> String {
    let part = match cloud {
        Cloud::Aws => host.split_once('.').map_or(host, |(_account, rest)| rest),
        Cloud::Azure => host,
        Cloud::Gcp => "",
    };
    format!("{} {part}", cloud.name())
}

fn not_its_registry(host: &str) -> Error {
    Error::refused(format!("{host} is not a registry of the pod's cloud, so it is sent no token"))
}

/// Calls one of the cloud's services. `advice` says what to check if it refuses. Its reply is never quoted.
async fn call(session: &Session<'_>, request: HttpRequest, service: &str, advice: &str) -> Result<Body> {
    let hides_replies = AtomicBool::new(false);
    let session = Session { host: authority(&request.url), hides_replies: &hides_replies, ..session.clone() };
    let request = HttpRequest { max_bytes: Some(MAX_REPLY_BYTES), ..request };
    let reply = session.send(&request).await.map_err(|error| error.without_quote().about(service))?;
    match reply.status.as_u16() {
        200 => Ok(reply.body),
        400..=404 if is_refusal(&reply, &request.access) => {
            Err(Error::refused(format!("{service} refused the pod's identity ({}); {advice}", reply.status)))
        }
        _ => Err(Error::unavailable(format!("{service} answered {}", reply.status))),
    }
}

/// Whether the service itself said no, and not a gateway before it. AWS reports throttling as a 400.
fn is_refusal(reply: &Reply, access: &Access) -> bool {
    let page = String::from_utf8_lossy(&reply.error_page);
    let is_own = match access {
        // These refuse in plain text, and no gateway stands before them.
        Access::NodeService => reply.media_type() != "text/html",
        _ => {
            let document = error_document(reply);
            let is_sts = page.contains("<ErrorResponse");
            let is_ecr = document["__type"].is_string();
            let is_entra = document["error"].is_string() && document["error_description"].is_string();
            is_sts || is_ecr || is_entra || has_error_code(reply)
        }
    };
    is_own && !["Throttling", "IDPCommunicationError"].iter().any(|it| page.contains(it))
}

fn parse<T: DeserializeOwned>(body: &[u8], service: &str) -> Result<T> {
    serde_json::from_slice(body).map_err(|_| no_token(service))
}

fn no_token(service: &str) -> Error {
    Error::unavailable(format!("the reply of {service} holds no token"))
}
