//! Operators, other than `|` and those that short-circuit.

use std::cmp::Ordering;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_ir::{BinaryOperator, Comparison, UnaryOperator};
use kcl_value::Value;

pub fn unary(operator: UnaryOperator, operand: &Value) -> Result<Value> {
    Ok(match (operator, operand) {
        (UnaryOperator::Not, _) => Value::Bool(!operand.is_truthy()),
        (UnaryOperator::Plus, Value::Int(_) | Value::Float(_)) => operand.clone(),
        (UnaryOperator::Minus, Value::Int(value)) => Value::Int(value.wrapping_neg()),
        // Not `-value`: KCL has no way to write a negative zero.
        (UnaryOperator::Minus, Value::Float(value)) => Value::Float(0.0 - value),
        (UnaryOperator::Invert, Value::Int(value)) => Value::Int(!value),
        _ => {
            let message =
                format!("bad operand type for unary {}: '{}'", operator.symbol(), operand.type_name());
            return Err(Diagnostic::evaluation(message));
        }
    })
}

/// With `strict`, a result has to fit in 32 bits.
#[inline]
pub fn binary(operator: BinaryOperator, left: Value, right: &Value, strict: bool) -> Result<Value> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => integers(operator, left, *right, strict),
        (left, _) => others(operator, left, right, strict),
    }
}

#[inline(never)]
fn others(operator: BinaryOperator, left: Value, right: &Value, strict: bool) -> Result<Value> {
    use BinaryOperator::{Add, Multiply};
    let result = match (operator, left, right) {
        (Add, Value::Str(left), Value::Str(right)) => return Ok(Value::Str(left.joined(right))),
        (Add, Value::List(left), Value::List(right)) => return Ok(Value::List(left.joined(right))),
        (Multiply, Value::Int(count), Value::Str(_) | Value::List(_)) => return Ok(repeated(right, count)),
        (Multiply, left @ (Value::Str(_) | Value::List(_)), Value::Int(count)) => {
            return Ok(repeated(&left, *count));
        }
        (_, left, _) => float(&left).zip(float(right)).and_then(|(a, b)| floats(operator, a, b)).ok_or(left),
    };
    match result {
        Ok(value) if strict && value.is_finite() && (value as f32).is_infinite() => {
            Err(Diagnostic::evaluation(format!("{value:e} overflows a 32-bit float")))
        }
        Ok(value) => Ok(Value::Float(value)),
        Err(left) => Err(unsupported(operator, &left, right)),
    }
}

pub fn unsupported(operator: BinaryOperator, left: &Value, right: &Value) -> Diagnostic {
    let (symbol, left, right) = (operator.symbol(), left.type_name(), right.type_name());
    Diagnostic::evaluation(format!("unsupported operand type(s) for {symbol}: '{left}' and '{right}'"))
}

fn float(value: &Value) -> Option<f64> {
    match value {
        Value::Int(value) => Some(*value as f64),
        Value::Float(value) => Some(*value),
        _ => None,
    }
}

fn floats(operator: BinaryOperator, left: f64, right: f64) -> Option<f64> {
    Some(match operator {
        BinaryOperator::Add => left + right,
        BinaryOperator::Subtract => left - right,
        BinaryOperator::Multiply => left * right,
        BinaryOperator::Divide => left / right,
        BinaryOperator::FloorDivide => (left / right).floor(),
        BinaryOperator::Remainder => left % right,
        BinaryOperator::Power => kcl_library::float_power(left, right),
        _ => return None,
    })
}

