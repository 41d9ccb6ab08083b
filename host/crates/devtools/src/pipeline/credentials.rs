//! The Secrets that a step is given.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use fkw_crossplane::proto::credentials::Source;
use fkw_crossplane::proto::{CredentialData, Credentials};
use serde_json::{Map, Value as Json};

use super::Step;
use crate::manifest::Object;

pub(super) fn for_step(step: &Step, secrets: &[Object]) -> Result<BTreeMap<String, Credentials>> {
    let mut credentials = BTreeMap::new();
    for entry in step.written.list(&["credentials"])? {
        if entry.text(&["source"]) != "Secret" {
            continue;
        }
        let (namespace, name) =
            (entry.text(&["secretRef", "namespace"]), entry.required_text(&["secretRef", "name"])?);
        let is_named = |it: &&Object| it.metadata("name") == name && it.metadata("namespace") == namespace;
        let secret = secrets.iter().filter(|it| it.kind() == "Secret").find(is_named).with_context(|| {
            let (place, step) = (entry.place(&["secretRef"]), &step.name);
            format!("{place}: step {step:?} needs the Secret {namespace}/{name}, which is in none of the files (--function-credentials)")
        })?;
        let source = Source::CredentialData(CredentialData { data: data(secret)? });
        credentials.insert(entry.required_text(&["name"])?.to_owned(), Credentials { source: Some(source) });
    }
    Ok(credentials)
}

/// `stringData` is laid over `data`, as the API server does. No message quotes a value.
pub fn data(secret: &Object) -> Result<BTreeMap<String, Bytes>> {
    let mut data = BTreeMap::new();
    for field in ["data", "stringData"] {
        let values = secret.part(&[field])?.map_or_else(Map::new, |part| part.fields);
        for (key, value) in values {
            let wrong = |what| anyhow!("{}: {field}.{key} must be {what}", secret.place(&[field, &key]));
            let bytes = match value {
                Json::String(text) if field == "data" => {
                    BASE64_STANDARD.decode(text.replace('\n', "")).map_err(|_| wrong("base64"))?
                }
                Json::String(text) => text.into_bytes(),
                Json::Null => Vec::new(),
                _ => return Err(wrong("a string")),
            };
            data.insert(key, bytes.into());
        }
    }
    Ok(data)
}
