//! `import base64`.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use kcl_diagnostic::{Diagnostic, Result};

use crate::define::builtins;

/// Writes the padding, and reads text with or without it.
pub(super) static BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

builtins! {
    static FUNCTIONS with call;

    fn encode(value: &str, _encoding: Option<&str>) -> "str" { BASE64.encode(value) }
    fn decode(value: &str) -> "str" { decode(value)? }
}

fn decode(text: &str) -> Result<String> {
    let expected = |what: String| Diagnostic::evaluation(format!("base64.decode() expects {what}"));
    let bytes = BASE64.decode(text).map_err(|error| expected(format!("base64 text: {error}")))?;
    String::from_utf8(bytes).map_err(|_| expected("encoded text, found bytes that are not UTF-8".into()))
}
