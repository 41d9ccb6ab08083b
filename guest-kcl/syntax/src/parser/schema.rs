//! The definitions of schemas, mixins, protocols and rules.

use kcl_diagnostic::{Diagnostic, Result};

use super::{Descent, Parser};
use crate::ast::{
    Attribute, AttributeDefault, BinaryOperator, Condition, Decorator, DottedName, IndexSignature, Name,
    Parameter, Rule, Schema, SchemaKeyword, Statement, StatementKind, Target, Type,
};
use crate::token::{Keyword, Kind};

impl Parser<'_> {
    /// The statement's span starts at its keyword, after any decorators.
    pub(super) fn definition(&mut self) -> Result<Statement> {
        let decorators = self.decorators()?;
        let first = self.span();
        let kind = self.descend(Descent::Level, |parser| match parser.peek() {
            Kind::Keyword(Keyword::Schema) => parser.schema(SchemaKeyword::Schema, decorators),
            Kind::Keyword(Keyword::Mixin) => parser.schema(SchemaKeyword::Mixin, decorators),
            Kind::Keyword(Keyword::Protocol) => parser.schema(SchemaKeyword::Protocol, decorators),
            Kind::Keyword(Keyword::Rule) => parser.rule(decorators),
            // Before any other statement, decorators are allowed and mean nothing.
            _ => Ok(parser.statement()?.kind),
        })?;
        Ok(Statement { kind, span: self.span_from(first) })
    }

    fn decorators(&mut self) -> Result<Vec<Decorator>> {
        let mut decorators = Vec::new();
        while self.peek() == Kind::At {
            let first = self.advance();
            let name = self.dotted_name()?;
            let arguments = self.optional_arguments()?;
            decorators.push(Decorator { name, arguments, span: self.span_from(first) });
            self.eat(Kind::Newline);
        }
        Ok(decorators)
    }

    /// The keyword, the name and the parameters in brackets.
    fn heading(&mut self) -> Result<(Name, Vec<Parameter>)> {
        let keyword = self.token_text();
        self.advance();
        if !self.peek().is_word() {
            return Err(
                self.unexpected(&format!("a name after '{keyword}' (write '${keyword}' for a variable)"))
            );
        }
        let name = self.name()?;
        let parameters = match self.peek() {
            Kind::OpenBracket => self.separated(Kind::CloseBracket, Self::parameter)?,
            _ => Vec::new(),
        };
        Ok((name, parameters))
    }

    pub(super) fn parameter(&mut self) -> Result<Parameter> {
        Ok(Parameter {
            name: self.name()?,
            annotation: self.after(Kind::Colon, Self::type_expression)?,
            default: self.after(Kind::Assign, Self::expression)?,
        })
    }

    /// `for Protocol:`, or the colon alone.
    fn protocol_and_colon(&mut self) -> Result<Option<DottedName>> {
        let protocol = self.after(Kind::Keyword(Keyword::For), Self::dotted_name)?;
        self.expect(Kind::Colon, "':'")?;
        self.eat(Kind::Newline);
        Ok(protocol)
    }

    fn schema(&mut self, keyword: SchemaKeyword, decorators: Vec<Decorator>) -> Result<StatementKind> {
        let (name, parameters) = self.heading()?;
        let parent = self.after(Kind::OpenParen, Self::dotted_name)?;
        if parent.is_some() {
            self.expect(Kind::CloseParen, "')' after the one parent that a schema can have")?;
        }
        let mut schema = Box::new(Schema {
            keyword,
            name,
            decorators,
            parameters,
            parent,
            protocol: self.protocol_and_colon()?,
            mixins: Vec::new(),
            index_signature: None,
            body: Vec::new(),
            checks: Vec::new(),
        });
        if self.peek() == Kind::Indent {
            let mut is_first = true;
            self.block(|parser| match std::mem::take(&mut is_first) {
                true => parser.schema_preamble(&mut schema),
                false => parser.schema_line(&mut schema),
            })?;
        }
        schema.body.shrink_to_fit();
        schema.checks.shrink_to_fit();
        Ok(StatementKind::Schema(schema))
    }

    fn schema_preamble(&mut self, schema: &mut Schema) -> Result<()> {
        self.skip_docstring();
        if self.at_keyword(Keyword::Mixin) && self.peek_ahead(1) == Kind::OpenBracket {
            self.advance();
            schema.mixins = self.separated(Kind::CloseBracket, Self::dotted_name)?;
        }
        Ok(())
    }

    fn schema_line(&mut self, schema: &mut Schema) -> Result<()> {
        if !schema.checks.is_empty() {
            return Err(self.unexpected("the schema to end after its 'check' block"));
        }
        let first = self.span();
        let kind = match (self.peek(), self.peek_ahead(1), self.peek_ahead(2)) {
            (Kind::Keyword(Keyword::If | Keyword::Assert) | Kind::Indent, ..) => self.statement()?.kind,
            (Kind::Keyword(Keyword::Check), ..) => {
                self.advance();
                self.expect(Kind::Colon, "':' after 'check' (write '$check' for an attribute)")?;
                schema.checks = self.checks(false)?;
                return Ok(());
            }
            (Kind::Keyword(Keyword::Mixin), Kind::OpenBracket, _) => {
                return Err(Diagnostic::syntax(first, "expected 'mixin [...]' to come first in the schema"));
            }
            (Kind::OpenBracket, ..) if self.after_brackets(Kind::CloseBracket) == Kind::Colon => {
                if schema.index_signature.replace(Box::new(self.index_signature()?)).is_some() {
                    return Err(Diagnostic::syntax(first, "expected one index signature, found a second"));
                }
                return Ok(());
            }
            (Kind::At, ..)
            | (Kind::Str { .. }, Kind::Colon, _)
            | (_, Kind::Question, Kind::Colon | Kind::Assign) => {
                let attribute = self.attribute()?;
                let span = self.span_from(attribute.name.span);
                schema.body.push(Statement { kind: StatementKind::Attribute(attribute), span });
                return Ok(());
            }
            _ => self.assignment_or_expression(true)?,
        };
        schema.body.push(Statement { kind, span: self.span_from(first) });
        Ok(())
    }

    fn attribute(&mut self) -> Result<Box<Attribute>> {
        let decorators = self.decorators()?;
        let name = match self.peek() {
            Kind::Str { .. } => Name { span: self.span(), text: self.plain_string()? },
            _ => self.name()?,
        };
        let optional = self.eat(Kind::Question);
        self.expect(Kind::Colon, "':' and the attribute's type")?;
        let annotation = self.type_expression()?;
        Ok(Box::new(Attribute { name, decorators, optional, annotation, default: self.attribute_default()? }))
    }

    /// What follows `name: Type`. It is an assignment only if it has several targets.
    pub(super) fn attribute_or_assignment(
        &mut self,
        target: Target,
        annotation: Type,
    ) -> Result<StatementKind> {
        let (annotation, default) = match self.peek() {
            Kind::Assign => match self.assignment(target.clone(), Some(annotation))? {
                StatementKind::Assign { targets, annotation: Some(annotation), value }
                    if targets.len() == 1 =>
                {
                    (annotation, Some(AttributeDefault { merges: false, value }))
                }
                several => return Ok(several),
            },
            _ => (annotation, self.attribute_default()?),
        };
        let name = target.name;
        let attribute = Attribute { name, decorators: Vec::new(), optional: false, annotation, default };
        Ok(StatementKind::Attribute(Box::new(attribute)))
    }

    /// Every operator but `|=` assigns, even `+=`.
    fn attribute_default(&mut self) -> Result<Option<AttributeDefault>> {
        let merges = match self.peek() {
            Kind::Update(operator) => operator == BinaryOperator::Union,
            Kind::Assign => false,
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(AttributeDefault { merges, value: self.expression()? }))
    }

    fn index_signature(&mut self) -> Result<IndexSignature> {
        let first = self.advance();
        let key_name = (self.peek_ahead(1) == Kind::Colon).then(|| self.name()).transpose()?;
        self.eat(Kind::Colon);
        let others_only = self.eat(Kind::Dot);
        if others_only {
            self.expect(Kind::Dot, "'...'")?;
            self.expect(Kind::Dot, "'...'")?;
        }
        let key = self.type_expression()?;
        self.expect(Kind::CloseBracket, "']'")?;
        self.expect(Kind::Colon, "':'")?;
        let value = self.type_expression()?;
        let default = self.after(Kind::Assign, Self::expression)?;
        Ok(IndexSignature { key_name, others_only, key, value, default, span: self.span_from(first) })
    }

    fn checks(&mut self, mut may_have_docstring: bool) -> Result<Vec<Condition>> {
        let mut checks = Vec::new();
        self.block(|parser| {
            if !(std::mem::take(&mut may_have_docstring) && parser.skip_docstring()) {
                checks.push(parser.condition()?);
            }
            Ok(())
        })?;
        Ok(checks)
    }

    fn rule(&mut self, decorators: Vec<Decorator>) -> Result<StatementKind> {
        let (name, parameters) = self.heading()?;
        let parents = match self.peek() {
            Kind::OpenParen => self.separated(Kind::CloseParen, Self::dotted_name)?,
            _ => Vec::new(),
        };
        let protocol = self.protocol_and_colon()?;
        let checks = self.checks(true)?;
        Ok(StatementKind::Rule(Box::new(Rule { name, decorators, parameters, parents, protocol, checks })))
    }
}
