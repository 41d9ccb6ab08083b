//! Builds a value straight from a JSON or YAML parser, with no tree in between.

use kcl_value::{Entries, Key, Value};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, Visitor,
};

/// Both parsers refuse to nest deeper than 128, which bounds the recursion here.
#[derive(Clone, Copy)]
pub(crate) struct ValueVisitor {
    /// Applied to each float that the parser reads.
    pub adjust_float: fn(f64) -> f64,
}

impl<'de> DeserializeSeed<'de> for ValueVisitor {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("any valid JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::None)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        Ok(Value::None)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(i64::try_from(value).map_or(Value::Float(value as f64), Value::Int))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(if value.is_finite() { (self.adjust_float)(value).into() } else { Value::None })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    /// This is how the YAML parser hands over a value with a custom tag.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        let (DecodedKey(tag), _) = tagged.variant()?;
        Err(Error::custom(format!(
            "expected a plain value, found the custom tag '!{}'",
            tag.trim_start_matches('!')
        )))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Entries::default();
        while let Some(DecodedKey(key)) = map.next_key()? {
            entries.set_decoded(key, map.next_value_seed(self)?);
        }
        Ok(entries.into())
    }
}

/// Any YAML scalar serves as a key, spelt as it was written.
struct DecodedKey(Key);

impl<'de> Deserialize<'de> for DecodedKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<DecodedKey, D::Error> {
        deserializer.deserialize_str(KeyVisitor).map(DecodedKey)
    }
}

struct KeyVisitor;

impl Visitor<'_> for KeyVisitor {
    type Value = Key;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a string key")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Key, E> {
        Ok(text.into())
    }
}