fn integers(operator: BinaryOperator, left: i64, right: i64, strict: bool) -> Result<Value> {
    let small = || u32::try_from(right).ok();
    let result = match operator {
        BinaryOperator::Add => left.checked_add(right),
        BinaryOperator::Subtract => left.checked_sub(right),
        BinaryOperator::Multiply => left.checked_mul(right),
        BinaryOperator::Power => small().and_then(|exponent| left.checked_pow(exponent)),
        BinaryOperator::ShiftLeft => small().and_then(|bits| left.checked_shl(bits)),
        BinaryOperator::ShiftRight => small().and_then(|bits| left.checked_shr(bits)),
        BinaryOperator::Divide => return Ok(Value::Float(left as f64 / right as f64)),
        BinaryOperator::FloorDivide | BinaryOperator::Remainder => {
            return divide(operator, left, right).map(Value::Int);
        }
        BinaryOperator::BitAnd => return Ok(Value::Int(left & right)),
        BinaryOperator::BitXor => return Ok(Value::Int(left ^ right)),
        BinaryOperator::Union | BinaryOperator::And | BinaryOperator::Or => {
            return Err(unsupported(operator, &Value::Int(left), &Value::Int(right)));
        }
    };
    match result {
        Some(value) if !strict || i32::try_from(value).is_ok() => Ok(Value::Int(value)),
        _ => Err(overflow(operator, left, right, if result.is_some() { 32 } else { 64 })),
    }
}

/// Rounds towards minus infinity, so a remainder has the divisor's sign.
fn divide(operator: BinaryOperator, left: i64, right: i64) -> Result<i64> {
    if right == 0 {
        return Err(Diagnostic::evaluation(format!("the divisor of {} is 0", operator.symbol())));
    }
    let quotient = left.checked_div(right).ok_or_else(|| overflow(operator, left, right, 64))?;
    let remainder = left % right;
    let rounds_down = i64::from(remainder != 0 && (remainder < 0) != (right < 0));
    Ok(if operator == BinaryOperator::Remainder {
        remainder + rounds_down * right
    } else {
        quotient - rounds_down
    })
}

#[cold]
fn overflow(operator: BinaryOperator, left: i64, right: i64, bits: u32) -> Diagnostic {
    Diagnostic::evaluation(format!("{left} {} {right} does not give a {bits}-bit int", operator.symbol()))
}

/// An oversized result fails as an allocation, so that the host reports the memory limit.
fn repeated(sequence: &Value, count: i64) -> Value {
    let count = usize::try_from(count.max(0)).unwrap_or(usize::MAX);
    let total =
        |length: usize, item_bytes: usize| length.saturating_mul(count).min(isize::MAX as usize / item_bytes);
    match sequence {
        Value::Str(text) if !text.is_empty() => {
            let mut result = String::with_capacity(total(text.len(), 1));
            (0..count).for_each(|_| result.push_str(text));
            result.into()
        }
        Value::List(list) if !list.is_empty() => {
            let mut result = Vec::with_capacity(total(list.len(), size_of::<Value>()));
            (0..count).for_each(|_| result.extend_from_slice(&list.borrow()));
            result.into()
        }
        Value::List(_) => Vec::new().into(),
        empty => empty.clone(),
    }
}

#[inline]
pub fn compare(comparison: Comparison, left: &Value, right: &Value) -> Result<bool> {
    let order = || match (left, right) {
        (Value::Int(left), Value::Int(right)) => Ok(Some(left.cmp(right))),
        _ => left.order(right, comparison.symbol()),
    };
    match comparison {
        Comparison::Equal | Comparison::Is => left.equals(right),
        Comparison::NotEqual | Comparison::IsNot => left.equals(right).map(|equal| !equal),
        Comparison::Less => Ok(order()?.is_some_and(Ordering::is_lt)),
        Comparison::LessOrEqual => Ok(order()?.is_some_and(Ordering::is_le)),
        Comparison::Greater => Ok(order()?.is_some_and(Ordering::is_gt)),
        Comparison::GreaterOrEqual => Ok(order()?.is_some_and(Ordering::is_ge)),
        Comparison::In => contains(right, left),
        Comparison::NotIn => contains(right, left).map(|found| !found),
    }
}

fn contains(collection: &Value, wanted: &Value) -> Result<bool> {
    match collection {
        Value::Str(text) => Ok(wanted.as_str().is_some_and(|part| text.contains(part))),
        Value::Dict(dict) => Ok(wanted.as_str().is_some_and(|key| dict.contains(key))),
        Value::List(list) => {
            let mut outcomes = list.iter().map(|item| item.equals(wanted));
            outcomes.find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false))
        }
        other => Err(Diagnostic::evaluation(format!(
            "expected a list, a dict or a str after 'in', found {}",
            other.type_name()
        ))),
    }
}
