//! Reads `kcl.mod.lock`.

use std::collections::BTreeMap;

use fkw_fetch::{Remote, Result, Revision, Settings};

use super::Address;
use super::manifest::{Fields, parse_table};

/// The entry of a remote package.
pub(crate) struct Locked {
    /// Old locks leave it out for a package in the default registry.
    pub address: Option<Address>,
    version: Option<String>,
    sum: Option<String>,
}

/// By the name that imports them.
pub(crate) fn parse_lock(text: &str) -> Result<BTreeMap<String, Locked>> {
    let entries = Fields(&parse_table(text)?).table("dependencies")?;
    let mut locked = BTreeMap::new();
    for key in entries.keys() {
        let table = Fields(&entries).table(key)?;
        let fields = Fields(&table);
        let entry =
            Locked { address: address(fields)?, version: fields.text("version")?, sum: fields.text("sum")? };
        locked.insert(key.replace('-', "_"), entry);
    }
    Ok(locked)
}

fn address(fields: Fields<'_>) -> Result<Option<Address>> {
    if let Some(url) = fields.text("url")? {
        // A lock may record the commit beside the tag or branch that led to it.
        let tag = fields.text("git_tag")?.map(Revision::Tag);
        let (commit, branch) =
            (fields.text("commit")?.map(Revision::Commit), fields.text("branch")?.map(Revision::Branch));
        return Ok(Some(Address::Git {
            url,
            revision: tag.or(commit).or(branch).unwrap_or(Revision::Default),
        }));
    }
    let (host, tag) = (fields.text("reg")?, fields.text("oci_tag")?);
    Ok(fields.text("repo")?.map(|repository| Address::Repository { host, repository, tag }))
}

impl Locked {
    /// The checksum, if this entry is for the same version of the same package. A lock may be out of date.
    pub fn sum_for(&self, declared: &Address, remote: &Remote, settings: &Settings) -> Option<&str> {
        let revision = Some(remote.revision_name()).filter(|name| !name.is_empty())?;
        let is_same = match (declared, &self.address) {
            // A branch is meant to move.
            (Address::Git { revision: Revision::Branch(_), .. }, _) => false,
            // `KPM_REG` may have named a mirror, here or where the lock was written.
            (Address::Named { package, .. }, Some(Address::Repository { repository, tag, .. })) => {
                repository.rsplit('/').next() == Some(package)
                    && tag.as_ref().or(self.version.as_ref()) == Some(&revision)
            }
            (_, Some(locked)) => locked.reference(settings).is_ok_and(|it| it.remote.is_same_version(remote)),
            (_, None) => matches!(remote, Remote::Oci(_)) && self.version == Some(revision),
        };
        self.sum.as_deref().filter(|_| is_same)
    }
}
