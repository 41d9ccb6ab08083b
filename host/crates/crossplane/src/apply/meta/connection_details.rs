//! `CompositeConnectionDetails`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;

use crate::Notice;
use crate::value::{Map, Value};

/// A bad value is not fatal, because programs give `None` until a resource has been observed.
pub(super) fn add(document: &Map<'_>, secrets: &mut BTreeMap<String, Bytes>, notices: &mut Vec<Notice>) {
    let Some(Value::Map(data)) = document.get("data") else { return };
    let mut details = Vec::new();
    for (key, value) in data.into_entries() {
        let Value::String(text) = value else {
            return notices.push(Notice::DetailNotText(key.to_owned()));
        };
        details.push((key, text));
    }
    for (key, text) in details {
        let (secret, is_whole) = decode_base64_prefix(text);
        if !is_whole {
            notices.push(Notice::DetailNotBase64(key.to_owned()));
        }
        secrets.insert(key.to_owned(), secret.into());
    }
}

/// Decodes up to the first group of four that is not base64, and says whether that was all.
fn decode_base64_prefix(text: &str) -> (Vec<u8>, bool) {
    const ENGINE: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let text: Vec<u8> = text.bytes().filter(|byte| !b"\r\n".contains(byte)).collect();
    let symbols = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count();
    let end = match (symbols % 4, &text[symbols..]) {
        (2, [b'=', b'=', ..]) => symbols + 2,
        (3, [b'=', ..]) => symbols + 1,
        (partial, _) => symbols - partial,
    };
    (ENGINE.decode(&text[..end]).unwrap_or_default(), end == text.len())
}
