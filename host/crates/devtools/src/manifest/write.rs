//! YAML as Kubernetes' own tools write it, so that their saved output can be compared with ours as text.

use std::sync::LazyLock;

use anyhow::Result;
use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use regex_lite::Regex;
use serde_json::{Number, Value as Json};

use super::scalar;

/// Strings that we would read back as they are, but that YAML 1.1 makes a time or a sexagesimal number.
static AMBIGUOUS: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"\d{4}-\d\d?-\d\d?([Tt ]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[+-]\d\d:\d\d)?)?";
    let sexagesimal = r"[+-]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?";
    Regex::new(&format!("^({time}|{sexagesimal})$")).expect("the pattern is valid")
});

pub fn yaml_stream(documents: &[Json]) -> Result<String> {
    documents.iter().map(|document| Ok(format!("---\n{}", yaml(document)?))).collect()
}

pub fn yaml(document: &Json) -> Result<String> {
    let mut text = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output(&mut text);
    emitter.set_unicode(true);
    emitter.emit(Event::stream_start(Encoding::Utf8))?;
    emitter.emit(Event::document_start(None, &[], true))?;
    emit(&mut emitter, document)?;
    emitter.emit(Event::document_end(true))?;
    drop(emitter);
    Ok(String::from_utf8(text)?)
}

fn emit(emitter: &mut Emitter<'_>, json: &Json) -> Result<()> {
    let last = match json {
        Json::Null | Json::Bool(_) => styled(&json.to_string(), ScalarStyle::Plain),
        Json::Number(value) => styled(&number(value), ScalarStyle::Plain),
        Json::String(text) => string(text),
        Json::Array(items) => {
            emitter.emit(Event::sequence_start(None, None, true, SequenceStyle::Block))?;
            items.iter().try_for_each(|item| emit(emitter, item))?;
            Event::sequence_end()
        }
        Json::Object(fields) => {
            emitter.emit(Event::mapping_start(None, None, true, MappingStyle::Block))?;
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_cached_key(|(key, _)| natural_order(key));
            for (key, value) in fields {
                emitter.emit(string(key))?;
                emit(emitter, value)?;
            }
            Event::mapping_end()
        }
    };
    Ok(emitter.emit(last)?)
}

fn styled(text: &str, style: ScalarStyle) -> Event {
    Event::scalar(None, None, text, true, true, style)
}

/// The emitter adds quotes where the syntax needs them. These are for what would be read as another type.
fn string(text: &str) -> Event {
    let is_itself = || text != "<<" && scalar::resolve(text).is_some_and(|read| read == text);
    let style = match text {
        // These break a line in YAML 1.1 and not in 1.2, so only their escapes mean the same to all.
        _ if text.contains(['\u{85}', '\u{2028}', '\u{2029}']) => ScalarStyle::DoubleQuoted,
        _ if text.contains('\n') => ScalarStyle::Literal,
        _ if is_itself() && !AMBIGUOUS.is_match(text) => ScalarStyle::Plain,
        _ => ScalarStyle::DoubleQuoted,
    };
    styled(text, style)
}

/// A float is written as Go's `%g` writes it.
fn number(number: &Number) -> String {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else { return number.to_string() };
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => float.to_string(),
    }
}

/// Signs come before numbers, numbers in their order, and letters last.
fn natural_order(key: &str) -> Vec<(bool, u128, usize, char)> {
    let mut parts = Vec::new();
    let mut rest = key;
    while let Some(first) = rest.chars().next() {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let value = if digits == 0 { 0 } else { rest[..digits].parse().unwrap_or(u128::MAX) };
        parts.push((first.is_alphabetic(), value, digits, first));
        rest = &rest[digits.max(first.len_utf8())..];
    }
    parts
}
