//! `CompositeConnectionDetails`. No message quotes a value.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use bytes::Bytes;

use crate::decode::{Decode, Fields, Mistake};
use crate::value::{Map, Value};

pub(super) fn add(document: Map<'_>, secrets: &mut BTreeMap<String, Bytes>) -> Result<(), String> {
    let details = read(document).map_err(|mistake| format!("cannot get connection details: {mistake}"))?;
    // Programs give `None` until a resource has been observed.
    secrets.extend(details.into_iter().filter_map(|(key, detail)| Some((key, detail?.0))));
    Ok(())
}

fn read(document: Map<'_>) -> Result<BTreeMap<String, Option<Detail>>, Mistake> {
    // `data` is often set under an `if`, so it may be absent. But then the details must not be elsewhere.
    let has_data = document.get("data").is_some();
    for (field, value) in document.clone().into_entries() {
        let is_filled = matches!(value, Value::Map(map) if !map.is_empty());
        if is_filled && (field == "stringData" || !has_data && field != "metadata") {
            return Err(Mistake::new(format!("unknown field {field:?}; put the details in data, as base64")));
        }
    }
    Fields::from(document).take("data")
}

#[derive(Default)]
struct Detail(Bytes);

impl Decode<'_> for Detail {
    fn decode(value: Value<'_>) -> Result<Self, Mistake> {
        // As Go's decoder, it skips line breaks and does not check the unused bits.
        const ENGINE: GeneralPurpose = GeneralPurpose::new(
            &base64::alphabet::STANDARD,
            GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
        );
        let Value::String(text) = value else {
            let found = value.describe();
            return Err(Mistake::new(format!(
                "expected base64, found {found}; use base64.encode(str(value))"
            )));
        };
        let text: Vec<u8> = text.bytes().filter(|byte| !b"\r\n".contains(byte)).collect();
        match ENGINE.decode(text) {
            Ok(secret) => Ok(Self(secret.into())),
            Err(_) => Err(Mistake::new("the value is not base64; use base64.encode(value)")),
        }
    }
}
