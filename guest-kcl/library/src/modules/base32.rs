//! `import base32`.

use base32::Alphabet;
use kcl_diagnostic::Diagnostic;
use kcl_value::Value;

use crate::define::builtins;

const ALPHABET: Alphabet = Alphabet::Rfc4648 { padding: true };

builtins! {
    static FUNCTIONS with call;

    fn encode(value: &str) -> "str" { base32::encode(ALPHABET, value.as_bytes()) }
    fn decode(value: &str) -> "str" {
        let bytes = base32::decode(ALPHABET, &value.to_ascii_uppercase())
            .ok_or_else(|| Diagnostic::evaluation("base32.decode() expects only A to Z, 2 to 7 and '='"))?;
        String::from_utf8(bytes).map_or(Value::None, Value::from)
    }
}
