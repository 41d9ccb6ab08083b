//! Formats values for `str`, `print` and `${...}`.

use kcl_diagnostic::Result;

use crate::{Depth, Value};

impl Value {
    pub fn to_text(&self) -> Result<String> {
        let mut text = String::new();
        self.write_text(&mut text)?;
        Ok(text)
    }

    #[inline]
    pub fn write_text(&self, out: &mut String) -> Result<()> {
        match self {
            Value::Str(text) => out.push_str(text),
            _ => self.write_nested(out, Depth::TOP)?,
        }
        Ok(())
    }

    fn write_nested(&self, out: &mut String, depth: Depth) -> Result<()> {
        match self {
            Value::Undefined => out.push_str("Undefined"),
            Value::None => out.push_str("None"),
            Value::Bool(true) => out.push_str("True"),
            Value::Bool(false) => out.push_str("False"),
            Value::Int(value) => out.push_str(itoa::Buffer::new().format(*value)),
            Value::Float(value) => out.push_str(&float_text(*value)),
            Value::Quantity(quantity) => out.push_str(&quantity.to_string()),
            Value::Str(text) => out.push_str(text),
            Value::Function(_) => out.push_str("function"),
            Value::List(list) => {
                let depth = depth.deeper()?;
                out.push('[');
                for (position, item) in list.borrow().iter().enumerate() {
                    out.push_str(if position == 0 { "" } else { ", " });
                    item.write_nested(out, depth)?;
                }
                out.push(']');
            }
            Value::Dict(dict) => {
                let depth = depth.deeper()?;
                out.push('{');
                for (position, entry) in dict.borrow().iter().enumerate() {
                    out.push_str(if position == 0 { "" } else { ", " });
                    write_quoted(&entry.key, out);
                    out.push_str(": ");
                    match &entry.value {
                        // Strings are quoted in a dict, though not in a list.
                        Value::Str(text) => write_quoted(text, out),
                        other => other.write_nested(out, depth)?,
                    }
                }
                out.push('}');
            }
        }
        Ok(())
    }
}

/// Double quotes are chosen when the text holds one, and escaped only if it also holds a single one.
fn write_quoted(text: &str, out: &mut String) {
    match (text.contains('"'), text.contains('\'')) {
        (false, _) => out.extend(["'", text, "'"]),
        (true, false) => out.extend(["\"", text, "\""]),
        (true, true) => out.extend(["\"", &text.replace('"', "\\\""), "\""]),
    }
}

/// The shortest digits that round-trip, with no exponent, and `.0` if there is no point (even `inf.0`).
pub fn float_text(value: f64) -> String {
    let mut text = value.to_string();
    if !text.contains('.') {
        text.push_str(".0");
    }
    text
}
