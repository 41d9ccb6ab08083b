//! How the value of an argument becomes a parameter's Rust type.
//!
//! None, Undefined and `any` get past the checker. What each type makes of them here is what the
//! official evaluator makes of them, since programs that work today depend on it.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::{Dict, List, Value};

use crate::Arguments;

pub(crate) trait Argument<'a>: Sized {
    const ANNOTATION: &'static str;
    const REQUIRED: bool = true;

    /// None if the value is of the wrong type.
    fn from_value(value: &'a Value) -> Option<Self>;

    fn when_missing() -> Option<Self> {
        None
    }
}

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    const ANNOTATION: &'static str = T::ANNOTATION;
    const REQUIRED: bool = false;

    fn from_value(value: &'a Value) -> Option<Self> {
        T::from_value(value).map(Some)
    }

    fn when_missing() -> Option<Self> {
        Some(None)
    }
}

impl<'a> Argument<'a> for &'a Value {
    const ANNOTATION: &'static str = "any";

    fn from_value(value: &'a Value) -> Option<Self> {
        Some(value)
    }
}

/// Anything but a string reads as the empty string.
impl<'a> Argument<'a> for &'a str {
    const ANNOTATION: &'static str = "str";

    fn from_value(value: &'a Value) -> Option<Self> {
        Some(value.as_str().unwrap_or_default())
    }
}

/// A string and nothing else.
pub(crate) struct Text<'a>(pub &'a str);

impl<'a> Argument<'a> for Text<'a> {
    const ANNOTATION: &'static str = "str";

    fn from_value(value: &'a Value) -> Option<Self> {
        value.as_str().map(Text)
    }
}

/// A switch, which is off unless it is given something true.
impl Argument<'_> for bool {
    const ANNOTATION: &'static str = "bool";
    const REQUIRED: bool = false;

    fn from_value(value: &Value) -> Option<Self> {
        Some(value.is_truthy())
    }

    fn when_missing() -> Option<Self> {
        Some(false)
    }
}

impl Argument<'_> for i64 {
    const ANNOTATION: &'static str = "int";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Int(int) => Some(*int),
            _ => None,
        }
    }
}

/// An optional position or count. None is as good as leaving it out.
#[derive(Clone, Copy)]
pub(crate) struct Bound(pub Option<i64>);

impl Argument<'_> for Bound {
    const ANNOTATION: &'static str = "int";
    const REQUIRED: bool = false;

    fn from_value(value: &Value) -> Option<Self> {
        Some(Bound((!value.is_nullish()).then(|| int_or_zero(value))))
    }

    fn when_missing() -> Option<Self> {
        Some(Bound(None))
    }
}

pub(crate) fn int_or_zero(value: &Value) -> i64 {
    match value {
        Value::Int(int) => *int,
        Value::Float(float) => *float as i64,
        _ => 0,
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    pub fn to_float(self) -> f64 {
        match self {
            Number::Int(int) => int as f64,
            Number::Float(float) => float,
        }
    }
}

impl Argument<'_> for Number {
    const ANNOTATION: &'static str = "int | float";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Int(int) => Some(Number::Int(*int)),
            Value::Float(float) => Some(Number::Float(*float)),
            _ => None,
        }
    }
}

impl Argument<'_> for f64 {
    const ANNOTATION: &'static str = Number::ANNOTATION;

    fn from_value(value: &Value) -> Option<Self> {
        Number::from_value(value).map(Number::to_float)
    }
}

impl<'a> Argument<'a> for &'a List {
    const ANNOTATION: &'static str = "[any]";

    fn from_value(value: &'a Value) -> Option<Self> {
        match value {
            Value::List(list) => Some(list),
            _ => None,
        }
    }
}

impl<'a> Argument<'a> for &'a Dict {
    const ANNOTATION: &'static str = "{str:any}";

    fn from_value(value: &'a Value) -> Option<Self> {
        match value {
            Value::Dict(dict) => Some(dict),
            _ => None,
        }
    }
}

impl<'a> Arguments<'a> {
    pub(crate) fn keyword(self, name: &str) -> Option<&'a Value> {
        self.keywords.iter().find(|(key, _)| **key == *name).map(|(_, value)| value)
    }
}

/// Hands out a call's arguments in the order of the parameters.
pub(crate) struct Reader<'a> {
    function: &'static str,
    arguments: Arguments<'a>,
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(function: &'static str, arguments: Arguments<'a>) -> Reader<'a> {
        Reader { function, arguments, position: 0 }
    }

    #[inline(never)]
    pub fn next<T: Argument<'a>>(&mut self, name: &str) -> Result<T> {
        let found = self.arguments.keyword(name).or(self.arguments.positional.get(self.position));
        self.position += 1;
        found.map_or_else(T::when_missing, T::from_value).ok_or_else(|| match found {
            Some(value) => wrong_type(self.function, name, T::ANNOTATION, value),
            None => missing(self.function, name, self.position),
        })
    }
}

#[cold]
pub(crate) fn wrong_type(function: &str, parameter: &str, expected: &str, found: &Value) -> Diagnostic {
    let found = found.type_name();
    Diagnostic::evaluation(format!("{function}() expects {expected} for '{parameter}', found {found}"))
}

#[cold]
fn missing(function: &str, parameter: &str, position: usize) -> Diagnostic {
    Diagnostic::evaluation(format!(
        "{function}() expects '{parameter}' as argument {position}, found nothing"
    ))
}
