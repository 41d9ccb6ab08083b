//! The version constraints of Crossplane's packages, such as `v2`, `>=v1.2, <v2` or `^1 || ^2`.

use std::fmt;

use semver::{Version, VersionReq};

#[derive(Clone, Debug)]
pub struct VersionRange {
    text: String,
    alternatives: Vec<VersionReq>,
}

impl VersionRange {
    pub fn parse(text: &str) -> Option<Self> {
        let alternatives = text.split("||").map(requirement).collect::<Option<_>>()?;
        Some(Self { text: text.to_owned(), alternatives })
    }

    /// Returns a tag's version, if it is one within the range. The tag `v2` is 2.0.0.
    pub(crate) fn select(&self, tag: &str) -> Option<Version> {
        let tag = tag.strip_prefix('v').unwrap_or(tag);
        let version = ["", ".0", ".0.0"].iter().find_map(|rest| Version::parse(&format!("{tag}{rest}")).ok());
        version.filter(|version| self.alternatives.iter().any(|it| it.matches(version)))
    }
}

/// Unlike Cargo, Crossplane allows a `v`, spaces for commas and `1 - 2`, and reads `1.2` as `=1.2`.
fn requirement(text: &str) -> Option<VersionReq> {
    let text = text.split_once(" - ").map_or(text.to_owned(), |(least, most)| format!(">={least} <={most}"));
    let (mut comparators, mut operator) = (Vec::new(), String::new());
    for word in text.split([' ', ',']) {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^']);
        operator += &word[..word.len() - version.len()];
        let comparator = match version.strip_prefix('v').unwrap_or(version) {
            "" => continue,
            "*" => ">=0".to_owned(),
            version if operator.is_empty() => format!("={version}"),
            version => format!("{operator}{version}"),
        };
        comparators.push(comparator);
        operator.clear();
    }
    VersionReq::parse(&comparators.join(",")).ok().filter(|_| operator.is_empty())
}

impl fmt::Display for VersionRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::VersionRange;

    #[test]
    fn selects_the_highest_release_in_the_range() {
        let tags = ["main", "v1.2.0", "v1.2.5", "v1.10.0", "v2", "v2.1.0", "v3.0.0-rc.1"];
        for (text, expected) in [
            ("v1", Some("v1.10.0")),
            ("v1.2", Some("v1.2.5")),
            ("1.2.0", Some("v1.2.0")),
            ("v2.0", Some("v2")),
            ("*", Some("v2.1.0")),
            (">= v0.0.0", Some("v2.1.0")),
            (">=v1.2 <v2", Some("v1.10.0")),
            ("v1.0 - v1.2", Some("v1.2.5")),
            ("~v1.2.0 || ^v0.1", Some("v1.2.5")),
            ("v3.0.0-rc.1", Some("v3.0.0-rc.1")),
            (">=v3", None),
        ] {
            let range = VersionRange::parse(text).unwrap();
            let highest = tags.iter().filter_map(|&tag| Some((range.select(tag)?, tag))).max();
            assert_eq!(highest.map(|(_, tag)| tag), expected, "{text}");
        }
        assert!(["main", "", "v1 <", "!=1"].iter().all(|text| VersionRange::parse(text).is_none()));
    }
}
