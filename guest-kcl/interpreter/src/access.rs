//! Members, subscripts and slices.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_ir::Selector;
use kcl_value::{Key, Value};

use crate::call::Callee;
use crate::characters::Characters;

#[inline(always)]
pub fn select(value: Value, selector: &Selector) -> Result<Value> {
    let Value::Dict(dict) = value else { return select_absent(value, selector) };
    dict.get(&selector.name).map_or_else(|| select_absent(Value::Dict(dict), selector), Ok)
}

#[inline(never)]
fn select_absent(value: Value, selector: &Selector) -> Result<Value> {
    if selector.optional && !value.is_truthy() { Ok(Value::None) } else { member(&value, &selector.name) }
}

pub fn member(value: &Value, name: &Key) -> Result<Value> {
    if let Value::Dict(dict) = value {
        match dict.get(name) {
            Some(found) => return Ok(found),
            None if !dict.is_instance() => return Ok(Value::Undefined),
            None => {}
        }
    }
    method(value, name)
}

#[inline(never)]
fn method(value: &Value, name: &Key) -> Result<Value> {
    let found = match value {
        Value::Str(text) => {
            kcl_library::string_method(name).map(|method| Callee::Builtin(method, Some(text.clone())))
        }
        Value::Function(function) => match Callee::of(function) {
            Some(Callee::Schema(class)) if &**name == "instances" => Some(Callee::Instances(class)),
            _ => None,
        },
        _ => None,
    };
    found.map(Value::from).ok_or_else(|| no_member(value, name))
}

#[cold]
fn no_member(value: &Value, name: &str) -> Diagnostic {
    let type_name = value.type_name();
    let error = |message: String| Diagnostic::evaluation(message);
    match value {
        Value::Dict(dict) => error(format!("the schema '{type_name}' has no attribute '{name}'"))
            .with_suggestion(name, dict.iter().map(|entry| entry.key))
            .caught_as(format!("schema '{type_name}' attribute '{name}' not found")),
        Value::Str(_) => error(format!("a str has no method '{name}'"))
            .with_suggestion(name, kcl_library::string_methods().iter().map(|method| method.name))
            .caught_as(format!("str object attr '{name}' not found")),
        _ => {
            let found =
                if value.is_nullish() { value.to_text().unwrap_or_default() } else { type_name.to_string() };
            let error = error(format!("expected a dict or an instance to read '{name}' from, found {found}"))
                .caught_as(format!("invalid value '{type_name}' to load attribute '{name}'"));
            if value.is_nullish() {
                error.with_note(format!("if the value may be absent, write ?.{name}"))
            } else {
                error
            }
        }
    }
}

pub fn index(value: &Value, index: &Value) -> Result<Value> {
    match (value, index) {
        (Value::Dict(dict), Value::Str(key)) => Ok(dict.get_str(key).unwrap_or_default()),
        (Value::Dict(_), _) => Ok(Value::Undefined),
        (Value::List(list), Value::Int(index)) => {
            Ok(list.get(position(*index, list.len(), "list")?).unwrap_or_default())
        }
        (Value::Str(text), Value::Int(index)) => {
            let characters = Characters::of(text);
            let number = position(*index, characters.count(), "str")?;
            Ok(characters.get(number..number + 1).into())
        }
        _ => Err(not_subscriptable(value, index)),
    }
}

pub fn set_item(container: &Value, index: &Value, value: Value) -> Result<()> {
    let (Value::List(list), Value::Int(index)) = (container, index) else {
        return Err(not_subscriptable(container, index));
    };
    list.set(position(*index, list.len(), "list")?, value);
    Ok(())
}

/// A negative index counts from the end.
pub fn position(index: i64, length: usize, type_name: &str) -> Result<usize> {
    let from_start = if index < 0 { index + length as i64 } else { index };
    usize::try_from(from_start).ok().filter(|position| *position < length).ok_or_else(|| {
        Diagnostic::evaluation(format!(
            "the index {index} is out of range for a {type_name} of length {length}"
        ))
        .caught_as(format!(
            "{} index out of range: {index}",
            if type_name == "str" { "string" } else { type_name }
        ))
    })
}

fn not_subscriptable(value: &Value, index: &Value) -> Diagnostic {
    let (value, index) = (value.type_name(), index.type_name());
    Diagnostic::evaluation(format!("a value of type {value} cannot take a subscript of type {index}"))
        .caught_as(format!("'{value}' object is not subscriptable with '{index}'"))
}

/// The bounds are start, end and step.
pub fn slice(value: &Value, bounds: &[Value; 3]) -> Result<Value> {
    match value {
        Value::List(list) => {
            let items = list.borrow();
            Ok(positions(bounds, items.len())?
                .map(|position| items[position].clone())
                .collect::<Vec<_>>()
                .into())
        }
        Value::Str(text) => {
            let characters = Characters::of(text);
            let numbers = positions(bounds, characters.count())?;
            Ok(numbers.map(|number| characters.get(number..number + 1)).collect::<String>().into())
        }
        other => Err(Diagnostic::evaluation(format!(
            "expected a list or a str to slice, found {}",
            other.type_name()
        ))),
    }
}

fn positions(bounds: &[Value; 3], length: usize) -> Result<impl Iterator<Item = usize>> {
    // A bound that is no int counts as absent.
    let [start, end, step] =
        bounds.each_ref().map(|bound| if let Value::Int(bound) = bound { Some(*bound) } else { None });
    let (length, step) = (length as i64, step.unwrap_or(1));
    if step == 0 {
        return Err(Diagnostic::evaluation("a slice's step cannot be 0"));
    }
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let within = |bound: i64| if bound < 0 { bound + length } else { bound }.clamp(lowest, highest);
    let (first, past) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (start, end) = (start.map_or(first, within), end.map_or(past, within));
    let steps = std::iter::successors(Some(start), move |position| position.checked_add(step));
    Ok(steps
        .take_while(move |position| (end - position).signum() == step.signum())
        .map(|position| position as usize))
}
