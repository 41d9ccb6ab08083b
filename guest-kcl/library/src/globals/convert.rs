//! The functions that are named for a type and turn a value into it.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::{Entries, Quantity, Value};

use super::number::checked_int;
use super::sequence::{items, length};
use crate::Session;
use crate::define::Call;

pub(super) fn type_of(value: &Value, full_name: bool) -> String {
    match value {
        Value::None => "None".into(),
        Value::Function(function) if function.0.is_type() => "type".into(),
        Value::Dict(dict) if full_name => match dict.instance() {
            Some(instance) if instance.schema.package() != "__main__" => {
                format!("{}.{}", instance.schema.package(), instance.schema.name())
            }
            _ => value.type_name().into(),
        },
        _ => value.type_name().into(),
    }
}

pub(super) fn to_bool(value: Option<&Value>) -> Result<bool> {
    value
        .map(Value::is_truthy)
        .ok_or_else(|| Diagnostic::evaluation("bool() takes exactly one argument (0 given)"))
}

pub(super) fn to_str(value: Option<&Value>) -> Result<Value> {
    Ok(match value {
        Some(text @ Value::Str(_)) => text.clone(),
        Some(other) => other.to_text()?.into(),
        None => "".into(),
    })
}

pub(super) fn to_int(value: &Value, base: i64, session: &Session) -> Result<i64> {
    match value {
        Value::Int(int) => Ok(*int),
        Value::Bool(flag) => Ok(i64::from(*flag)),
        Value::Float(float) => Ok(*float as i64),
        Value::Quantity(quantity) => checked_int(i128::from(quantity.to_float() as i64), session),
        Value::Str(text) => {
            let parsed = if base == 10 { parse_decimal(text) } else { parse_in_base(text, base) };
            parsed.ok_or_else(|| {
                Diagnostic::evaluation(format!("invalid literal for int() with base {base}: '{text}'"))
            })
        }
        other => Err(Diagnostic::evaluation(format!(
            "int() argument must be a string or a number, not '{}'",
            other.type_name()
        ))),
    }
}

/// Digits and perhaps a suffix, as in `512Mi`. A suffix below 1 counts as 0: `1500m` gives 0.
fn parse_decimal(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    let suffix = match &text[digits.len()..] {
        "" => return digits.parse().ok(),
        "ki" => "Ki",
        "ni" | "ui" | "mi" => "m",
        suffix => suffix,
    };
    Some(digits.parse::<i64>().ok()?.wrapping_mul(Quantity::new(1, suffix)?.to_float() as i64))
}

/// A prefix such as `0x` is skipped, whether or not it is the base's own.
fn parse_in_base(text: &str, base: i64) -> Option<i64> {
    let base = u32::try_from(base).ok().filter(|base| (2..=36).contains(base))?;
    let (sign, rest) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let digits = match rest.as_bytes() {
        [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..] => &rest[2..],
        _ => rest,
    };
    i64::from_str_radix(&[sign, digits].concat(), base).ok()
}

pub(crate) fn to_float(value: &Value) -> Result<f64> {
    let converted = match value {
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::Int(int) => Some(*int as f64),
        Value::Float(float) => Some(*float),
        Value::Quantity(quantity) => Some(quantity.to_float()),
        Value::Str(text) => text.parse().ok(),
        _ => None,
    };
    match converted {
        Some(float) => Ok(float),
        None => Err(Diagnostic::evaluation(format!(
            "invalid literal for float() with base 10: '{}'",
            value.to_text()?
        ))),
    }
}

pub(super) fn to_checked_float(value: &Value, session: &Session) -> Result<f64> {
    let float = to_float(value)?;
    let bits = match float {
        _ if session.strict_range_check && (float as f32).is_infinite() => 32,
        _ if float.is_infinite() => 64,
        _ => return Ok(float),
    };
    Err(Diagnostic::evaluation(format!("{:e}: A {bits}-bit floating point number overflow", float.abs())))
}

pub(super) fn to_dict(call: Call<'_>, source: Option<&Value>) -> Result<Value> {
    let entries = match source {
        None => Entries::default(),
        Some(Value::Dict(dict)) => dict.iter().map(|entry| (entry.key, entry.value)).collect(),
        Some(other) => entries_of_pairs(&items(other)?)?,
    };
    let dict = Value::from(entries).detached()?;
    match call.arguments.keywords {
        [] => Ok(dict),
        keywords => call.runtime.union(dict, keywords.iter().cloned().collect::<Entries>().into()),
    }
}

/// The official evaluator checks that each item is a pair, and then makes one entry of the first
/// two items, not one of each pair.
fn entries_of_pairs(pairs: &[Value]) -> Result<Entries> {
    for (position, pair) in pairs.iter().enumerate() {
        let found = length(pair)?;
        if found != 2 {
            return Err(Diagnostic::evaluation(format!(
                "dictionary update sequence element #{position} has length {found}; 2 is required"
            )));
        }
    }
    match pairs {
        [] => Ok(Entries::default()),
        [_] => {
            Err(Diagnostic::evaluation("dict() expects a dict, found a list of one pair; use {k: v for ...}"))
        }
        [key, value, ..] => Ok(Entries::from_iter([(&*key.to_text()?, value.clone())])),
    }
}

pub(super) fn code_point(value: &Value) -> Result<Value> {
    let Value::Str(text) = value else { return Ok(Value::Undefined) };
    match text.parse::<char>() {
        Ok(character) => Ok(i64::from(u32::from(character)).into()),
        Err(_) => Err(Diagnostic::evaluation(format!(
            "ord() expected string of length 1, but string of length {} found",
            text.chars().count()
        ))),
    }
}
