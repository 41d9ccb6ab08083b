//! Members, subscripts and slices.

use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_syntax::ast::{Expr, ExprKind, Name};

use crate::catalog::Role;
use crate::types::{BOOL, Function, INT, Package, Parameter, STR, SchemaName, Type};
use crate::{Checker, builtin};

impl Checker<'_> {
    pub fn member(&mut self, value: &Expr, name: &Name, optional: bool) -> Result<Type> {
        let owner = match &value.kind {
            ExprKind::Name(qualifier) => self.qualifier(qualifier)?,
            _ => self.infer(value)?,
        };
        if optional && matches!(owner, Type::Package(_)) {
            return Err(Diagnostic::compile(name.span, format!("expected '.' after {owner}, found '?.'")));
        }
        if matches!(owner, Type::Str(_)) {
            self.scopes.methods.insert(name.text.clone());
        }
        self.member_of(&owner, name)
    }

    /// The type of a name before a dot. If it is both a local and an import, either may be meant.
    pub fn qualifier(&self, name: &Name) -> Result<Type> {
        let ty = self.read(name)?;
        let is_ambiguous = self.scopes.own_import(name).is_some_and(|package| *package != ty);
        Ok(if is_ambiguous { Type::Unknown } else { ty })
    }

    pub fn member_of(&self, owner: &Type, name: &Name) -> Result<Type> {
        let Name { text, span } = name;
        match owner {
            Type::Any | Type::Unknown => Ok(owner.clone()),
            Type::Union(_) => Ok(Type::Any),
            Type::Dict(dict) => {
                Ok(dict.get(text).map_or_else(|| dict.value.clone(), |known| self.catalog.widen(known)))
            }

            Type::Schema(schema) | Type::Instance(schema) => self.attribute_of(schema, name),
            Type::Package(package) => self.export_of(package, name),
            Type::Str(_) => kcl_library::string_method(text).map(builtin::function_type).ok_or_else(|| {
                let methods = kcl_library::string_methods().iter().map(|method| method.name);
                Diagnostic::compile(*span, format!("a string has no method '{text}'"))
                    .with_suggestion(text, methods)
            }),
            _ => Err(Diagnostic::compile(
                *span,
                format!("expected a dict or an instance before '.{text}', found {owner}"),
            )),
        }
    }

    fn attribute_of(&self, schema: &SchemaName, name: &Name) -> Result<Type> {
        if let Some(attribute) = self.catalog.attribute(schema, &name.text) {
            return Ok(attribute.ty);
        }
        if &*name.text == "instances" {
            let parameters = vec![Parameter { name: "full_pkg".into(), ty: BOOL, required: false }];
            return Ok(Function { parameters, variadic: false, result: Type::list(Type::Any) }.into());
        }
        let definition = self.catalog.definition(schema);
        let is_open = definition.role == Role::Mixin || definition.index_signature.is_some();
        if is_open && !self.catalog.is_pending(schema) {
            return Ok(Type::Any);
        }
        Err(self.no_such_attribute(name.span, &Type::Instance(schema.clone()), &name.text))
    }

    #[cold]
    pub fn no_such_attribute(&self, span: Span, owner: &Type, name: &str) -> Diagnostic {
        let schemas = owner.members().iter().filter_map(Type::schema_name);
        let known = schemas.flat_map(|schema| self.catalog.attribute_names(schema));
        Diagnostic::compile(span, format!("{owner} has no attribute '{name}'")).with_suggestion(name, known)
    }

    fn export_of(&self, package: &Package, name: &Name) -> Result<Type> {
        let missing = |package: &str| {
            Diagnostic::compile(name.span, format!("the package {package} has no '{}'", name.text))
        };
        match package {
            Package::Unresolved => Ok(Type::Unknown),
            Package::Standard(package) => {
                let Some(module) = kcl_library::module(package) else { return Ok(Type::Unknown) };
                builtin::member_type(module, &name.text).ok_or_else(|| {
                    missing(package).with_suggestion(&name.text, builtin::member_names(module))
                })
            }
            Package::Unit(unit) => {
                match self.catalog.symbol(&SchemaName {
                    unit: unit.clone(),
                    name: name.text.clone(),
                    is_inferred: false,
                }) {
                    Some(symbol) => Ok(symbol.ty.clone()),
                    None => Err(missing(unit).with_suggestion(&name.text, self.catalog.imports.names(unit))),
                }
            }
        }
    }

    pub fn index(&mut self, span: Span, owner: &Type, index: &Expr) -> Result<Type> {
        match owner {
            // The official checker does not look at the index of `any`.
            Type::Any | Type::Unknown => Ok(owner.clone()),
            Type::Str(_) => self.require(index, &INT, format_args!("a string's index")).map(|_| STR),
            Type::List(item) => {
                self.require(index, &INT, format_args!("a list's index")).map(|_| Type::clone(item))
            }
            Type::Dict(_) | Type::Schema(_) | Type::Instance(_) => match (self.infer(index)?, owner) {
                (Type::Str(Some(text)), _) => self.member_of(owner, &Name { text, span: index.span }),
                (key, _) if !key.is_key() && key != Type::None => Err(not_a_key(index.span, &key)),
                (_, Type::Schema(schema) | Type::Instance(schema)) => Ok(self.catalog.value_type(schema)),
                (_, Type::Dict(dict)) => Ok(dict.value.clone()),
                _ => Ok(Type::Any),
            },
            _ => Err(Diagnostic::compile(
                span,
                format!("expected a list, a dict or a string before '[', found {owner}"),
            )),
        }
    }

    pub fn slice(&mut self, value: &Expr, bounds: &[Option<Expr>; 3]) -> Result<Type> {
        let owner = self.infer(value)?;
        let sliced = match owner {
            Type::Any | Type::Unknown => return Ok(owner),
            Type::List(_) => owner,
            Type::Str(_) => STR,
            _ => {
                return Err(Diagnostic::compile(
                    value.span,
                    format!("expected a list or a string to slice, found {owner}"),
                ));
            }
        };
        for bound in bounds.iter().flatten() {
            self.require(bound, &INT, format_args!("a slice's bound"))?;
        }
        Ok(sliced)
    }
}

pub fn not_a_key(span: Span, found: &Type) -> Diagnostic {
    Diagnostic::compile(span, format!("expected a string as the key, found {found}"))
}
