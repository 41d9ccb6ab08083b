//! Lowers annotations: aliases are expanded, and schemas become links.

use std::cell::Cell;

use kcl_checker::Type as Checked;
use kcl_diagnostic::{Diagnostic, MAX_NESTING, Result};
use kcl_ir::{Link, Meaning, SchemaName, Type};
use kcl_library::Member;
use kcl_syntax::ast::{self, TypeKind};
use kcl_value::Key;

use crate::lower::{Lowering, Package, link};

/// Aliases of aliases can double a type's size at each step.
const MAX_TYPE_PARTS: usize = 100_000;

/// The state of an alias expansion. Aliases may refer to each other, so its depth and size are bounded.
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
        match self.declared_type(name)? {
            Some(Type::Schema(schema)) => Ok(schema.link),
            Some(other) => {
                Err(Diagnostic::compile(name[0].span, format!("expected a schema, found the type {other}")))
            }
            None => match self.checked_type(name) {
                Some(Checked::Schema(schema)) => self.find_schema(&schema.unit, &schema.name)?,
                _ => None,
            }
            .ok_or_else(|| is_not("a schema", name)),
        }
    }

    /// The schema that the checker found the name in `name {...}` to stand for.
    pub fn implied_schema(&self, dotted: &[ast::Name]) -> Result<Option<Link>> {
        match self.checked_type(dotted) {
            Some(Checked::Schema(schema)) => self.find_schema(&schema.unit, &schema.name),
            _ => Ok(None),
        }
    }

    /// None unless it names a schema or an alias.
    pub fn declared_type(&self, name: &[ast::Name]) -> Result<Option<Type>> {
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
            TypeKind::Named(name) => match self.expand_name(name, inner)? {
                Some(declared) => declared,
                None => self.borrowed(self.checked_type(name).ok_or_else(|| is_not("a type", name))?)?,
            },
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

    fn expand_name(&self, dotted: &[ast::Name], at: Expansion<'_>) -> Result<Option<Type>> {
        let schema = |name: &ast::Name, link| {
            Type::Schema(Box::new(SchemaName { name: Key::interned(&name.text), link }))
        };
        Ok(match dotted {
            [name] => match (self.names.schemas.get(&name.text), self.names.aliases.get(&name.text)) {
                (Some(&index), _) => Some(schema(name, link(&self.unit_name, index))),
                (None, Some(&(module, aliased))) => Some(self.expand(aliased, Expansion { module, ..at })?),
                (None, None) => None,
            },
            [package, name] => match self.package(at.module, &package.text) {
                Some(Package::Unit(unit)) => match unit.export(&name.text)?.map(|export| &export.meaning) {
                    Some(Meaning::Schema(index)) => Some(schema(name, link(&unit.name, *index))),
                    Some(Meaning::Alias(aliased)) => Some(aliased.clone()),
                    Some(Meaning::Variable(_)) | None => None,
                },
                Some(Package::Standard(index)) => {
                    let member = kcl_library::modules()[index].member(&name.text);
                    matches!(member, Some(Member::QuantityType)).then_some(Type::Quantity)
                }
                None => None,
            },
            _ => None,
        })
    }

    /// The type of a variable or an attribute, which only the checker knows.
    fn checked_type(&self, dotted: &[ast::Name]) -> Option<&Checked> {
        self.borrowed_types.get(&dotted.last()?.span)
    }

    fn borrowed(&self, checked: &Checked) -> Result<Type> {
        Ok(match checked {
            Checked::Any | Checked::Unknown | Checked::None | Checked::Package(_) => Type::Any,
            Checked::Bool(literal) => literal.map_or(Type::Bool, Type::BoolLiteral),
            Checked::Int(literal) => literal.map_or(Type::Int, Type::IntLiteral),
            Checked::Float(literal) => literal.map_or(Type::Float, Type::FloatLiteral),
            Checked::Str(literal) => {
                literal.as_deref().map_or(Type::Str, |text| Type::StrLiteral(text.into()))
            }
            Checked::Quantity(_) => Type::Quantity,
            Checked::Function(_) => Type::Function,
            Checked::List(item) => Type::List(Box::new(self.borrowed(item)?)),
            Checked::Dict(dict) => Type::Dict(Box::new(self.borrowed(&dict.value)?)),
            Checked::Union(members) => {
                Type::Union(members.iter().map(|member| self.borrowed(member)).collect::<Result<_>>()?)
            }
            Checked::Schema(schema) | Checked::Instance(schema) => {
                self.find_schema(&schema.unit, &schema.name)?.map_or(Type::Any, |link| {
                    Type::Schema(Box::new(SchemaName { name: Key::interned(&schema.name), link }))
                })
            }
        })
    }

    fn find_schema(&self, unit: &str, name: &str) -> Result<Option<Link>> {
        let Some(dependency) = self.dependencies.named(unit) else {
            return Ok(self.names.schemas.get(name).map(|&index| link(&self.unit_name, index)));
        };
        Ok(match dependency.export(name)?.map(|export| &export.meaning) {
            Some(Meaning::Schema(index)) => Some(link(&dependency.name, *index)),
            _ => None,
        })
    }
}

fn is_not(expected: &str, dotted: &[ast::Name]) -> Diagnostic {
    let text: Vec<&str> = dotted.iter().map(|name| &*name.text).collect();
    let span = dotted[0].span.to(dotted[dotted.len() - 1].span);
    Diagnostic::compile(span, format!("'{}' is not {expected}", text.join(".")))
}
