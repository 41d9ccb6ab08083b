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
    serde_saphyr::from_reader_with_options(bytes, options).map_err(|error| Mistake {
        line: error.location().map_or(1, |location| location.line()),
        cause: UserMessageFormatter.format_message(error.without_snippet()).into_owned(),
    })
}

/// For a key that may be left out, but not left blank: `allow:` with every item commented out is
/// null, and must not mean that there is no list.
pub(crate) fn filled<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    match Option::deserialize(from)? {
        None => Err(D::Error::custom("this key has no value; give it one, such as [], or remove it")),
        value => Ok(value),
    }
}
