//! `import yaml`.

use kcl_diagnostic::Result;
use kcl_encoding::{Options, yaml};
use kcl_value::{Depth, List, Value};

use super::file::Files;
use super::json::decoded;
use crate::define::{Call, builtins};

builtins! {
    static FUNCTIONS with call;

    fn encode(
        data: &Value, sort_keys: bool, ignore_private: bool, ignore_none: bool, multiline_string: bool
    ) -> "str" {
        let options = options(call, sort_keys, ignore_private, ignore_none);
        if multiline_string {
            let mut copy = data.clone().detached()?;
            unescape_all(&mut copy, Depth::TOP)?;
            // It also sorts the keys, as in the official evaluator.
            yaml::encode(&copy, &Options { sort_keys: true, ..options })?
        } else {
            yaml::encode(data, &options)?
        }
    }
    fn encode_all(data: &List, sort_keys: bool, ignore_private: bool, ignore_none: bool) -> "str" {
        encode_all(data, &options(call, sort_keys, ignore_private, ignore_none))?
    }
    fn dump_to_file(
        data: &Value, filename: &str, sort_keys: bool, ignore_private: bool, ignore_none: bool
    ) -> "str" {
        let text = yaml::encode(data, &options(call, sort_keys, ignore_private, ignore_none))?;
        Files::of(call).write(filename, text.as_bytes())?;
        Value::Undefined
    }
    fn dump_all_to_file(
        data: &List, filename: &str, sort_keys: bool, ignore_private: bool, ignore_none: bool
    ) -> "str" {
        let text = encode_all(data, &options(call, sort_keys, ignore_private, ignore_none))?;
        Files::of(call).write(filename, text.as_bytes())?;
        Value::Undefined
    }
    fn decode(value: &str) -> "any" { decoded("YAML", value, yaml::decode)? }
    fn decode_all(value: &str) -> "[any]" { decoded("YAML", value, yaml::decode_all)? }
    fn validate(value: &str) -> "bool" { yaml::decode_all(value).is_ok() }
}

fn options(call: Call<'_>, sort_keys: bool, ignore_private: bool, ignore_none: bool) -> Options {
    Options { sort_keys, ignore_private, ignore_none, switches: call.switches(), ..Options::default() }
}

fn encode_all(documents: &List, options: &Options) -> Result<String> {
    let texts = documents.iter().map(|document| yaml::encode(&document, options));
    Ok(texts.collect::<Result<Vec<_>>>()?.join("\n---\n"))
}

/// With `multiline_string`, a backslash in a string starts an escape, so `\n` breaks the line.
fn unescape_all(value: &mut Value, depth: Depth) -> Result<()> {
    match value {
        Value::Str(text) => *text = unescape(text).into(),
        Value::List(list) => {
            list.borrow_mut().iter_mut().try_for_each(|item| unescape_all(item, depth.deeper()?))?
        }
        Value::Dict(dict) => {
            dict.borrow_mut().values_mut().try_for_each(|item| unescape_all(item, depth.deeper()?))?
        }
        _ => {}
    }
    Ok(())
}

fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let mut characters = after.chars();
        let letter = characters.next();
        text.extend(match letter {
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('b') => Some('\x08'),
            Some('f') => Some('\x0c'),
            Some('u') => {
                let digits: String = characters.by_ref().take(4).collect();
                u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
            }
            _ => letter,
        });
        rest = characters.as_str();
    }
    text + rest
}
