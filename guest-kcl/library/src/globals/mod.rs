//! The functions that need no import.

mod convert;
mod number;
mod option;
mod sequence;

use std::cmp::Ordering;

use kcl_diagnostic::Result;
use kcl_value::{List, Value};

pub(crate) use convert::to_float;
pub(crate) use option::OptionCache;
pub(crate) use sequence::items;

use crate::argument::int_or_zero;
use crate::define::{Call, builtins};

builtins! {
    static FUNCTIONS with call;

    fn option(
        key: &str, _type: Option<&str>, required: bool, default: Option<&Value>, _help: Option<&str>
    ) -> "any" {
        option::option(call.session(), key, _type.unwrap_or_default(), required, default)?
    }
    fn print(; Variadic) -> "None" { print(call)? }
    fn isnullish(inval: &Value) -> "bool" { inval.is_nullish() }
    fn typeof(x: &Value, full_name: bool) -> "str" { convert::type_of(x, full_name) }

    fn bool(x: Option<&Value>) -> "bool" { convert::to_bool(x)? }
    fn int(number: &Value, base: Option<&Value> as "int") -> "int" {
        convert::to_int(number, base.map_or(10, int_or_zero), call.session())?
    }
    fn float(number: &Value) -> "float" { convert::to_checked_float(number, call.session())? }
    fn str(x: Option<&Value>) -> "str" { convert::to_str(x.map(|x| call.for_text(x)))? }
    fn list(x: Option<&Value>; FormerlyPositional) -> "[any]" { x.map_or(Ok(Vec::new()), items)? }
    fn dict(x: Option<&Value>; Variadic) -> "{any:any}" { convert::to_dict(call, x)? }
    fn ord(c: &Value as "str") -> "int" { convert::code_point(c)? }

    fn abs(inval: &Value) -> "any" { number::absolute(inval) }
    fn bin(number: &Value as "int") -> "str" { number::in_base(number, |digits| format!("{digits:#b}")) }
    fn oct(number: &Value as "int") -> "str" { number::in_base(number, |digits| format!("{digits:#o}")) }
    fn hex(number: &Value as "int") -> "str" { number::in_base(number, |digits| format!("{digits:#x}")) }
    fn multiplyof(a: &Value as "int", b: &Value as "int") -> "bool" { number::is_multiple(a, b)? }
    fn pow(
        x: &Value as "int | float", y: &Value as "int | float", z: Option<&Value> as "int | float"
    ) -> "int | float" {
        number::power(x, y, z)?
    }
    fn round(number: &Value as "int | float", ndigits: Option<&Value> as "int") -> "int | float" {
        number::round(number, ndigits)
    }

    fn len(inval: &Value as "str | {any:any} | [any]") -> "int" { sequence::length(inval)? }
    fn all_true(inval: &Value as "[any]") -> "bool" {
        !sequence::is_instance(inval)
            && sequence::members(inval).is_some_and(|members| members.iter().all(Value::is_truthy))
    }
    fn any_true(inval: &Value as "[any]") -> "bool" {
        sequence::members(inval).is_some_and(|members| members.iter().any(Value::is_truthy))
    }
    fn isunique(inval: &Value as "[any]") -> "bool" { sequence::is_unique(inval)? }
    fn max(; Variadic) -> "any" { sequence::extreme(call.arguments.positional, Ordering::Greater)? }
    fn min(; Variadic) -> "any" { sequence::extreme(call.arguments.positional, Ordering::Less)? }
    fn range(
        start: Option<&Value> as "int", stop: Option<&Value> as "int", step: Option<&Value> as "int"
    ) -> "[int]" {
        sequence::range(start, stop, step)?
    }
    fn reduce(reducer: &Value as "function", list: &List, initial: Option<&Value>) -> "any" {
        sequence::reduce(call.runtime, reducer, list, initial)?
    }
    fn sorted(inval: &Value as "str | {any:any} | [any]", reverse: bool) -> "[any]" {
        sequence::sorted(inval, reverse)?
    }
    fn sum(iterable: &Value as "[any]", start: Option<&Value>) -> "any" {
        sequence::sum(iterable, start, call.session())?
    }
    fn zip(; Variadic) -> "[any]" { sequence::zip(call.arguments.positional)? }
}

fn print(call: Call<'_>) -> Result<Value> {
    let mut line = String::new();
    for (position, value) in call.arguments.positional.iter().enumerate() {
        line.push_str(if position == 0 { "" } else { " " });
        value.write_text(&mut line)?;
    }
    match call.arguments.keyword("end") {
        Some(end) => end.write_text(&mut line)?,
        None => line.push('\n'),
    }
    call.session().log(&line);
    Ok(Value::None)
}
