//! The value type and what every value can tell about itself.

use std::borrow::Cow;
use std::rc::Rc;

use crate::{Dict, Function, List, Quantity, Str};

/// Cloning shares a list or a dict. `Value::detached` is what copies one.
///
/// With a whole word for the tag, a value moves as two words.
#[derive(Clone, Debug, Default)]
#[repr(u64)]
pub enum Value {
    #[default]
    Undefined,
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Quantity(Rc<Quantity>),
    Str(Str),
    List(List),
    /// A dict, or an instance of a schema: see `Entries::instance`.
    Dict(Dict),
    /// A lambda, a builtin, a bound method, or a schema used as a value.
    Function(Function),
}

impl Value {
    pub fn is_nullish(&self) -> bool {
        matches!(self, Value::Undefined | Value::None)
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Value::List(_) | Value::Dict(_))
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Value::Undefined)
    }

    /// Whether encoders and the output leave the value out.
    pub fn is_omitted(&self) -> bool {
        matches!(self, Value::Undefined | Value::Function(_))
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Value::Undefined | Value::None => false,
            Value::Bool(value) => *value,
            Value::Int(value) => *value != 0,
            Value::Float(value) => *value != 0.0,
            Value::Quantity(quantity) => quantity.to_float() != 0.0,
            Value::Str(text) => !text.is_empty(),
            Value::List(list) => !list.is_empty(),
            Value::Dict(dict) => !dict.is_empty(),
            Value::Function(_) => true,
        }
    }

    /// Like `drop`, but inlined for scalars and strings, since calls are slow in the sandbox.
    #[inline(always)]
    pub fn discard(self) {
        match self {
            Value::Str(text) => drop(text),
            Value::Undefined | Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                std::mem::forget(self)
            }
            other => drop(other),
        }
    }

    /// `*self = value`, dropping the old value with `discard`.
    #[inline(always)]
    pub fn assign(&mut self, value: Value) {
        std::mem::replace(self, value).discard();
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The name of the value's type in messages. `typeof` differs in a few places.
    pub fn type_name(&self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Value::Undefined => "UndefinedType",
            Value::None => "NoneType",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Float(_) => "float",
            Value::Quantity(quantity) => return format!("number_multiplier({quantity})").into(),
            Value::Str(_) => "str",
            Value::List(_) => "list",
            Value::Dict(dict) => match dict.instance() {
                Some(instance) => return instance.schema.name().to_owned().into(),
                None => "dict",
            },
            Value::Function(_) => "function",
        })
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Value {
        Value::Int(value)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Value {
        Value::Float(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Str(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Value {
        Value::Str(text.into())
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Value {
        Value::List(List::new(items))
    }
}

impl From<crate::Entries> for Value {
    fn from(entries: crate::Entries) -> Value {
        Value::Dict(Dict::new(entries))
    }
}
