//! Declares a unit's top-level names, so that any statement may use any of them.

use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_syntax::ast::{Expr, ExprKind, Import, Module, Name, Statement, StatementKind};
use rustc_hash::FxHashMap;

use crate::Checker;
use crate::annotation::BASIC_TYPES;
use crate::types::{Package, Type};

/// Where each name was first declared.
type Declared = FxHashMap<Rc<str>, Span>;

impl Checker<'_> {
    pub fn declare(&mut self, modules: &[Module]) -> Result<()> {
        let statements = || modules.iter().flat_map(|module| &module.statements);
        let mut declared = Declared::default();
        for statement in statements() {
            if let StatementKind::Import(import) = &statement.kind {
                self.declare_import(import, statement.span)?;
            }
        }
        for name in statements().filter_map(crate::definition::defined_name) {
            self.require_free_type_name(name)?;
            if let Some(&first) = declared.get(&name.text) {
                return Err(defined_twice(name).with_note_at(first, "first defined here"));
            }
            declared.insert(name.text.clone(), name.span);
            self.scopes.set(&name.text, Type::Schema(self.catalog.own_name(&name.text)));
        }
        for statement in statements() {
            if let StatementKind::TypeAlias { name, aliased } = &statement.kind {
                self.declare_alias(name, aliased)?;
                declared.insert(name.text.clone(), name.span);
            }
        }
        for module in modules {
            self.declare_variables(&module.statements, &mut declared)?;
        }
        self.define_all(&statements().collect::<Vec<_>>())
    }

    fn declare_import(&mut self, import: &Import, span: Span) -> Result<()> {
        let package = match (self.catalog.imports.unit_of(span), import.dots, &import.segments[..]) {
            (Some(unit), ..) => Type::Package(Package::Unit(unit.into())),
            (None, 0, [only]) if kcl_library::module(&only.text).is_some() => {
                Type::Package(Package::Standard(only.text.clone()))
            }
            _ => Type::Package(Package::Unresolved),
        };
        match self.scopes.own_import(import.name()) {
            None => self.scopes.add_import(import.name(), package),
            Some(earlier) if *earlier == package => {}
            Some(_) => {
                let message =
                    format!("two packages are imported as '{}'; rename one with 'as'", import.name().text);
                return Err(Diagnostic::compile(span, message));
            }
        }
        Ok(())
    }

    fn require_free_type_name(&self, name: &Name) -> Result<()> {
        if BASIC_TYPES.contains(&&*name.text) {
            return Err(Diagnostic::compile(
                name.span,
                format!("'{}' is already a built-in type", name.text),
            ));
        }
        self.require_not_imported(name)
    }

    fn require_not_imported(&self, name: &Name) -> Result<()> {
        match self.scopes.own_import(name) {
            Some(_) => Err(Diagnostic::compile(
                name.span,
                format!("'{}' is an imported package and cannot be changed", name.text),
            )),
            None => Ok(()),
        }
    }

    pub fn declare_alias(&mut self, name: &Name, aliased: &kcl_syntax::ast::Type) -> Result<()> {
        if BASIC_TYPES.contains(&&*name.text) {
            return self.require_free_type_name(name);
        }
        let ty = match self.annotation(aliased)? {
            Type::Instance(schema) => Type::Schema(schema),
            other => other,
        };
        self.scopes.set(&name.text, ty);
        Ok(())
    }

    /// A variable has its annotated type from the start, and otherwise `any` until it is assigned.
    fn declare_variables(&mut self, statements: &[Statement], declared: &mut Declared) -> Result<()> {
        for statement in statements {
            match &statement.kind {
                StatementKind::Assign { targets, annotation, .. } => {
                    for target in targets {
                        let name = &target.name;
                        if target.steps.is_empty() || !name.text.starts_with('_') {
                            self.require_not_imported(name)?;
                        }
                        if let Some(&first) = declared.get(&name.text).filter(|_| !name.text.starts_with('_'))
                        {
                            return Err(assigned_again(name).with_note_at(first, "first assigned here"));
                        }
                        declared.entry(name.text.clone()).or_insert(name.span);
                        match annotation {
                            Some(annotation) if target.steps.is_empty() => {
                                self.annotate(name, self.annotation(annotation)?)?
                            }
                            _ if self.scopes.global(&name.text).is_none() => {
                                self.scopes.set(&name.text, Type::Any)
                            }
                            _ => {}
                        }
                    }
                }
                StatementKind::Unify {
                    name,
                    value: Expr { kind: ExprKind::Instance { schema, .. }, .. },
                } => {
                    declared.entry(name.text.clone()).or_insert(name.span);
                    // It may name a variable that is not declared yet. If not, checking the statement says so.
                    let ty = self.named_type(schema).unwrap_or(Type::Unknown);
                    let is_open =
                        self.scopes.global(&name.text).is_none_or(|old| *old == Type::Any || *old == ty);
                    self.scopes.set(&name.text, if is_open { ty } else { Type::Unknown });
                }
                StatementKind::If { then, otherwise, .. } => {
                    self.declare_variables(then, declared)?;
                    self.declare_variables(otherwise, declared)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn annotate(&mut self, name: &Name, ty: Type) -> Result<()> {
        match self.scopes.global(&name.text) {
            None | Some(Type::Any) => self.scopes.set(&name.text, ty),
            Some(old) if self.catalog.fits(old, &ty) && self.catalog.fits(&ty, old) => {}
            Some(old) if old.schema_name().is_some() => self.scopes.set(&name.text, Type::Unknown),
            Some(old) => return Err(type_changed(name, old, &ty)),
        }
        Ok(())
    }
}

pub fn type_changed(name: &Name, old: &Type, new: &Type) -> Diagnostic {
    Diagnostic::compile(name.span, format!("expected '{}' to keep the type {old}, found {new}", name.text))
}

fn defined_twice(name: &Name) -> Diagnostic {
    Diagnostic::compile(name.span, format!("'{}' is defined twice", name.text))
}

pub fn assigned_again(name: &Name) -> Diagnostic {
    let text = &name.text;
    Diagnostic::compile(
        name.span,
        format!("'{text}' can be assigned only once; name it '_{text}' to change it"),
    )
}
