//! A reply, and what its status means.

use reqwest::header::{self, HeaderMap};
use reqwest::{StatusCode, Url};

use crate::body::Body;
use crate::error::{Error, Result};

pub(crate) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Who answered, after any redirects.
    pub url: Url,
    /// What messages call it.
    pub host: String,
    /// Whether its address is known to be off the public internet.
    pub is_private: bool,
    /// Empty unless the call succeeded.
    pub body: Body,
    /// The start of a failure's body, to tell who sent it. It may be any page that the pod can reach,
    /// so it is never quoted.
    pub error_page: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// In lower case, without parameters.
    pub fn media_type(&self) -> String {
        let value = self.header(header::CONTENT_TYPE).unwrap_or_default();
        value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// Whether it asks for a login, or turns down the one that was sent.
    pub fn is_challenge(&self, had_login: bool) -> bool {
        self.status == StatusCode::UNAUTHORIZED
            && (had_login || self.headers.contains_key(header::WWW_AUTHENTICATE))
    }

    /// `what` names the thing that was asked for. A failure is an outage unless `is_refusal` finds it to be
    /// the origin's own, in its protocol.
    pub fn success(self, what: &str, had_login: bool, is_refusal: impl Fn(&Self) -> bool) -> Result<Self> {
        let (host, status) = (&self.host, self.status);
        let error = match status.as_u16() {
            200 | 203 => return Ok(self),
            401 | 403 if had_login => Error::refused(format!("{host} refused the credentials ({status})")),
            401 | 403 => {
                Error::refused(format!("{host} wants credentials, and none are given for it ({status})"))
            }
            404 | 410 => Error::not_found(format!("{host} has no {what} ({status})")),
            _ => Error::invalid(format!("{host} answered {status}")),
        };
        Err(if is_refusal(&self) { error } else { error.into_outage() })
    }
}
