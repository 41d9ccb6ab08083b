//! Reads YAML strictly. A slip in a policy must be an error, and never a rule that allows more.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_saphyr::{Location, MessageFormatter, UserMessageFormatter};

/// What is wrong with a policy, and where.
pub(crate) struct Mistake {
    pub line: u64,
    pub cause: String,
}

impl Mistake {
    pub fn at(location: Location, cause: impl Into<String>) -> Self {
        Self { line: location.line(), cause: cause.into() }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Mistake> {
    // The default budget is for strangers' files, and refuses an anchor that many entries share.
    let options = serde_saphyr::options! { budget: None, with_snippet: false, strict_booleans: true };
    serde_saphyr::from_reader_with_options(bytes, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        let message = UserMessageFormatter.format_message(error.without_snippet());
        let mut cause = reword(&message).to_owned();
        if let Some(index) = String::from_utf8_lossy(bytes).lines().position(|it| it.contains('\u{a0}')) {
            cause += &format!("; line {} has a non-breaking space", index + 1);
        }
        Mistake { line, cause }
    })
}

/// Puts the parser's messages for common slips in the writer's terms.
fn reword(message: &str) -> &str {
    match message {
        "expected mapping start" => "expected a map",
        "expected sequence start" => "expected a list, such as [ConfigMap]",
        "expected string scalar" => "expected a string; put one that starts with { in quotes",
        "reference to unknown value" => "no anchor has this name; put a pattern that starts with * in quotes",
        "invalid u32" | "invalid u64" => "expected a whole number from 0 up, without quotes",
        other => other,
    }
}

/// For a key that may be left out, but not left blank: `allow:` with every item commented out is
/// null, and must not mean that there is no list.
pub(crate) fn filled<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    match Option::deserialize(from)? {
        None => Err(D::Error::custom("this key has no value; give it one, such as [], or remove it")),
        value => Ok(value),
    }
}
