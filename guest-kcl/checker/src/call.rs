//! Calls and instances, and their arguments.

use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_syntax::ast::{Arguments, BinaryOperator, Entry, Expr, ExprKind, Name};
use rustc_hash::FxHashSet;

use crate::Checker;
use crate::types::{Parameter, SchemaName, Type};

impl Checker<'_> {
    pub fn call(&mut self, span: Span, callee: &Expr, arguments: &Arguments) -> Result<Type> {
        let called = self.infer(callee)?;
        let name = match &callee.kind {
            ExprKind::Name(name) | ExprKind::Member { name, .. } => &*name.text,
            _ => "lambda",
        };
        match &called {
            Type::Any | Type::Unknown => self.infer_all(&arguments.positional).map(|()| called),
            // An attribute of a schema's type may hold the schema itself.
            Type::Instance(_) => Ok(called),
            Type::Function(function) => {
                self.arguments(name, span, arguments, &function.parameters, function.variadic)?;
                Ok(function.result.clone())
            }
            Type::Schema(schema) => self.construct(span, schema, arguments),
            _ => Err(Diagnostic::compile(
                span,
                format!("expected a function or a schema to call, found {called}"),
            )),
        }
    }

    fn construct(&mut self, span: Span, schema: &SchemaName, arguments: &Arguments) -> Result<Type> {
        self.arguments(&schema.name, span, arguments, &self.catalog.definition(schema).parameters, false)?;
        Ok(Type::Instance(SchemaName { is_inferred: true, ..schema.clone() }))
    }

    /// `S(arguments) {entries}`, where `S` may also be an instance or a dict to start from.
    pub fn instance(
        &mut self,
        span: Span,
        names: &[Name],
        arguments: &Arguments,
        entries: &[Entry],
    ) -> Result<Type> {
        let mut base = match names {
            [only] => self.lookup(only).ok_or_else(|| self.unknown_name(only))?,
            [first, ..] => self.qualifier(first)?,
            [] => Type::Unknown,
        };
        for member in names.iter().skip(1) {
            base = self.member_of(&base, member)?;
        }
        // In every release, a name whose type comes from an annotation stands for that schema here.
        if let (Type::Instance(schema), Some(last)) = (&mut base, names.last())
            && !schema.is_inferred
            && !(names.len() == 1 && self.scopes.is_bound(&last.text))
        {
            self.borrowed_types.borrow_mut().insert(last.span, Type::Schema(schema.clone()));
            schema.is_inferred = true;
        }
        let result = match &base {
            Type::Schema(schema) => {
                self.config(entries, &base)?;
                return self.construct(span, schema, arguments);
            }
            // The official checker does not look into these entries.
            Type::Any | Type::Unknown => return Ok(base),
            Type::Instance(_) => self.config(entries, &base).map(|_| base)?,
            Type::Dict(_) => {
                let more = self.config(entries, &Type::Any)?;
                self.binary(span, &base, BinaryOperator::Union, &more)?
            }
            _ => {
                return Err(Diagnostic::compile(
                    span,
                    format!("expected a schema before '{{', found {base}"),
                ));
            }
        };
        if matches!((names, &result), ([only], Type::Instance(_)) if self.own_attribute(&only.text).is_none())
            && *arguments != Arguments::default()
        {
            return Err(Diagnostic::compile(
                span,
                format!("expected no arguments for a copy of an instance of {result}"),
            ));
        }
        Ok(result)
    }

    pub fn arguments(
        &mut self,
        callee: &str,
        span: Span,
        arguments: &Arguments,
        parameters: &[Parameter],
        variadic: bool,
    ) -> Result<()> {
        let mut keywords = FxHashSet::default();
        for (Name { text, span }, value) in &arguments.keywords {
            if !keywords.insert(text) {
                return Err(Diagnostic::compile(
                    *span,
                    format!("the argument '{text}' of {callee} is given twice"),
                ));
            }
            match parameters.iter().find(|parameter| parameter.name == *text) {
                Some(parameter) => {
                    self.require(value, &parameter.ty, format_args!("argument '{text}' of {callee}"))?
                }
                None if variadic => continue,
                None => {
                    let error = Diagnostic::compile(*span, format!("{callee} has no parameter '{text}'"));
                    return Err(
                        error.with_suggestion(text, parameters.iter().map(|parameter| &parameter.name))
                    );
                }
            };
        }
        let given = arguments.positional.len();
        let mut needed =
            parameters.iter().filter(|parameter| parameter.required && !keywords.contains(&parameter.name));
        if let Some(missing) = needed.nth(given).filter(|_| !variadic) {
            let message = match &*missing.name {
                "" => format!("expected {} for {callee}, found {given}", count_arguments(parameters.len())),
                name => format!("expected the argument '{name}' of {callee}, found none"),
            };
            return Err(Diagnostic::compile(span, message));
        }
        for (position, value) in (1..).zip(&arguments.positional) {
            match parameters.get(position - 1) {
                Some(parameter) => {
                    self.require(value, &parameter.ty, format_args!("argument {position} of {callee}"))?
                }
                None if variadic => self.infer(value)?,
                None => {
                    let message = format!(
                        "expected at most {} for {callee}, found {given}",
                        count_arguments(parameters.len())
                    );
                    return Err(Diagnostic::compile(value.span, message));
                }
            };
        }
        Ok(())
    }
}

fn count_arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}
