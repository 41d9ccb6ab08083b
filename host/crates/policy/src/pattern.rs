//! Patterns for namespaces.

use serde::Deserialize;

/// Stands for the namespace of the call's XR, or of its claim.
const OWN_NAMESPACE: &str = "{namespace}";

/// A namespace's name, in which `*` stands for any text.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct NamespacePattern(String);

impl TryFrom<String> for NamespacePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if is_namespace(&text.replace(OWN_NAMESPACE, "a").replace('*', "a")) {
            return Ok(Self(text));
        }
        Err(format!("expected a namespace such as team-a, \"team-*\" or \"{OWN_NAMESPACE}\", found {text:?}"))
    }
}

impl NamespacePattern {
    /// A pattern with `{namespace}` matches nothing for a call that has none. The empty name stands
    /// for all namespaces or none, and only `*` matches it.
    pub fn matches(&self, name: &str, own: Option<&str>) -> bool {
        match own {
            _ if !self.uses_own() => glob(&self.0, name),
            Some(own) => glob(&self.0.replace(OWN_NAMESPACE, own), name),
            None => false,
        }
    }

    pub fn uses_own(&self) -> bool {
        self.0.contains('{')
    }

    /// What every name that matches starts with.
    pub fn prefix(&self) -> &str {
        self.0.split(['*', '{']).next().unwrap_or_default()
    }
}

/// Whether Kubernetes would allow a namespace this name.
pub(crate) fn is_namespace(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !name.starts_with('-')
        && !name.ends_with('-')
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after = |text| middle.split('*').try_fold(text, |text: &str, part| Some(text.split_once(part)?.1));
    between.and_then(after).is_some()
}

#[test]
fn a_star_stands_for_any_text() {
    for (pattern, text, expected) in [
        ("team", "team", true),
        ("team", "team-a", false),
        ("team-*", "team-a", true),
        ("team-*", "my-team-a", false),
        ("*-prod", "a-prod", true),
        ("*-prod", "a-prod-b", false),
        ("a*a", "a", false),
        ("a*b*c*d", "a-c-b-d", false),
        ("a*b*c*d", "a-b-c-d", true),
        ("*", "", true),
    ] {
        assert_eq!(glob(pattern, text), expected, "{pattern} {text}");
    }
}
