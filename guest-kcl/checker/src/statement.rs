//! Statements, and the bodies of schemas, rules and lambdas.

use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_syntax::ast::{
    self, BinaryOperator, Condition, Decorator, Lambda, Name, Rule, Schema, Statement, StatementKind,
};

use crate::Checker;
use crate::scope::Scope;
use crate::types::{BOOL, Function, Parameter, STR, Type};

impl Checker<'_> {
    pub fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement).map(drop))
    }

    /// Returns the type that the statement has as the last of a lambda.
    fn statement(&mut self, statement: &Statement) -> Result<Type> {
        match &statement.kind {
            StatementKind::Expression(value) => return self.infer(value),
            StatementKind::Assign { targets, annotation, value } => {
                return self.assign(targets, annotation, value);
            }
            StatementKind::Update { target, operator, value } => {
                return self.update(target, *operator, value);
            }
            StatementKind::Unify { name, value } => self.unify(name, value)?,
            StatementKind::Attribute(attribute) => self.attribute(attribute)?,
            StatementKind::Assert(condition) => self.condition(condition)?,
            StatementKind::If { condition, then, otherwise } => {
                self.infer(condition)?;
                self.statements(then)?;
                self.statements(otherwise)?;
            }
            StatementKind::Schema(schema) => self.schema(schema)?,
            StatementKind::Rule(rule) => self.rule(rule)?,
            StatementKind::TypeAlias { name, aliased } if self.scopes.innermost().is_some() => {
                self.declare_alias(name, aliased)?
            }
            StatementKind::TypeAlias { .. } | StatementKind::Import(_) => {}
        }
        Ok(Type::Any)
    }

    fn condition(&mut self, condition: &Condition) -> Result<()> {
        self.infer(&condition.test)?;
        self.infer_all(&condition.guard)?;
        match &condition.message {
            Some(message) => self.require(message, &STR, format_args!("the message")).map(drop),
            None => Ok(()),
        }
    }

    fn decorators(&mut self, decorators: &[Decorator]) -> Result<()> {
        for decorator in decorators {
            let name = decorator.name.iter().map(|name| &*name.text).collect::<Vec<_>>().join(".");
            let parameters = match &*name {
                "deprecated" => vec![("version", STR), ("reason", STR), ("strict", BOOL)],
                "info" => Vec::new(),
                _ => {
                    let message = format!("expected the decorator 'deprecated' or 'info', found '{name}'");
                    return Err(Diagnostic::compile(decorator.span, message));
                }
            };
            let optional = |(name, ty): (&str, Type)| Parameter { name: name.into(), ty, required: false };
            let parameters: Vec<_> = parameters.into_iter().map(optional).collect();
            self.arguments(&name, decorator.span, &decorator.arguments, &parameters, name == "info")?;
        }
        Ok(())
    }

    fn attribute(&mut self, attribute: &ast::Attribute) -> Result<()> {
        self.decorators(&attribute.decorators)?;
        let Some(default) = &attribute.default else { return Ok(()) };
        let Name { text, span } = &attribute.name;
        let expected = self.own_attribute(text).unwrap_or(Type::Unknown);
        let mut found = self.infer_default(&default.value, &expected)?;
        if default.merges {
            found = self.binary(*span, &found, BinaryOperator::Union, &expected)?;
        }
        self.require_fit(*span, &found, &expected, format_args!("attribute '{text}'"))
    }

    /// KCL 0.12 does not check the keys of the configs within a default, and generated packages have wrong ones.
    fn infer_default(&mut self, default: &ast::Expr, expected: &Type) -> Result<Type> {
        self.infer_as(default, if expected.schema_name().is_some() { expected } else { &Type::Any })
    }

    /// Checks a body, with the definition's parameters in scope.
    fn in_definition(&mut self, name: &Name, check: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let definition =
            self.catalog.own_definition(&name.text).filter(|_| self.scopes.innermost().is_none());
        let Some(definition) = definition else {
            let message =
                format!("expected '{}' to be defined at the top level, found it in a block", name.text);
            return Err(Diagnostic::compile(name.span, message));
        };
        self.scopes.schema = Some(self.catalog.own_name(&name.text));
        self.within(Scope::Schema, |checker| {
            for parameter in &definition.parameters {
                checker.scopes.set_parameter(&parameter.name, parameter.ty.clone());
            }

            check(checker)
        })?;
        self.scopes.schema = None;
        Ok(())
    }

    fn rule(&mut self, rule: &Rule) -> Result<()> {
        self.decorators(&rule.decorators)?;
        self.in_definition(&rule.name, |checker| {
            rule.checks.iter().try_for_each(|check| checker.condition(check))
        })
    }

    fn schema(&mut self, schema: &Schema) -> Result<()> {
        self.decorators(&schema.decorators)?;
        // A variable that a parameter's annotation names has its type by now. An attribute's stays as it was.
        self.parameters(&schema.parameters)?;
        self.in_definition(&schema.name, |checker| {
            checker.declare_assigned(&schema.body);
            if let Some(signature) = &schema.index_signature {
                if let Some(key_name) = &signature.key_name {
                    let key = checker.annotation(&signature.key)?;
                    checker.scopes.set(&key_name.text, key);
                }
                if let Some(default) = &signature.default {
                    let expected = checker.annotation(&signature.value)?;
                    let found = checker.infer_default(default, &expected)?;
                    checker.require_fit(
                        default.span,
                        &found,
                        &expected,
                        format_args!("the index signature's default"),
                    )?;
                }
            }
            checker.statements(&schema.body)?;
            schema.checks.iter().try_for_each(|check| checker.condition(check))
        })
    }

    /// In a schema, a name may be read above the statement that assigns it.
    fn declare_assigned(&mut self, statements: &[Statement]) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Assign { targets, .. } => {
                    targets.iter().for_each(|target| self.declare_open(&target.name))
                }
                StatementKind::Update { target: ast::Target { name, .. }, .. }
                | StatementKind::Unify { name, .. } => {
                    self.declare_open(name);
                }
                StatementKind::If { then, otherwise, .. } => {
                    self.declare_assigned(then);
                    self.declare_assigned(otherwise);
                }
                _ => {}
            }
        }
    }

    pub fn lambda(&mut self, span: Span, lambda: &Lambda) -> Result<Type> {
        let parameters = self.parameters(&lambda.parameters)?;
        self.infer_all(lambda.parameters.iter().flat_map(|parameter| &parameter.default))?;
        let declared = self.optional_annotation(&lambda.result)?;
        let found = self.within(Scope::Lambda, |checker| {
            for parameter in &parameters {
                checker.scopes.set_parameter(&parameter.name, parameter.ty.clone());
            }
            let Some((last, earlier)) = lambda.body.split_last() else { return Ok(Type::Any) };
            checker.statements(earlier)?;
            checker.result(span, last, &declared)
        })?;
        let result = if lambda.result.is_some() { declared } else { found };
        Ok(Function { parameters, variadic: false, result }.into())
    }

    fn result(&mut self, lambda: Span, last: &Statement, declared: &Type) -> Result<Type> {
        let what = format_args!("the lambda's result");
        if let StatementKind::Expression(value) = &last.kind {
            return self.require(value, declared, what);
        }
        let found = self.statement(last)?;
        if !matches!(
            last.kind,
            StatementKind::Assign { .. } | StatementKind::Update { .. } | StatementKind::Assert(_)
        ) {
            let message = "expected a lambda to end with its result, found a statement that has no value";
            return Err(Diagnostic::compile(last.span, message));
        }
        self.require_fit(lambda, &found, declared, what)?;
        Ok(found)
    }
}
