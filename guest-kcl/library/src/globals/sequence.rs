//! The functions that walk a list, a dict's keys or a string's characters.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::{Depth, List, Value};

use super::number::checked_int;
use crate::argument::{Argument, Number, wrong_type};
use crate::{Runtime, Session, memory};

/// What a loop over the value would visit.
pub(crate) fn items(value: &Value) -> Result<Vec<Value>> {
    match value {
        Value::List(list) => Ok(list.iter().collect()),
        Value::Dict(dict) => {
            Ok(dict.borrow().iter().map(|entry| Value::Str(entry.key.text().clone())).collect())
        }
        Value::Str(text) => Ok(text.split_inclusive(|_| true).map(Value::from).collect()),
        other => Err(Diagnostic::evaluation(format!("'{}' object is not iterable", other.type_name()))),
    }
}

/// A list's items or a dict's values.
pub(super) fn members(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::List(list) => Some(list.iter().collect()),
        Value::Dict(dict) => Some(dict.iter().map(|entry| entry.value).collect()),
        _ => None,
    }
}

pub(super) fn is_instance(value: &Value) -> bool {
    matches!(value, Value::Dict(dict) if dict.is_instance())
}

pub(super) fn length(value: &Value) -> Result<i64> {
    match value {
        Value::Str(text) => Ok(text.len() as i64),
        Value::List(list) => Ok(list.len() as i64),
        Value::Dict(dict) => Ok(dict.len() as i64),
        other => Err(Diagnostic::evaluation(format!("object of type '{}' has no len()", other.type_name()))),
    }
}

/// Two items count as the same if they are equal and their dicts' keys are in the same order.
pub(super) fn is_unique(value: &Value) -> Result<bool> {
    let Value::List(list) = value else { return Ok(false) };
    let items = list.borrow();
    let mut seen: HashMap<u64, Vec<&Value>> = HashMap::with_capacity(items.len());
    for item in items.iter() {
        let mut hasher = DefaultHasher::new();
        hash(item, &mut hasher, Depth::TOP)?;
        let alike = seen.entry(hasher.finish()).or_default();
        for earlier in alike.iter() {
            if earlier.equals(item)? {
                return Ok(false);
            }
        }
        alike.push(item);
    }
    Ok(true)
}

fn hash(value: &Value, hasher: &mut DefaultHasher, depth: Depth) -> Result<()> {
    match value {
        Value::Int(int) => (*int as f64).to_bits().hash(hasher),
        Value::Float(float) => float.to_bits().hash(hasher),
        Value::Str(text) => text.hash(hasher),
        Value::List(list) => {
            let depth = depth.deeper()?;
            list.len().hash(hasher);
            list.borrow().iter().try_for_each(|item| hash(item, hasher, depth))?;
        }
        Value::Dict(dict) => {
            let depth = depth.deeper()?;
            for entry in dict.borrow().iter() {
                entry.key.text().hash(hasher);
                hash(&entry.value, hasher, depth)?;
            }
        }
        other => other.to_text()?.hash(hasher),
    }
    Ok(())
}

/// The first item that no other is `beyond`, of the arguments or else of the only argument.
pub(super) fn extreme(arguments: &[Value], beyond: Ordering) -> Result<Value> {
    let (name, symbol) = if beyond.is_gt() { ("max", ">") } else { ("min", "<") };
    let candidates = match arguments {
        [only] => items(only)?,
        several => several.to_vec(),
    };
    let Some(mut best) = candidates.first() else {
        let official =
            format!("arg is an empty {}", arguments.first().map_or("list".into(), Value::type_name));
        return Err(Diagnostic::evaluation(format!("{name}() expects at least one item, found none"))
            .caught_as(official));
    };
    for candidate in &candidates {
        if candidate.order(best, symbol)? == Some(beyond) {
            best = candidate;
        }
    }
    Ok(best.clone())
}

