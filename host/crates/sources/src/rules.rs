//! What one tenant may run, within what the operator's flags allow everyone.

use fkw_fetch::{Error, ErrorKind, PublicKey, Remote, Result, is_prefix, is_under};
use fkw_program::{Hasher, Tree, path};
use serde::Deserialize;

const OWN_NAMESPACE: &str = "{namespace}";
const CONFIG_MAP: &str = "configmap://";

/// The `sources` of a policy's entry. They do not bind the operator's default source and `--dependencies`.
#[derive(Clone, Debug)]
pub struct Rules {
    pub inline: bool,
    /// None allows every place.
    pub allow: Option<Vec<SourcePrefix>>,
    /// Unless it is empty, one of these must have signed each remote package that is not under `unsigned`.
    pub signed_by: Vec<PublicKey>,
    pub unsigned: Vec<SourcePrefix>,
    pub operator_logins: bool,
}

impl Rules {
    /// Whether a fetch under these rules can fail where one without them would not, for another cause than a rule.
    pub fn changes_fetching(&self) -> bool {
        !self.operator_logins || !self.signed_by.is_empty() || self.allow.is_some()
    }
}

/// A prefix as `--allow-source` takes it, a directory, or `configmap://NAMESPACE/NAME`.
/// `{namespace}` in it stands for the tenant's.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct SourcePrefix(String);

/// What a call adds to its [`Request`](crate::Request).
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    pub rules: Option<&'a Rules>,
    /// It must be a valid namespace's name. Without one, a prefix with `{namespace}` covers nothing.
    pub namespace: Option<&'a str>,
    /// The package itself. The request's `source` is then only its name.
    pub files: Option<&'a Tree>,
}

impl TryFrom<String> for SourcePrefix {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        let sample = text.replace(OWN_NAMESPACE, "a");
        let is_valid = match sample.strip_prefix(CONFIG_MAP) {
            _ if sample.contains(['{', '}', '*']) || path::segments(&sample).any(|it| it == "..") => false,
            Some(rest) => (1..=2).contains(&path::segments(rest).count()),
            None => sample.starts_with('/') || is_prefix(&sample),
        };
        if is_valid {
            return Ok(Self(text));
        }
        Err("expected a prefix with no tag, login or *, such as oci://HOST/PATH/, https://HOST/PATH/, \
             github.com/OWNER/, /DIRECTORY or configmap://NAMESPACE/"
            .to_owned())
    }
}

impl Scope<'_> {
    /// A program is kept under this too, so that it is served only to calls with the same rules.
    pub(crate) fn hash_into(&self, hasher: &mut Hasher) {
        if let Some(files) = self.files {
            hasher.field("files").digest(files.digest());
        }
        let Some(Rules { inline, allow, signed_by, unsigned, operator_logins }) = self.rules else { return };
        hasher
            .field("rules")
            .field([*inline, *operator_logins, allow.is_some()].map(u8::from))
            .list(signed_by);
        let lists = [allow.as_deref().unwrap_or_default(), unsigned];
        for prefixes in lists {
            prefixes.iter().fold(hasher.number(prefixes.len()), |hasher, prefix| hasher.field(&prefix.0));
        }
        if lists.into_iter().flatten().any(|prefix| prefix.0.contains('{')) {
            hasher.field(self.namespace.unwrap_or_default());
        }
    }

    pub(crate) fn check_inline(&self) -> Result<()> {
        match self.rules {
            Some(Rules { inline: false, .. }) => Err(forbidden("sources.inline", "spec.source holds code")),
            _ => Ok(()),
        }
    }

    /// Fails unless it is allowed. Returns the prefixes that its redirects are held to, if they are.
    pub(crate) fn prefixes_for(&self, remote: &Remote) -> Result<Option<Vec<String>>> {
        let prefixes = self.check(|prefix| is_under(prefix, remote), "it")?;
        // A registry redirects to its storage, at addresses that no prefix could name.
        Ok(prefixes.filter(|_| !matches!(remote, Remote::Oci(_))))
    }

    /// Fails unless it is allowed. Returns the directories that its links are held to, if they are.
    pub(crate) fn directories_for(&self, absolute: &str) -> Result<Option<Vec<String>>> {
        let covers = |prefix: &str| path::beneath(&path::join("/", prefix), absolute).is_some();
        let prefixes = self.check(|prefix| prefix.starts_with('/') && covers(prefix), absolute)?;
        Ok(prefixes.map(|all| all.into_iter().filter(|prefix| prefix.starts_with('/')).collect()))
    }

    pub fn check_config_map(&self, namespace: &str, name: &str) -> Result<()> {
        let covers =
            |rest: &str| path::segments(rest).zip([namespace, name]).all(|(one, other)| one == other);
        let place = format!("{CONFIG_MAP}{namespace}/{name}");
        self.check(|prefix| prefix.strip_prefix(CONFIG_MAP).is_some_and(covers), &place).map(drop)
    }

    /// The keys of which one must have signed it. Empty if it needs no signature.
    pub(crate) fn keys_for(&self, remote: &Remote) -> Result<Vec<PublicKey>> {
        let Some(Rules { signed_by, unsigned, .. }) = self.rules else { return Ok(Vec::new()) };
        match remote {
            _ if signed_by.is_empty()
                || unsigned.iter().filter_map(|it| self.fill(it)).any(|it| is_under(&it, remote)) =>
            {
                Ok(Vec::new())
            }
            Remote::Oci(_) => Ok(signed_by.clone()),
            _ => Err(forbidden(
                SIGNED_BY,
                "only an OCI package can be signed; sources.unsigned exempts a prefix",
            )),
        }
    }

    pub(crate) fn has_operator_logins(&self) -> bool {
        self.rules.is_none_or(|rules| rules.operator_logins)
    }

    /// Fails unless a prefix in `allow` covers the subject. Returns where the subject may lead, or `None`
    /// without the list. That leaves out the tenant's other prefixes, so that tenants share what is common.
    fn check(&self, covers: impl Fn(&str) -> bool, subject: &str) -> Result<Option<Vec<String>>> {
        let Some(allow) = self.rules.and_then(|rules| rules.allow.as_deref()) else { return Ok(None) };
        let reachable =
            |prefix: &SourcePrefix| self.fill(prefix).filter(|text| *text == prefix.0 || covers(text));
        let prefixes: Vec<_> = allow.iter().filter_map(reachable).collect();
        if !prefixes.iter().any(|prefix| covers(prefix)) {
            return Err(forbidden("sources.allow", &format!("{subject} is not under any allowed prefix")));
        }
        Ok(Some(prefixes))
    }

    /// Returns `None` if the prefix needs a namespace, and the call has none.
    fn fill(&self, SourcePrefix(prefix): &SourcePrefix) -> Option<String> {
        match self.namespace {
            Some(namespace) => Some(prefix.replace(OWN_NAMESPACE, namespace)),
            None => (!prefix.contains(OWN_NAMESPACE)).then(|| prefix.clone()),
        }
    }
}

const SIGNED_BY: &str = "sources.signedBy";

fn forbidden(rule: &'static str, message: &str) -> Error {
    Error::new(ErrorKind::Forbidden(rule), message)
}
