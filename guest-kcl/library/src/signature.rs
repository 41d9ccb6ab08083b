//! A builtin's signature, which the checker and the interpreter both read.

use kcl_diagnostic::Result;
use kcl_value::{Key, Str, Value};

use crate::Runtime;

pub struct Parameter {
    pub name: &'static str,
    /// KCL type text, such as `[str]`.
    pub annotation: &'static str,
    pub required: bool,
}

pub struct Builtin {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// Takes any further positional and keyword arguments.
    pub variadic: bool,
    /// KCL type text.
    pub result: &'static str,
    /// Checks its own arguments: `any` gets past the checker. Its errors need no place.
    pub run: fn(&dyn Runtime, Arguments<'_>) -> Result<Value>,
}

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    /// The string whose method is called.
    pub receiver: Option<&'a Str>,
    pub positional: &'a [Value],
    pub keywords: &'a [(Key, Value)],
}

/// A module's member other than a function.
pub enum Member {
    Int(i64),
    Float(f64),
    /// `units.NumberMultiplier`, the type of `1Ki`.
    QuantityType,
}

pub struct Module {
    pub name: &'static str,
    pub functions: &'static [Builtin],
    pub members: &'static [(&'static str, Member)],
}

impl Module {
    pub fn function(&self, name: &str) -> Option<&'static Builtin> {
        self.functions.iter().find(|builtin| builtin.name == name)
    }

    pub fn member(&self, name: &str) -> Option<&'static Member> {
        self.members.iter().find(|(known, _)| *known == name).map(|(_, member)| member)
    }
}
