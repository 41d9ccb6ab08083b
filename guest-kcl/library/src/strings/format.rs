//! `str.format`: finding each `{field}` and the value that it names.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;

use super::specifier;
use crate::Arguments;
use crate::define::Call;

pub(super) fn format(call: Call<'_>) -> Result<String> {
    let (mut rest, arguments) = (call.text(), call.arguments);
    let mut out = String::with_capacity(2 * rest.len());
    let mut fields = Fields { arguments, next: 0 };
    while let Some(position) = rest.bytes().position(|byte| matches!(byte, b'{' | b'}')) {
        out.push_str(&rest[..position]);
        let (brace, after) = rest[position..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            out.push_str(brace);
            rest = after;
            continue;
        }
        let Some(end) = closing_brace(after).filter(|_| brace == "{") else {
            let message =
                format!("format() found an unmatched '{brace}'; write '{brace}{brace}' for the brace itself");
            return Err(Diagnostic::evaluation(message).caught_as("format error"));
        };
        let (name, specifier) = after[..end].split_once(':').unwrap_or((&after[..end], ""));
        // A conversion, such as `!r`, changes nothing.
        let name = name.split_once('!').map_or(name, |(name, _)| name);
        specifier::write(&mut out, &fields.value(name)?, specifier, call)?;
        rest = &after[end + 1..];
    }
    out.push_str(rest);
    Ok(out)
}

/// A field may hold one level of braces, though nothing is substituted for them.
fn closing_brace(text: &str) -> Option<usize> {
    let mut is_nested = false;
    for (position, brace) in text.match_indices(['{', '}']) {
        match (brace, is_nested) {
            ("}", false) => return Some(position),
            ("{", true) => return None,
            _ => is_nested = !is_nested,
        }
    }
    None
}

struct Fields<'a> {
    arguments: Arguments<'a>,
    /// The argument that the next `{}` takes.
    next: usize,
}

impl Fields<'_> {
    fn value(&mut self, field: &str) -> Result<Value> {
        let (name, mut path) = field.split_at(field.find(['.', '[']).unwrap_or(field.len()));
        let mut value = self.argument(name)?.clone();
        while !path.is_empty() {
            (value, path) = step(&value, path).ok_or_else(|| {
                Diagnostic::evaluation(format!("format() found nothing at '{path}' of '{{{field}}}'"))
            })?;
        }
        Ok(value)
    }

    fn argument(&mut self, name: &str) -> Result<&Value> {
        let position = match name.parse() {
            Ok(position) if self.next == 0 => position,
            Ok(_) => {
                let message = "cannot switch from automatic field numbering to manual field specification";
                return Err(Diagnostic::evaluation(message));
            }
            Err(_) if name.is_empty() => {
                self.next += 1;
                self.next - 1
            }
            Err(_) => {
                let found = self.arguments.keyword(name);
                return found
                    .ok_or_else(|| Diagnostic::evaluation(format!("keyword argument '{name}' not found")));
            }
        };
        self.arguments.positional.get(position).ok_or_else(|| {
            let given = self.arguments.positional.len();
            Diagnostic::evaluation(format!(
                "format() expects an argument at index {position}, found only {given}"
            ))
            .caught_as("argument tuple index out of range")
        })
    }
}

/// Follows the first `.key`, `[key]` or `[index]` of a path, and returns the rest of the path.
fn step<'a>(value: &Value, path: &'a str) -> Option<(Value, &'a str)> {
    let (key, index, rest) = match path.strip_prefix('.') {
        Some(after) => {
            let (key, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
            (key, None, rest)
        }
        None => {
            let (key, rest) = path.strip_prefix('[')?.split_once(']')?;
            (key, key.parse().ok(), rest)
        }
    };
    let found = match (value, index) {
        (Value::List(list), Some(index)) => list.get(index),
        (Value::Dict(dict), None) => dict.borrow().get_str(key).cloned(),
        _ => None,
    };
    Some((found?, rest))
}
