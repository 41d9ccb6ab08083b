//! `import crypto`.

use std::borrow::Cow;

use encoding_rs::Encoding;
use kcl_diagnostic::{Diagnostic, Result};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::file::Files;
use crate::Host;
use crate::define::builtins;

builtins! {
    static FUNCTIONS with call;

    fn md5(value: &str, encoding: Option<&str>) -> "str" { hex(&Md5::digest(bytes(value, encoding)?)) }
    fn sha1(value: &str, encoding: Option<&str>) -> "str" { hex(&Sha1::digest(bytes(value, encoding)?)) }
    fn sha224(value: &str, encoding: Option<&str>) -> "str" { hex(&Sha224::digest(bytes(value, encoding)?)) }
    fn sha256(value: &str, encoding: Option<&str>) -> "str" { hex(&Sha256::digest(bytes(value, encoding)?)) }
    fn sha384(value: &str, encoding: Option<&str>) -> "str" { hex(&Sha384::digest(bytes(value, encoding)?)) }
    fn sha512(value: &str, encoding: Option<&str>) -> "str" { hex(&Sha512::digest(bytes(value, encoding)?)) }
    fn blake3(value: &str, encoding: Option<&str>) -> "str" {
        hex(blake3::hash(&bytes(value, encoding)?).as_bytes())
    }
    fn filesha256(filepath: &str) -> "str" { hex(&Sha256::digest(Files::of(call).read(filepath)?)) }
    fn uuid() -> "str" { random_uuid(&*call.session().host) }
}

/// `label` is one of the WHATWG Encoding Standard's.
fn bytes<'a>(text: &'a str, label: Option<&str>) -> Result<Cow<'a, [u8]>> {
    let Some(label) = label else { return Ok(text.as_bytes().into()) };
    match Encoding::for_label(label.as_bytes()).map(|encoding| encoding.encode(text)) {
        Some((bytes, _, false)) => Ok(bytes),
        Some(_) => {
            Err(Diagnostic::evaluation(format!("the text has a character that '{label}' cannot encode")))
        }
        None => Err(Diagnostic::evaluation(format!("unknown encoding '{label}'"))),
    }
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// Version 4 of RFC 9562.
fn random_uuid(host: &dyn Host) -> String {
    let versioned = host.random() & !0xf000 | 0x4000;
    let with_variant = host.random() >> 2 | 1 << 63;
    let digits = format!("{versioned:016x}{with_variant:016x}");
    [&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-")
}