pub(super) fn range(start: Option<&Value>, stop: Option<&Value>, step: Option<&Value>) -> Result<Value> {
    let (start, stop, step) = match (start, stop, step) {
        (Some(Value::Int(stop)), None, _) => (0, *stop, 1),
        (Some(Value::Int(start)), Some(Value::Int(stop)), None) => (*start, *stop, 1),
        (Some(Value::Int(start)), Some(Value::Int(stop)), Some(Value::Int(step))) => (*start, *stop, *step),
        _ => return Ok(Value::Undefined),
    };
    if step == 0 {
        return Err(Diagnostic::evaluation("range() step argument must not be zero"));
    }
    let count =
        if (start < stop) == (step > 0) { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    let mut numbers = Vec::with_capacity(memory::capacity::<Value>(count));
    for steps in 0..count {
        numbers.push(Value::Int(start.wrapping_add(step.wrapping_mul(steps as i64))));
    }
    Ok(numbers.into())
}

pub(super) fn reduce(
    runtime: &dyn Runtime,
    reducer: &Value,
    list: &List,
    initial: Option<&Value>,
) -> Result<Value> {
    let Value::Function(function) = reducer else {
        return Err(wrong_type("reduce", "reducer", "a function", reducer));
    };
    let mut items = list.iter();
    match initial.cloned().or_else(|| items.next()) {
        Some(first) => items.try_fold(first, |total, item| runtime.call(function, vec![total, item])),
        None => match function.0.parameter_type(0).filter(|annotation| annotation != "any") {
            Some(annotation) => Err(Diagnostic::evaluation(format!(
                "reduce() empty list with no initial value and non-nullable accumulator type '{annotation}'"
            ))),
            None => Ok(Value::None),
        },
    }
}

/// Stable in both directions. Only numbers sort, or only strings.
pub(super) fn sorted(value: &Value, reverse: bool) -> Result<Value> {
    if is_instance(value) || length(value).is_err() {
        return Err(wrong_type("sorted", "inval", "a str, a list or a dict", value)
            .caught_as("sorted only for str|list|dict type"));
    }
    let mut items = items(value)?;
    for (earlier, later) in items.iter().zip(items.iter().skip(1)) {
        if compare(earlier, later).is_none() {
            let (earlier, later) = (earlier.type_name(), later.type_name());
            return Err(Diagnostic::evaluation(format!("cannot compare {later} and {earlier}")));
        }
    }
    items.sort_by(|left, right| {
        let order = compare(left, right).unwrap_or(Ordering::Equal);
        if reverse { order.reverse() } else { order }
    });
    Value::from(items).detached()
}

/// A total order, which sorting requires, even for NaN and for ints that no float can represent.
fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    let key = |value| match Number::from_value(value)? {
        Number::Int(int) => Some((int as f64, int)),
        Number::Float(float) => (!float.is_nan()).then_some((float, float as i64)),
    };
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => Some(left.cmp(right)),
        _ => key(left)?.partial_cmp(&key(right)?),
    }
}

pub(super) fn sum(iterable: &Value, start: Option<&Value>, session: &Session) -> Result<Value> {
    let Value::List(list) = iterable else { return Ok(Value::Undefined) };
    match start {
        Some(Value::Str(_)) => Err(Diagnostic::evaluation("sum() can't sum strings")),
        _ => list
            .iter()
            .try_fold(start.cloned().unwrap_or(Value::Int(0)), |total, item| add(total, &item, session)),
    }
}

fn add(total: Value, item: &Value, session: &Session) -> Result<Value> {
    match (total, item) {
        (Value::Int(left), Value::Int(right)) => {
            Ok(checked_int(i128::from(left) + i128::from(*right), session)?.into())
        }
        (Value::List(left), Value::List(right)) => {
            let mut joined = left.into_items();
            joined.extend(right.iter());
            Ok(joined.into())
        }
        (Value::List(_), _) => Err(Diagnostic::evaluation(format!(
            "can only concatenate list (not \"{}\") to list",
            item.type_name()
        ))),
        (total, _) => match (f64::from_value(&total), f64::from_value(item)) {
            (Some(left), Some(right)) => Ok((left + right).into()),
            _ => Err(Diagnostic::evaluation(format!(
                "unsupported operand type(s) for +: '{}' and '{}'",
                total.type_name(),
                item.type_name()
            ))),
        },
    }
}

pub(super) fn zip(arguments: &[Value]) -> Result<Vec<Value>> {
    let columns = arguments.iter().map(items).collect::<Result<Vec<_>>>()?;
    let rows = columns.iter().map(Vec::len).min().unwrap_or(0);
    Ok((0..rows)
        .map(|row| columns.iter().map(|column| column[row].clone()).collect::<Vec<_>>().into())
        .collect())
}
