//! Arithmetic that needs no import. These return Undefined for an argument that is not a number.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;

use crate::argument::{Argument, Number};
use crate::{Session, float_power};

/// The int, if it fits in 64 bits, or in 32 under `--strict-range-check`.
pub(super) fn checked_int(exact: i128, session: &Session) -> Result<i64> {
    let bits = if session.strict_range_check { 32 } else { 64 };
    let half = 1 << (bits - 1);
    if (-half..half).contains(&exact) {
        Ok(exact as i64)
    } else {
        Err(Diagnostic::evaluation(format!("{exact}: A {bits} bit integer overflow")))
    }
}

pub(super) fn absolute(value: &Value) -> Value {
    match value {
        Value::Int(int) => int.wrapping_abs().into(),
        Value::Float(float) => float.abs().into(),
        _ => Value::Undefined,
    }
}

pub(super) fn in_base(value: &Value, digits: fn(u64) -> String) -> Value {
    match value {
        Value::Int(int) => [if *int < 0 { "-" } else { "" }, &digits(int.unsigned_abs())].concat().into(),
        _ => Value::Undefined,
    }
}

pub(super) fn is_multiple(number: &Value, divisor: &Value) -> Result<Value> {
    match (number, divisor) {
        (Value::Int(_), Value::Int(0)) => {
            Err(Diagnostic::evaluation("multiplyof() expects a divisor other than 0")
                .caught_as("attempt to calculate the remainder with a divisor of zero"))
        }
        (Value::Int(number), Value::Int(divisor)) => Ok((number.wrapping_rem(*divisor) == 0).into()),
        _ => Ok(Value::Undefined),
    }
}

/// Without a modulus even ints are raised as floats, so a large result is rounded.
pub(super) fn power(base: &Value, exponent: &Value, modulus: Option<&Value>) -> Result<Value> {
    let (base, exponent) = (Number::from_value(base), Number::from_value(exponent));
    let Some(modulus) = modulus.and_then(i64::from_value) else {
        return Ok(base.zip(exponent).map_or(Value::Undefined, |(base, exponent)| {
            let raised = float_power(base.to_float(), exponent.to_float());
            if let (Number::Int(_), Number::Int(0..)) = (base, exponent) {
                Value::Int(raised as i64)
            } else {
                raised.into()
            }
        }));
    };
    let problem = match (base, exponent) {
        (Some(Number::Int(_)), Some(Number::Int(..0))) => {
            "2nd argument cannot be negative when 3rd argument specified"
        }
        (Some(Number::Int(_)), Some(Number::Int(_))) if modulus == 0 => "3rd argument cannot be 0",
        (Some(Number::Int(base)), Some(Number::Int(exponent))) => {
            return Ok(modular_power(base.into(), exponent, modulus.into()).into());
        }
        _ => "3rd argument not allowed unless all arguments are integers",
    };
    Err(Diagnostic::evaluation(format!("pow() {problem}")))
}

fn modular_power(mut base: i128, mut exponent: i64, modulus: i128) -> i64 {
    let mut result = 1;
    while exponent > 0 {
        if exponent % 2 == 1 {
            result = result * base % modulus;
        }
        base = base * base % modulus;
        exponent /= 2;
    }
    result as i64
}

pub(super) fn round(number: &Value, digits: Option<&Value>) -> Value {
    match (Number::from_value(number), digits.and_then(i64::from_value)) {
        (None, _) => Value::Undefined,
        (Some(Number::Int(int)), None) => int.into(),
        (Some(Number::Int(int)), Some(_)) => Value::Float(int as f64),
        (Some(Number::Float(float)), None) => Value::Int(float.round() as i64),
        (Some(Number::Float(float)), Some(0)) => float.round().into(),
        (Some(Number::Float(float)), Some(digits)) => round_to_digits(float, digits),
    }
}

/// Here halves go to the even neighbour, though to whole numbers they go away from zero.
fn round_to_digits(float: f64, digits: i64) -> Value {
    /// The largest power of ten that a float holds exactly.
    const EXACT: i64 = 22;
    let ten_to = |exponent: i64| float_power(10.0, exponent as f64);
    let rounded = if digits < 0 {
        let scale = ten_to(digits.saturating_neg());
        (float / scale).round_ties_even() * scale
    } else {
        let (low, high) =
            if digits > EXACT { (ten_to(digits - EXACT), ten_to(EXACT)) } else { (ten_to(digits), 1.0) };
        let scaled = float * low * high;
        if !scaled.is_finite() {
            return float.into();
        }
        scaled.round_ties_even() / high / low
    };
    if rounded.is_finite() { rounded.into() } else { Value::Undefined }
}
