//! Annotations, with their aliases and names resolved.

use std::fmt;

use kcl_value::{Key, Str, float_text};

use crate::Link;

#[derive(Clone)]
#[repr(u8)]
pub enum Type {
    Any,
    Bool,
    Int,
    Float,
    Str,
    /// `units.NumberMultiplier`
    Quantity,
    /// Its parameters and result are checked only at compile time.
    Function,
    BoolLiteral(bool),
    IntLiteral(i64),
    FloatLiteral(f64),
    QuantityLiteral(i64, Key),
    StrLiteral(Str),
    Schema(Box<SchemaName>),
    List(Box<Type>),
    /// Keys are always strings, so only the values have a type.
    Dict(Box<Type>),
    Union(Vec<Type>),
}

#[derive(Clone)]
pub struct SchemaName {
    pub name: Key,
    pub link: Link,
}

impl Type {
    /// Whether the two turn the same dicts into instances of the same schemas. May return a false negative.
    pub fn converts_like(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Schema(one), Type::Schema(other)) => {
                (&one.link.unit, one.link.index) == (&other.link.unit, other.link.index)
            }
            (Type::List(one), Type::List(other)) | (Type::Dict(one), Type::Dict(other)) => {
                one.converts_like(other)
            }
            (Type::Union(one), Type::Union(other)) if one.len() == other.len() => {
                one.iter().zip(other).all(|(one, other)| one.converts_like(other))
            }
            _ => !self.names_a_schema() && !other.names_a_schema(),
        }
    }

    pub fn names_a_schema(&self) -> bool {
        match self {
            Type::Schema(_) => true,
            Type::List(part) | Type::Dict(part) => part.names_a_schema(),
            Type::Union(members) => members.iter().any(Type::names_a_schema),
            _ => false,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Any => out.write_str("any"),
            Type::Bool => out.write_str("bool"),
            Type::Int => out.write_str("int"),
            Type::Float => out.write_str("float"),
            Type::Str => out.write_str("str"),
            Type::Quantity => out.write_str("units.NumberMultiplier"),
            Type::Function => out.write_str("function"),
            Type::BoolLiteral(value) => out.write_str(if *value { "True" } else { "False" }),
            Type::IntLiteral(value) => write!(out, "{value}"),
            Type::FloatLiteral(value) => out.write_str(&float_text(*value)),
            Type::QuantityLiteral(count, suffix) => write!(out, "{count}{suffix}"),
            Type::StrLiteral(text) => write!(out, "\"{text}\""),
            Type::Schema(schema) => out.write_str(&schema.name),
            Type::List(item) => write!(out, "[{item}]"),
            Type::Dict(value) => write!(out, "{{str:{value}}}"),
            Type::Union(members) => members.iter().enumerate().try_for_each(|(position, member)| {
                write!(out, "{}{member}", if position == 0 { "" } else { " | " })
            }),
        }
    }
}
