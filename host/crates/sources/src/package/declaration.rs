//! One line of a `[dependencies]` table.

use fkw_fetch::{Error, Reference, Result, Revision, Selector, Settings};
use fkw_program::path;
use toml::Value;

use super::manifest::Fields;

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub key: String,
    pub locator: Locator,
    pub selector: Option<Selector>,
    /// It is from `--dependencies`.
    pub is_operators: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Locator {
    Path(String),
    Remote(Address),
}

/// A remote package, as it was written.
#[derive(Clone, Debug)]
pub(crate) enum Address {
    Git {
        url: String,
        revision: Revision,
    },
    Oci {
        url: String,
        tag: Option<String>,
    },
    /// No host means the default registry.
    Repository {
        host: Option<String>,
        repository: String,
        tag: Option<String>,
    },
    /// In the default registry, under the default prefix.
    Named {
        package: String,
        version: Option<String>,
    },
}

impl Declaration {
    pub(super) fn parse(key: &str, value: &Value) -> Result<Self> {
        let named = |package: Option<String>, version| {
            let locator = Locator::Remote(Address::Named {
                package: package.unwrap_or_else(|| key.to_owned()),
                version,
            });
            Ok(Self { key: key.to_owned(), locator, selector: None, is_operators: false })
        };
        let fields = match value {
            Value::String(version) => {
                return named(None, Some(version.clone()).filter(|version| !version.is_empty()));
            }
            Value::Table(table) => Fields(table),
            other => {
                return Err(Error::invalid(format!(
                    "expected a quoted version or a table, found {}",
                    other.type_str()
                )));
            }
        };
        check_keys(fields)?;
        let (package, version, tag) = (fields.text("package")?, fields.text("version")?, fields.text("tag")?);
        let address = if let Some(path) = fields.text("path")? {
            // A path is taken as it is, whatever version is written beside it.
            let selector = package.map(|name| Selector { name, version });
            return Ok(Self {
                key: key.to_owned(),
                locator: Locator::Path(path),
                selector,
                is_operators: false,
            });
        } else if let Some(url) = fields.text("git")? {
            Address::Git { url, revision: revision(tag, fields)? }
        } else if let Some(url) = fields.text("oci")? {
            Address::Oci { url, tag }
        } else if let Some(repository) = fields.text("repo")? {
            Address::Repository { host: fields.text("reg")?, repository, tag }
        } else if package.is_some() || version.is_some() {
            return named(package, version);
        } else {
            return Err(Error::invalid("expected one of the keys path, git, oci, repo or version"));
        };
        let selector = (package.is_some() || version.is_some())
            .then(|| Selector { name: package.unwrap_or_else(|| key.to_owned()), version });
        Ok(Self { key: key.to_owned(), locator: Locator::Remote(address), selector, is_operators: false })
    }

    pub fn import_name(&self) -> String {
        self.key.replace('-', "_")
    }
}

impl Address {
    pub fn reference(&self, settings: &Settings) -> Result<Reference> {
        let in_registry = |host: &Option<String>, repository: &str, tag: &Option<String>| {
            let url = format!("oci://{}{}", host.as_deref().unwrap_or(""), path::join("/", repository));
            Reference::oci(&url, tag.as_deref(), settings)
        };
        match self {
            Address::Git { url, revision } => Reference::git_dependency(url, revision.clone()),
            Address::Oci { url, tag } => Reference::oci(url, tag.as_deref(), settings),
            Address::Repository { host, repository, tag } => in_registry(host, repository, tag),
            Address::Named { package, version } => {
                in_registry(&None, &format!("{}/{package}", settings.default_repository), version)
            }
        }
    }
}

/// KCL's package manager ignores other keys, but one such as `digest` would pass for a pin.
fn check_keys(fields: Fields<'_>) -> Result<()> {
    let mut kinds = Vec::new();
    for kind in ["path", "git", "oci", "repo"] {
        kinds.extend(fields.text(kind)?.map(|_| kind));
    }
    if let [first, second, ..] = kinds[..] {
        return Err(Error::invalid(format!("the key {second} would have no effect beside {first}")));
    }
    let has = |kind: &str| kinds.contains(&kind);
    for key in fields.0.keys() {
        let advice = match key.as_str() {
            "path" | "git" | "oci" | "repo" | "package" | "version" => continue,
            "tag" if has("git") || has("oci") || has("repo") => continue,
            "commit" | "branch" if has("git") => continue,
            "reg" if has("repo") => continue,
            "tag" => "it needs git, oci or repo beside it",
            "commit" | "branch" => "it needs git beside it",
            "reg" => "it needs repo beside it",
            "digest" => "write tag = \"sha256:...\"",
            _ => "expected path, git, oci, repo, reg, tag, commit, branch, package or version",
        };
        return Err(Error::invalid(format!("the key {key} would have no effect; {advice}")));
    }
    Ok(())
}

fn revision(tag: Option<String>, fields: Fields<'_>) -> Result<Revision> {
    match (tag, fields.text("commit")?, fields.text("branch")?) {
        (None, None, None) => Ok(Revision::Default),
        (Some(tag), None, None) => Ok(Revision::Tag(tag)),
        (None, Some(commit), None) => Ok(Revision::Commit(commit)),
        (None, None, Some(branch)) => Ok(Revision::Branch(branch)),
        _ => Err(Error::invalid("expected only one of tag, commit and branch")),
    }
}
