//! An entry's `sources`. The resolver applies most of them, since only it sees each dependency.

use std::path::{Component, Path};

use fkw_fetch::PublicKey;
use fkw_sources::{Rules, SourcePrefix};
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::syntax::{Mistake, filled};

/// Each signature is tried with each key.
const MAX_KEYS: usize = 16;

/// Reads a file by its path from the policy's directory.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&Path) -> Result<Vec<u8>, String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Sources {
    #[serde(deserialize_with = "filled")]
    inline: Option<bool>,
    #[serde(deserialize_with = "filled")]
    allow: Option<Vec<SourcePrefix>>,
    #[serde(deserialize_with = "filled")]
    signed_by: Option<Vec<Spanned<String>>>,
    #[serde(deserialize_with = "filled")]
    unsigned: Option<Vec<SourcePrefix>>,
    #[serde(deserialize_with = "filled")]
    operator_logins: Option<bool>,
    #[serde(deserialize_with = "filled")]
    pub tenant_code: Option<bool>,
}

impl Sources {
    pub fn validate(&self) -> Result<(), &'static str> {
        match &self.signed_by {
            Some(keys) if !(1..=MAX_KEYS).contains(&keys.len()) => Err("sources.signedBy needs 1 to 16 keys"),
            None if self.unsigned.is_some() => Err("sources.unsigned has no effect without sources.signedBy"),
            _ => Ok(()),
        }
    }

    /// The rules for a step's own source, and those for a tenant's code.
    pub fn into_rules(self, read_file: ReadFile<'_>) -> Result<(Rules, Rules), Mistake> {
        let read = |name: &Spanned<String>| {
            let key = read_key(Path::new(&name.value), read_file);
            key.map_err(|cause| Mistake::at(name.referenced, format!("key {:?}: {cause}", name.value)))
        };
        let rules = Rules {
            signed_by: self.signed_by.iter().flatten().map(read).collect::<Result<_, _>>()?,
            inline: self.inline.unwrap_or(true),
            allow: self.allow,
            unsigned: self.unsigned.unwrap_or_default(),
            operator_logins: self.operator_logins.unwrap_or(true),
        };
        // A tenant's kcl.mod can name any dependency, so here a missing list allows none.
        let allow = Some(rules.allow.clone().unwrap_or_default());
        Ok((rules.clone(), Rules { allow, operator_logins: false, ..rules }))
    }
}

fn read_key(path: &Path, read_file: ReadFile<'_>) -> Result<PublicKey, String> {
    // A confined server can read no other directory later.
    if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err("expected a relative path beneath the policy's directory".into());
    }
    Ok(PublicKey::from_pem(&read_file(path)?)?)
}
