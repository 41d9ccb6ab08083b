//! Kinds of object, and patterns for them. Versions make no difference.

use std::fmt;

use fkw_crossplane::value::Map;
use serde::Deserialize;

use crate::violation::cut;

/// Shown as `Deployment.apps`, or as `ConfigMap` in the core group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind<'a> {
    pub(crate) name: &'a str,
    pub(crate) group: &'a str,
}

impl<'a> Kind<'a> {
    pub fn new(api_version: &'a str, name: &'a str) -> Self {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        Self { name, group: if group == "core" { "" } else { group } }
    }

    pub fn of(object: &Map<'a>) -> Self {
        Self::new(object.text(&["apiVersion"]), object.text(&["kind"]))
    }

    /// The kind of the items, if this is a list's. Kubernetes' clients resolve the one to the other.
    pub(crate) fn item(self) -> Option<Self> {
        let (name, suffix) = self.name.split_at_checked(self.name.len().checked_sub("List".len())?)?;
        suffix.eq_ignore_ascii_case("List").then_some(Self { name, ..self })
    }
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.name.is_empty() { "(no kind)" } else { cut(self.name) };
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(formatter, "{}{dot}{}", name.escape_debug(), cut(self.group).escape_debug())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum KindPattern {
    /// `*`
    Any,
    /// `*.GROUP`: every kind of that group, and of the groups beneath it.
    Group(String),
    One {
        name: String,
        group: String,
    },
}

impl TryFrom<String> for KindPattern {
    type Error = String;

    /// `secrets` or `Deployment.v1.apps` would match nothing, which in `deny` allows too much.
    fn try_from(text: String) -> Result<Self, String> {
        let (name, group) = text.split_once('.').map_or((&*text, None), |(name, group)| (name, Some(group)));
        let is_name = name.starts_with(|first: char| first.is_ascii_uppercase())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        match group {
            None if name == "*" => Ok(Self::Any),
            Some(group) if name == "*" && is_group(group) => Ok(Self::Group(group.to_owned())),
            _ if is_name && group.is_none_or(is_group) => {
                let group = group.filter(|group| *group != "core").unwrap_or_default();
                Ok(Self::One { name: name.to_owned(), group: group.to_owned() })
            }
            _ => Err(format!(
                "expected a kind and its group with no version, such as ConfigMap, Deployment.apps or \
                 \"*.example.org\", found {text:?}"
            )),
        }
    }
}

fn is_group(text: &str) -> bool {
    let is_version = |label: &str| {
        let number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let numbers = label.strip_prefix('v').unwrap_or_default().replace("alpha", "").replace("beta", "");
        number(&numbers)
    };
    text.split('.').all(crate::pattern::is_namespace) && !text.split('.').next().is_some_and(is_version)
}

impl KindPattern {
    /// Case is ignored, because Kubernetes' clients also resolve a kind in lower case.
    pub fn matches(&self, kind: Kind<'_>) -> bool {
        match self {
            Self::Any => true,
            Self::Group(group) if group == "core" => kind.group.is_empty(),
            Self::Group(group) => {
                let start = kind.group.len().checked_sub(group.len());
                start.and_then(|start| kind.group.split_at_checked(start)).is_some_and(|(above, rest)| {
                    rest.eq_ignore_ascii_case(group) && (above.is_empty() || above.ends_with('.'))
                })
            }
            Self::One { name, group } => {
                name.eq_ignore_ascii_case(kind.name) && group.eq_ignore_ascii_case(kind.group)
            }
        }
    }

    /// The one name that it matches, or else the empty text.
    pub fn name(&self) -> &str {
        if let Self::One { name, .. } = self { name } else { "" }
    }
}

pub(crate) fn any_matches(patterns: &[KindPattern], kind: Kind<'_>) -> bool {
    patterns.iter().any(|pattern| pattern.matches(kind))
}

#[test]
fn a_pattern_matches_whole_names_and_labels() {
    for (pattern, api_version, name, expected) in [
        ("ConfigMap", "v1", "ConfigMap", true),
        ("ConfigMap", "core/v1", "configmap", true),
        ("ConfigMap", "example.org/v1", "ConfigMap", false),
        ("Deployment.apps", "apps/v1beta1", "Deployment", true),
        ("Deployment.apps", "v1", "Deployment.apps", false),
        ("*.aws.upbound.io", "s3.aws.upbound.io/v1", "Bucket", true),
        ("*.aws.upbound.io", "aws.upbound.io/v1", "ProviderConfig", true),
        ("*.aws.upbound.io", "notaws.upbound.io/v1", "Bucket", false),
        ("*.aws.upbound.io", "aws.upbound.io.example.org/v1", "Bucket", false),
        ("*.core", "v1", "Secret", true),
    ] {
        let matches =
            KindPattern::try_from(pattern.to_owned()).unwrap().matches(Kind::new(api_version, name));
        assert_eq!(matches, expected, "{pattern} {api_version} {name}");
    }
}
