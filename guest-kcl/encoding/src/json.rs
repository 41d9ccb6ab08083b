//! JSON text.

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::{Depth, Value};
use serde::de::DeserializeSeed;

use crate::Options;
use crate::deserialize::ValueVisitor;
use crate::number::{FIRST_WITH_EXPONENT, write_float, write_int};

/// One line with `", "` and `": "`, unless `options.indent` is set. There is no final newline.
pub fn encode(value: &Value, options: &Options) -> Result<String> {
    let mut writer = Writer { out: String::new(), options, level: 0 };
    writer.value(value, Depth::TOP)?;
    Ok(writer.out)
}

/// Strict JSON. Of two equal keys, the later value takes the earlier one's position.
pub fn decode(text: &str) -> Result<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    ValueVisitor { adjust_float: std::convert::identity }
        .deserialize(&mut parser)
        .and_then(|value| parser.end().map(|()| value))
        .map_err(|error| Diagnostic::evaluation(error.to_string()))
}

struct Writer<'a> {
    out: String,
    options: &'a Options,
    level: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: Depth) -> Result<()> {
        let options = self.options;
        match value {
            Value::Undefined | Value::None | Value::Function(_) => self.out.push_str("null"),
            Value::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Value::Int(value) => write_int(&mut self.out, *value),
            Value::Float(value) => self.float(*value),
            Value::Quantity(quantity) => self.float(quantity.to_float()),
            Value::Str(text) => self.string(text),
            Value::List(list) => {
                let depth = depth.deeper()?;
                self.container(['[', ']'], options.items(&list.borrow()), |writer, item| {
                    writer.value(item, depth)
                })?;
            }
            Value::Dict(dict) => {
                let depth = depth.deeper()?;
                self.container(['{', '}'], options.entries(&dict.borrow()), |writer, entry| {
                    writer.string(&entry.key);
                    writer.out.push_str(": ");
                    writer.value(&entry.value, depth)
                })?;
            }
        }
        options.check_length(self.out.len())
    }

    fn float(&mut self, value: f64) {
        let has_exponent = value.is_finite() && value.abs() >= FIRST_WITH_EXPONENT;
        let is_unsigned = has_exponent && self.options.switches.meet(Switch::JsonExponent);
        write_float(&mut self.out, value, if is_unsigned { "e" } else { "e+" });
    }

    fn container<T>(
        &mut self,
        [open, close]: [char; 2],
        members: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        let comma = if self.options.indent == 0 { ", " } else { "," };
        let mut is_empty = true;
        self.out.push(open);
        self.level += 1;
        for member in members {
            self.out.push_str(if is_empty { "" } else { comma });
            is_empty = false;
            self.start_line();
            write(self, member)?;
        }
        self.level -= 1;
        if !is_empty {
            self.start_line();
        }
        self.out.push(close);
        Ok(())
    }

    fn start_line(&mut self) {
        if self.options.indent > 0 {
            self.out.push('\n');
            (0..self.options.indent.saturating_mul(self.level)).for_each(|_| self.out.push(' '));
        }
    }

    fn string(&mut self, mut text: &str) {
        self.out.push('"');
        while let Some(position) = text.bytes().position(|byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
            self.out.push_str(&text[..position]);
            match text.as_bytes()[position] {
                b'"' => self.out.push_str("\\\""),
                b'\\' => self.out.push_str("\\\\"),
                b'\n' => self.out.push_str("\\n"),
                b'\r' => self.out.push_str("\\r"),
                b'\t' => self.out.push_str("\\t"),
                0x08 => self.out.push_str("\\b"),
                0x0c => self.out.push_str("\\f"),
                control => self.out.push_str(&format!("\\u{control:04x}")),
            }
            text = &text[position + 1..];
        }
        self.out.extend([text, "\""]);
    }
}
