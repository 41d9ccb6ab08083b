//! The paths and schema names of models, which match those that `up` and `crossplane project` generate.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::definition::Definition;

/// The words that Go writes in capitals, as the official generator does.
const INITIALISMS: &str = "ACL API ASCII CPU CSS DNS EOF GUID HTML HTTP HTTPS ID IP IPV4 IPV6 JSON LHS OAI QPS RAM RHS RPC \
    SLA SMTP SQL SSH TCP TLS TTL UDP UI UID URI URL UTF8 UUID VM XML XMPP XSRF XSS";
const KEYWORDS: &str = "False None True Undefined all and any as assert check elif else filter for if import in is lambda \
    map mixin not or protocol rule schema type";

/// Returns a path such as `io/upbound/awsm/ec2/v1beta1/vpc.k`.
pub fn file(definition: &Definition) -> Result<PathBuf> {
    let Definition { group, version, kind, place, .. } = definition;
    // They become a path and KCL code, and a downloaded CRD may hold anything.
    let is_word = |text: &str| !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric());
    ensure!(
        group.split(['.', '-']).all(is_word) && is_word(version) && is_word(kind),
        "{place}: cannot name a model for kind {kind:?} of {:?}; expected letters and digits",
        definition.api_version()
    );
    Ok(group_words(group)
        .into_iter()
        .rev()
        .chain([version.clone(), format!("{}.k", kind.to_lowercase())])
        .collect())
}

/// Returns the start of each nested schema's name, such as `Ec2AwsmUpboundIoV1beta1VPC`.
pub fn prefix(Definition { group, version, kind, .. }: &Definition) -> String {
    [&group_words(group).join("."), version, kind].map(|part| type_name(part)).concat()
}

/// A single letter joins the word before it, so `aws.m` is `awsm`.
fn group_words(group: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in group.split(['.', '-']) {
        match words.last_mut() {
            Some(last) if word.len() == 1 => *last += word,
            _ => words.push(word.to_owned()),
        }
    }
    words
}

/// Turns `vpcIdRef` into `VpcIDRef`.
pub fn type_name(field: &str) -> String {
    let field = field.replace("IPv4", "Ipv4").replace("IPv6", "Ipv6");
    let spaced = field.chars().flat_map(|it| it.is_ascii_uppercase().then_some(' ').into_iter().chain([it]));
    let spaced: String = spaced.collect();
    let capitalise = |word: &str| match word.to_ascii_uppercase() {
        upper if INITIALISMS.split(' ').any(|it| it == upper) => upper,
        upper => format!("{}{}", &upper[..1], &word[1..]),
    };
    spaced
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(capitalise)
        .collect()
}

/// Returns a field's name as a schema has to spell it.
pub fn attribute(field: &str) -> String {
    let is_identifier = field.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && field.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    match field {
        _ if !is_identifier => super::schemas::literal(&field.into()),
        _ if KEYWORDS.split(' ').any(|keyword| keyword == field) => format!("${field}"),
        _ => field.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::type_name;

    #[test]
    fn initialisms_are_written_in_capitals() {
        let names = ["vpcIdRef", "ipv4Pool", "VPCIPv4Cidr", "x-y", "idle"].map(type_name);
        assert_eq!(names, ["VpcIDRef", "IPV4Pool", "VPCIPV4Cidr", "XY", "Idle"]);
    }
}
