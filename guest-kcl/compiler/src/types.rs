//! Lowers annotations: aliases are expanded, and schemas become links.

use std::cell::Cell;

use kcl_diagnostic::{Diagnostic, MAX_NESTING, Result};
use kcl_ir::{Link, Meaning, Outer, SchemaName, Type};
use kcl_library::Member;
use kcl_syntax::ast::{self, TypeKind};
use kcl_value::Key;

use crate::lower::{Lowering, Package, link};

/// Aliases of aliases can double a type's size at each step.
const MAX_TYPE_PARTS: usize = 100_000;

/// Where an expansion stands. Aliases may hold each other, so it needs bounds of its own.
#[derive(Clone, Copy)]
struct Expansion<'a> {
    module: usize,
    depth: usize,
    parts: &'a Cell<usize>,
}

impl Lowering<'_> {
    pub fn annotation(&self, annotation: &ast::Type) -> Result<Type> {
        self.annotation_in(self.module, annotation)
    }

    pub fn annotation_in(&self, module: usize, annotation: &ast::Type) -> Result<Type> {
        self.expand(annotation, Expansion { module, depth: 0, parts: &Cell::new(0) })
    }

    /// The schema that a name, such as a parent's, stands for.
    pub fn schema_link(&self, name: &[ast::Name]) -> Result<Link> {
        match self.named_type(name)? {
            Type::Schema(schema) => Ok(schema.link),
            other => {
                Err(Diagnostic::compile(name[0].span, format!("expected a schema, found the type {other}")))
            }
        }
    }

    pub fn named_type(&self, name: &[ast::Name]) -> Result<Type> {
        self.expand_name(name, Expansion { module: self.module, depth: 0, parts: &Cell::new(0) })
    }

    fn expand(&self, annotation: &ast::Type, at: Expansion<'_>) -> Result<Type> {
        at.parts.update(|parts| parts + 1);
        if at.depth > MAX_NESTING || at.parts.get() > MAX_TYPE_PARTS {
            let limits = format!("a depth of {MAX_NESTING} or {MAX_TYPE_PARTS} parts");
            return Err(
                Diagnostic::limit(format!("this type's aliases expand past {limits}")).at(annotation.span)
            );
        }
        let inner = Expansion { depth: at.depth + 1, ..at };
        let or_any = |part: &Option<Box<ast::Type>>| {
            part.as_ref().map_or(Ok(Type::Any), |part| self.expand(part, inner))
        };
        Ok(match &annotation.kind {
            TypeKind::Any => Type::Any,
            TypeKind::Bool => Type::Bool,
            TypeKind::Int => Type::Int,
            TypeKind::Float => Type::Float,
            TypeKind::Str => Type::Str,
            TypeKind::BoolLiteral(value) => Type::BoolLiteral(*value),
            TypeKind::IntLiteral(value) => Type::IntLiteral(*value),
            TypeKind::FloatLiteral(value) => Type::FloatLiteral(*value),
            TypeKind::QuantityLiteral(count, suffix) => Type::QuantityLiteral(*count, (*suffix).into()),
            TypeKind::StrLiteral(text) => Type::StrLiteral((**text).into()),
            TypeKind::Named(name) => self.expand_name(name, inner)?,
            TypeKind::List(item) => Type::List(Box::new(or_any(item)?)),
            TypeKind::Dict(_, value) => Type::Dict(Box::new(or_any(value)?)),
            TypeKind::Function { .. } => Type::Function,
            TypeKind::Union(members) => {
                let mut flat = Vec::new();
                for member in members {
                    match self.expand(member, inner)? {
                        Type::Union(nested) => flat.extend(nested),
                        single => flat.push(single),
                    }
                }
                Type::Union(flat)
            }
        })
    }

    fn expand_name(&self, dotted: &[ast::Name], at: Expansion<'_>) -> Result<Type> {
        let schema = |name: &ast::Name, link| {
            Type::Schema(Box::new(SchemaName { name: Key::interned(&name.text), link }))
        };
        let found = match dotted {
            [name] => match (self.names.schemas.get(&name.text), self.names.aliases.get(&name.text)) {
                (Some(&index), _) => Some(schema(name, link(&self.unit_name, index))),
                (None, Some(&(module, aliased))) => Some(self.expand(aliased, Expansion { module, ..at })?),
                // A variable as a type stands for its own type, which only the checker knows.
                (None, None) => (self.names.outer(&name.text) == Outer::Global).then_some(Type::Any),
            },
            [package, name] => match self.package(at.module, &package.text) {
                Some(Package::Unit(unit)) => match unit.export(&name.text)?.map(|export| &export.meaning) {
                    Some(Meaning::Schema(index)) => Some(schema(name, link(&unit.name, *index))),
                    Some(Meaning::Alias(aliased)) => Some(aliased.clone()),
                    Some(Meaning::Variable(_)) => Some(Type::Any),
                    None => None,
                },
                Some(Package::Standard(index)) => {
                    let member = kcl_library::modules()[index].member(&name.text);
                    matches!(member, Some(Member::QuantityType)).then_some(Type::Quantity)
                }
                None => None,
            },
            _ => None,
        };
        found.ok_or_else(|| {
            let text: Vec<&str> = dotted.iter().map(|name| &*name.text).collect();
            let span = dotted[0].span.to(dotted[dotted.len() - 1].span);
            Diagnostic::compile(span, format!("'{}' is not a type", text.join(".")))
        })
    }
}
