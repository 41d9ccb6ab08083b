//! JSON values, for commands and tests. No request passes through here.

use bytes::Bytes;
use serde_json::Value as Json;

use super::{Value, Writer};

/// The bytes of a `Struct`. As on the wire, every number becomes a double.
pub fn from_json(object: &serde_json::Map<String, Json>) -> Bytes {
    Writer::collect(|writer| write_entries(writer, object))
}

fn write_entries(writer: &mut Writer, object: &serde_json::Map<String, Json>) {
    object.iter().for_each(|(key, json)| writer.entry(key, |writer| write(writer, json)));
}

fn write(writer: &mut Writer, json: &Json) {
    match json {
        Json::Null => writer.value(&Value::Null),
        Json::Bool(flag) => writer.value(&Value::Bool(*flag)),
        Json::Number(number) => writer.value(&number.as_f64().map_or(Value::Null, Value::Number)),
        Json::String(text) => writer.string(text),
        Json::Array(items) => writer.list(items, write),
        Json::Object(object) => writer.map(|writer| write_entries(writer, object)),
    }
}

/// A whole number becomes an integer, and one that JSON cannot hold becomes null.
pub fn to_json(value: Value<'_>) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            (number as i64).into()
        }
        Value::Number(number) => number.into(),
        Value::String(text) => text.into(),
        Value::List(list) => list.into_items().into_iter().map(to_json).collect(),
        Value::Map(map) => map.into_entries().into_iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}
