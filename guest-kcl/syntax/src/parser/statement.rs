//! Statements, other than the definitions of schemas and rules.

use kcl_diagnostic::{Diagnostic, Result, Span};

use super::{Branching, Parser};
use crate::ast::{
    Condition, Expr, ExprKind, Import, Module, Statement, StatementKind, Step, Target, Type, TypeKind,
};
use crate::token::{Keyword, Kind};

impl Branching for Statement {
    const TAKES_COMMA: bool = false;

    fn parse(parser: &mut Parser) -> Result<Statement> {
        parser.statement()
    }

    fn join(condition: Expr, then: Vec<Statement>, otherwise: Vec<Statement>, span: Span) -> Statement {
        Statement { kind: StatementKind::If { condition, then, otherwise }, span }
    }
}

impl Parser<'_> {
    pub(super) fn module(&mut self) -> Result<Module> {
        self.skip_docstring();
        let mut statements = Vec::new();
        loop {
            self.eat(Kind::Newline);
            if self.peek() == Kind::End {
                statements.shrink_to_fit();
                return Ok(Module { statements, differences: std::mem::take(&mut self.differences) });
            }
            statements.push(self.statement()?);
        }
    }

    pub(super) fn skip_docstring(&mut self) -> bool {
        let found = matches!(self.peek(), Kind::Str { long: true, .. })
            && !matches!(self.peek_ahead(1), Kind::Colon | Kind::Question);
        if found {
            self.advance();
            self.eat(Kind::Newline);
        }
        found
    }

    /// Nothing has to end a statement: the next may follow on the same line.
    pub(super) fn statement(&mut self) -> Result<Statement> {
        let first = self.span();
        let kind = match self.peek() {
            Kind::Keyword(Keyword::If) => return self.branches(),
            Kind::At
            | Kind::Keyword(Keyword::Schema | Keyword::Mixin | Keyword::Protocol | Keyword::Rule) => {
                return self.definition();
            }
            Kind::Keyword(Keyword::Import) => StatementKind::Import(self.import()?),
            Kind::Keyword(Keyword::Type) => self.type_alias()?,
            Kind::Keyword(Keyword::Assert) => {
                self.advance();
                let condition = self.condition()?;
                StatementKind::Assert(Box::new(Condition { span: self.span_from(first), ..condition }))
            }
            Kind::Indent | Kind::Dedent { .. } => {
                return Err(self.unexpected("a statement level with the last"));
            }
            _ => self.assignment_or_expression(false)?,
        };
        Ok(Statement { kind, span: self.span_from(first) })
    }

    fn import(&mut self) -> Result<Import> {
        self.advance();
        let mut dots = 0;
        while self.eat(Kind::Dot) {
            dots += 1;
        }
        let segments = self.dotted_name()?;
        if matches!(self.peek(), Kind::Operator(_)) {
            return Err(self.unexpected("a path of names and dots (write '_' for '-')"));
        }
        Ok(Import { dots, segments, alias: self.after(Kind::Keyword(Keyword::As), Self::name)? })
    }

    fn type_alias(&mut self) -> Result<StatementKind> {
        self.advance();
        if !self.peek().is_word() {
            return Err(self.unexpected("an alias's name after 'type' (write '$type' for a variable)"));
        }
        let name = self.name()?;
        self.expect(Kind::Assign, "'='")?;
        Ok(StatementKind::TypeAlias { name, aliased: self.type_expression()? })
    }

    /// `test if guard, message`
    pub(super) fn condition(&mut self) -> Result<Condition> {
        let test = self.simple_expression()?;
        let guard = self.after(Kind::Keyword(Keyword::If), Self::simple_expression)?;
        let message = self.after(Kind::Comma, Self::expression)?;
        Ok(Condition { span: self.span_from(test.span), test, guard, message })
    }

    /// Directly in a schema's body, a name with a type declares an attribute.
    pub(super) fn assignment_or_expression(&mut self, in_schema: bool) -> Result<StatementKind> {
        let first = self.expression()?;
        match self.peek() {
            Kind::Update(operator) => {
                self.advance();
                Ok(StatementKind::Update { target: target(first)?, operator, value: self.expression()? })
            }
            Kind::Assign => self.assignment(target(first)?, None),
            Kind::Colon => {
                self.advance();
                let target = target(first)?;
                let annotation = self.type_expression()?;
                match annotation.kind {
                    TypeKind::Named(schema) if matches!(self.peek(), Kind::OpenBrace | Kind::OpenParen) => {
                        let arguments = Box::new(self.optional_arguments()?);
                        let kind =
                            ExprKind::Instance { schema, arguments, entries: self.instance_entries()? };
                        let value = Expr { kind, span: self.span_from(annotation.span) };
                        Ok(StatementKind::Unify { name: target.name, value })
                    }
                    _ if in_schema => self.attribute_or_assignment(target, annotation),
                    _ => self.assignment(target, Some(annotation)),
                }
            }
            _ => Ok(StatementKind::Expression(first)),
        }
    }

    /// From the first `=` of `a = b = value`.
    pub(super) fn assignment(&mut self, first: Target, annotation: Option<Type>) -> Result<StatementKind> {
        self.expect(Kind::Assign, "'=' and a value")?;
        let mut targets = vec![first];
        let mut value = self.expression()?;
        while self.eat(Kind::Assign) {
            targets.push(target(value)?);
            value = self.expression()?;
        }
        Ok(StatementKind::Assign { targets, annotation, value })
    }
}

fn target(mut expr: Expr) -> Result<Target> {
    let span = expr.span;
    let mut steps = Vec::new();
    loop {
        expr = match expr.kind {
            ExprKind::Name(name) => {
                steps.reverse();
                return Ok(Target { name, steps, span });
            }
            ExprKind::Member { value, name, optional: false } => {
                steps.push(Step::Member(name));
                *value
            }
            ExprKind::Index { value, index, optional: false } => {
                steps.push(Step::Index(*index));
                *value
            }
            _ => {
                let message = "expected a name, an attribute or an item to assign to, found an expression";
                return Err(Diagnostic::syntax(span, message));
            }
        };
    }
}
