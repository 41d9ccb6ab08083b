//! `import base64`.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use kcl_diagnostic::Diagnostic;

use crate::define::builtins;

/// Writes the padding, and reads text with or without it.
pub(super) static BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

builtins! {
    static FUNCTIONS with call;

    fn encode(value: &str, _encoding: Option<&str>) -> "str" { BASE64.encode(value) }
    fn decode(value: &str) -> "str" {
        let bytes = BASE64
            .decode(value)
            .map_err(|error| Diagnostic::evaluation(format!("base64.decode() expects base64 text: {error}")))?;
        String::from_utf8(bytes)
            .map_err(|_| Diagnostic::evaluation("base64.decode() expects encoded text, found bytes that are not UTF-8"))?
    }
}
