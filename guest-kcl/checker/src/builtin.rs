//! The types of the library's functions and constants.

use kcl_library::{Builtin, Member, Module};

use crate::annotation::convert;
use crate::types::{Function, INT, Parameter, Type};

pub fn function_type(builtin: &Builtin) -> Type {
    let parameters = builtin.parameters.iter().map(|parameter| Parameter {
        name: parameter.name.into(),
        ty: read(parameter.annotation),
        required: parameter.required,
    });
    Function { parameters: parameters.collect(), variadic: builtin.variadic, result: read(builtin.result) }
        .into()
}

pub fn member_type(module: &Module, name: &str) -> Option<Type> {
    let constant = module.member(name).map(|member| match member {
        // Officially even `units.m` is an int, which also fits where a float is wanted.
        Member::Int(_) | Member::Float(_) => INT,
        Member::QuantityType => Type::Quantity(None),
    });
    constant.or_else(|| module.function(name).map(function_type))
}

pub fn member_names(module: &Module) -> impl Iterator<Item = &'static str> {
    module.functions.iter().map(|function| function.name).chain(module.members.iter().map(|(name, _)| *name))
}

fn read(text: &str) -> Type {
    let named = |names: &[kcl_syntax::ast::Name]| match names.last().map(|name| &*name.text) {
        Some("None") => Ok(Type::None),
        Some("NumberMultiplier") => Ok(Type::Quantity(None)),
        _ => Ok(Type::Unknown),
    };
    kcl_syntax::parse_type(text).and_then(|parsed| convert(&parsed, &named)).unwrap_or(Type::Unknown)
}
