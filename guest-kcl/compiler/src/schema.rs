//! Lowers schemas, mixins, protocols and rules.

use kcl_diagnostic::Result;
use kcl_ir::{Attribute, Deprecation, Expr, ExprKind, IndexSignature, Schema, Type};
use kcl_syntax::ast::{self, TypeKind};
use kcl_value::Key;

use crate::lower::Lowering;
use crate::statement::Block;

impl Lowering<'_> {
    pub fn schema(&mut self, schema: &ast::Schema) -> Result<Schema> {
        self.scoped(|this| {
            Ok(Schema {
                name: Key::interned(&schema.name.text),
                span: schema.name.span,
                is_rule: false,
                deprecation: this.deprecation(&schema.decorators)?,
                parent: schema.parent.as_ref().map(|name| this.schema_link(name)).transpose()?,
                mixins: this.each(&schema.mixins, |this, name| this.schema_link(name))?,
                parameters: this.each(&schema.parameters, Self::parameter)?,
                index_signature: schema
                    .index_signature
                    .as_ref()
                    .map(|found| this.index_signature(found))
                    .transpose()?,
                body: this.block(&schema.body, Block::Schema)?,
                checks: this.each(&schema.checks, Self::condition)?,
            })
        })
    }

    pub fn rule(&mut self, rule: &ast::Rule) -> Result<Schema> {
        self.scoped(|this| {
            Ok(Schema {
                name: Key::interned(&rule.name.text),
                span: rule.name.span,
                is_rule: true,
                deprecation: this.deprecation(&rule.decorators)?,
                parent: rule.protocol.as_ref().map(|name| this.schema_link(name)).transpose()?,
                mixins: this.each(&rule.parents, |this, name| this.schema_link(name))?,
                parameters: this.each(&rule.parameters, Self::parameter)?,
                index_signature: None,
                body: Vec::new(),
                checks: this.each(&rule.checks, Self::condition)?,
            })
        })
    }

    pub fn attribute(&mut self, attribute: &ast::Attribute) -> Result<Attribute> {
        let annotation = self.annotation(&attribute.annotation)?;
        let default = match &attribute.default {
            Some(default) => Some(self.expression(&default.value)?),
            None if attribute.optional || matches!(attribute.annotation.kind, TypeKind::Named(_)) => None,
            None => only_value(&annotation).map(|kind| Expr { kind, span: attribute.annotation.span }),
        };
        Ok(Attribute {
            key: Key::interned(&attribute.name.text),
            optional: attribute.optional,
            annotation,
            default: default.map(Box::new),
            merges: attribute.default.as_ref().is_some_and(|default| default.merges),
            deprecation: self.deprecation(&attribute.decorators)?,
        })
    }

    fn index_signature(&mut self, signature: &ast::IndexSignature) -> Result<Box<IndexSignature>> {
        Ok(Box::new(IndexSignature {
            key: signature.key_name.as_ref().map(|name| self.declare(name)),
            annotation: self.annotation(&signature.value)?,
            default: self.optional_expression(signature.default.as_ref())?,
            span: signature.span,
        }))
    }

    /// The only other decorator, `@info`, does nothing when a program runs.
    fn deprecation(&mut self, decorators: &[ast::Decorator]) -> Result<Option<Box<Deprecation>>> {
        let is_deprecated = |decorator: &&ast::Decorator| &*decorator.name[0].text == "deprecated";
        let Some(ast::Decorator { arguments, .. }) = decorators.iter().find(is_deprecated) else {
            return Ok(None);
        };
        let mut argument = |position: usize, name: &str| {
            let keyword = arguments.keywords.iter().find(|(keyword, _)| &*keyword.text == name);
            self.optional_expression(keyword.map(|(_, value)| value).or(arguments.positional.get(position)))
        };
        let (version, reason, strict) =
            (argument(0, "version")?, argument(1, "reason")?, argument(2, "strict")?);
        Ok(Some(Box::new(Deprecation { version, reason, strict })))
    }
}

/// A required attribute whose type has just one value defaults to it.
fn only_value(annotation: &Type) -> Option<ExprKind> {
    Some(match annotation {
        Type::BoolLiteral(value) => ExprKind::Bool(*value),
        Type::IntLiteral(value) => ExprKind::Int(*value),
        Type::FloatLiteral(value) => ExprKind::Float(*value),
        Type::QuantityLiteral(count, suffix) => ExprKind::Quantity(*count, suffix.clone()),
        Type::StrLiteral(text) => ExprKind::Str(text.clone()),
        _ => return None,
    })
}
