//! YAML text.

mod block;
mod string;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;
use serde::de::DeserializeSeed;
use serde_yaml_ng::Deserializer;

pub use string::is_block_scalar;

use crate::Options;
use crate::deserialize::ValueVisitor;
use crate::number::through_json;

/// One document in block style, ending in a newline.
pub fn encode(value: &Value, options: &Options) -> Result<String> {
    block::document(value, options)
}

/// One document of YAML 1.2. Empty text is None.
pub fn decode(text: &str) -> Result<Value> {
    document(Deserializer::from_str(text))
}

/// Every document of a stream. Empty text is one document, None.
pub fn decode_all(text: &str) -> Result<Vec<Value>> {
    Deserializer::from_str(text).map(document).collect()
}

fn document(parser: Deserializer<'_>) -> Result<Value> {
    ValueVisitor { adjust_float: through_json }
        .deserialize(parser)
        .map_err(|error| Diagnostic::evaluation(error.to_string()))
}
