//! Writes types for messages, as they are written in KCL.

use std::fmt::{self, Display, Formatter};

use crate::types::{Package, Type};

/// A message has to stay one readable line.
const LONGEST_TYPE: usize = 120;

impl Display for Type {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let text = spell(self);
        match text.char_indices().nth(LONGEST_TYPE) {
            Some((end, _)) => write!(formatter, "{}...", &text[..end]),
            None => formatter.write_str(&text),
        }
    }
}

fn spell(ty: &Type) -> String {
    match ty {
        Type::Any | Type::Unknown => "any".into(),
        Type::None => "None".into(),
        Type::Bool(None) => "bool".into(),
        Type::Bool(Some(true)) => "True".into(),
        Type::Bool(Some(false)) => "False".into(),
        Type::Int(value) => value.map_or("int".into(), |value| value.to_string()),
        Type::Float(value) => value.map_or("float".into(), |value| format!("{value:?}")),
        Type::Str(value) => value.as_ref().map_or("str".into(), |value| format!("{value:?}")),
        Type::Quantity(text) => text.as_deref().unwrap_or("units.NumberMultiplier").into(),
        Type::List(item) => format!("[{}]", spell(item)),
        Type::Dict(dict) => format!("{{{}:{}}}", spell(&dict.key), spell(&dict.value)),
        Type::Union(members) => members.iter().map(spell).collect::<Vec<_>>().join(" | "),
        Type::Function(function) => {
            let parameters: Vec<_> =
                function.parameters.iter().map(|parameter| spell(&parameter.ty)).collect();
            format!("({}) -> {}", parameters.join(", "), spell(&function.result))
        }
        Type::Schema(schema) | Type::Instance(schema) if &*schema.unit == "__main__" => {
            schema.name.to_string()
        }
        Type::Schema(schema) | Type::Instance(schema) => format!("{}.{}", schema.unit, schema.name),
        Type::Package(Package::Unresolved) => "a package".into(),
        Type::Package(Package::Standard(name) | Package::Unit(name)) => format!("the package {name}"),
    }
}
