//! `import math`. Several results are not what the names promise; they are the official ones.

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;

use crate::argument::{Argument, Number, wrong_type};
use crate::define::{Call, builtins};
use crate::float::{exp, expm1, float_power, log, log1p, log2, log10};

builtins! {
    static FUNCTIONS with call;

    fn ceil(x: Number) -> "int" { whole(x, f64::ceil) }
    fn floor(x: Number) -> "int" { whole(x, f64::floor) }
    fn modf(x: f64) -> "[float]" { vec![Value::Float(x.fract()), Value::Float(x.trunc())] }
    fn factorial(x: Number) -> "int" { factorial(x)? }
    fn gcd(a: i64, b: i64) -> "int" { greatest_common_divisor(a.unsigned_abs(), b.unsigned_abs()) as i64 }
    fn isfinite(x: f64) -> "bool" { x.is_finite() }
    fn isinf(x: &Value as "int | float") -> "bool" { is_infinite(x)? }
    fn isnan(x: f64) -> "bool" { x.is_nan() }

    fn sqrt(x: f64) -> "float" { x.sqrt() }
    fn pow(x: Number, y: Number) -> "float" { power(x, y) }
    fn exp(x: f64) -> "float" { exp(x) }
    fn expm1(x: f64) -> "float" { expm1(x) }

    fn log(x: Number, e: Option<&Value> as "float") -> "float" { logarithm(call, x, e.and_then(f64::from_value)) }
    fn log2(x: Number) -> "float" { of_same_type(x, log2(x.to_float())) }
    fn log10(x: f64) -> "float" { log10(x) }
    // The official evaluator adds 1 twice.
    fn log1p(x: f64) -> "float" { log1p(x + 1.0) }
}

fn whole(number: Number, round: fn(f64) -> f64) -> i64 {
    match number {
        Number::Int(int) => int,
        Number::Float(float) => round(float) as i64,
    }
}

fn power(base: Number, exponent: Number) -> Value {
    match (base, exponent) {
        (Number::Int(base), Number::Int(exponent @ 0..)) => base.wrapping_pow(exponent as u32).into(),
        (Number::Float(base), Number::Int(exponent)) => base.powi(exponent as i32).into(),
        _ => float_power(base.to_float(), exponent.to_float()).into(),
    }
}

fn logarithm(call: Call<'_>, number: Number, base: Option<f64>) -> Value {
    let to_base = |base| log(number.to_float()) / log(base);
    // The official evaluator uses a base only if it is a float that is given by position.
    let official = match call.arguments.positional {
        [_, Value::Float(base)] => of_same_type(number, to_base(*base)),
        _ => of_same_type(number, to_base(std::f64::consts::E)),
    };
    let Some(exact) = base.map(to_base) else { return official };
    let agrees = f64::from_value(&official) == Some(exact);
    if agrees || call.switches().meet(Switch::LogBase) { official } else { exact.into() }
}

/// An int for an int, cut towards zero.
fn of_same_type(argument: Number, result: f64) -> Value {
    match argument {
        Number::Int(_) => Value::Int(result as i64),
        Number::Float(_) => Value::Float(result),
    }
}

/// Alone among these functions, it takes a bool.
fn is_infinite(value: &Value) -> Result<bool> {
    match value {
        Value::Float(float) => Ok(float.is_infinite()),
        Value::Int(_) | Value::Bool(_) => Ok(false),
        other => Err(wrong_type("isinf", "x", "int | float", other)),
    }
}

fn factorial(number: Number) -> Result<Value> {
    let float = number.to_float();
    if float < 0.0 || float.fract() != 0.0 {
        return Err(Diagnostic::evaluation("factorial() only accepts integral values"));
    }
    match ((1..=float as i64).try_fold(1, i64::checked_mul), number) {
        (Some(product), Number::Int(_)) => Ok(Value::Int(product)),
        (Some(product), Number::Float(_)) => Ok(Value::Float(product as f64)),
        (None, _) => Err(Diagnostic::evaluation("factorial() result overflow")),
    }
}

fn greatest_common_divisor(mut left: u64, mut right: u64) -> u64 {
    while right != 0 {
        (left, right) = (right, left % right);
    }
    left
}
