//! Operands, and the members, calls and subscripts that follow them.

use kcl_diagnostic::{Diagnostic, Result};

use super::{Descent, Parser};
use crate::ast::{Arguments, DottedName, Expr, ExprKind, Lambda, Quantifier, QuantifierKeyword};
use crate::literal;
use crate::token::{Keyword, Kind};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        self.measured(|parser| {
            let operand = parser.operand()?;
            parser.suffixes(operand, true)
        })
    }

    fn operand(&mut self) -> Result<Expr> {
        let first = self.span();
        let kind = match self.peek() {
            Kind::Str { .. } => self.string(),
            Kind::OpenBracket => self.list(),
            Kind::OpenBrace => self.config(),
            Kind::OpenParen => self.parenthesized(),
            Kind::Int | Kind::Float => self.number(),
            Kind::Keyword(Keyword::True) => self.constant(ExprKind::Bool(true)),
            Kind::Keyword(Keyword::False) => self.constant(ExprKind::Bool(false)),
            Kind::Keyword(Keyword::None) => self.constant(ExprKind::None),
            Kind::Keyword(Keyword::Undefined) => self.constant(ExprKind::Undefined),
            Kind::Keyword(Keyword::Lambda) => self.lambda(),
            Kind::Keyword(Keyword::All) => self.quantifier(QuantifierKeyword::All),
            Kind::Keyword(Keyword::Any) => self.quantifier(QuantifierKeyword::Any),
            Kind::Keyword(Keyword::Map) => self.quantifier(QuantifierKeyword::Map),
            Kind::Keyword(Keyword::Filter) => self.quantifier(QuantifierKeyword::Filter),
            Kind::Name | Kind::Keyword(_) => self.name().map(ExprKind::Name),
            Kind::Newline => Err(self.unexpected("a value (end the line with '\\' to go on below)")),
            _ => Err(self.unexpected("a value")),
        }?;
        Ok(Expr { kind, span: self.span_from(first) })
    }

    fn constant(&mut self, constant: ExprKind) -> Result<ExprKind> {
        self.advance();
        Ok(constant)
    }

    pub(super) fn number(&mut self) -> Result<ExprKind> {
        let number = match self.peek() {
            Kind::Float => literal::float(self.token_text()).map(ExprKind::Float),
            _ => literal::int(self.token_text()).map(|(value, suffix)| match suffix {
                Some(suffix) => ExprKind::Quantity(value, suffix),
                None => ExprKind::Int(value),
            }),
        };
        let span = self.advance();
        number.map_err(|message| Diagnostic::syntax(span, message))
    }

    fn parenthesized(&mut self) -> Result<ExprKind> {
        self.advance();
        let inner = self.expression()?;
        self.expect(Kind::CloseParen, "')'")?;
        Ok(ExprKind::Parenthesized(inner.into()))
    }

    /// In a quantifier's iterable, a brace opens the test and so cannot make an instance.
    fn suffixes(&mut self, mut value: Expr, instances: bool) -> Result<Expr> {
        loop {
            let first = value.span;
            let optional = self.peek() == Kind::Question;
            let kind = match self.peek_ahead(usize::from(optional)) {
                Kind::Dot => {
                    self.push_down(Descent::Suffix)?;
                    self.position += 1 + usize::from(optional);
                    ExprKind::Member { value: value.into(), name: self.name()?, optional }
                }
                Kind::OpenBracket => {
                    self.push_down(Descent::Suffix)?;
                    self.position += 1 + usize::from(optional);
                    self.subscript(value.into(), optional)?
                }
                Kind::OpenParen if !optional => {
                    self.push_down(Descent::Suffix)?;
                    ExprKind::Call { callee: value.into(), arguments: self.optional_arguments()? }
                }
                Kind::OpenBrace if instances && !optional => {
                    let (callee, arguments) = match &mut value.kind {
                        ExprKind::Call { callee, arguments } => (&**callee, Some(arguments)),
                        _ => (&value, None),
                    };
                    let Some(schema) = dotted_name(callee) else { return Ok(value) };
                    let arguments = Box::new(arguments.map(std::mem::take).unwrap_or_default());
                    ExprKind::Instance { schema, arguments, entries: self.instance_entries()? }
                }
                _ => return Ok(value),
            };
            value = Expr { kind, span: self.span_from(first) };
        }
    }

    /// From after the opening bracket.
    fn subscript(&mut self, value: Box<Expr>, optional: bool) -> Result<ExprKind> {
        let start = (self.peek() != Kind::Colon).then(|| self.expression()).transpose()?;
        let kind = match start {
            Some(index) if self.peek() != Kind::Colon => {
                ExprKind::Index { value, index: index.into(), optional }
            }
            _ => {
                let bounds = Box::new([start, self.slice_bound()?, self.slice_bound()?]);
                ExprKind::Slice { value, bounds, optional }
            }
        };
        self.expect(Kind::CloseBracket, "']'")?;
        Ok(kind)
    }

    fn slice_bound(&mut self) -> Result<Option<Expr>> {
        let is_given = self.eat(Kind::Colon) && !matches!(self.peek(), Kind::Colon | Kind::CloseBracket);
        is_given.then(|| self.expression()).transpose()
    }

    /// The arguments in parentheses, if any follow.
    pub(super) fn optional_arguments(&mut self) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        if self.peek() == Kind::OpenParen {
            self.separated(Kind::CloseParen, |parser| parser.argument(&mut arguments))?;
        }
        Ok(arguments)
    }

    fn argument(&mut self, arguments: &mut Arguments) -> Result<()> {
        let value = self.expression()?;
        if self.eat(Kind::Assign) {
            let keyword = dotted_name(&value).and_then(|names| names.into_iter().next());
            let keyword = keyword
                .ok_or_else(|| Diagnostic::syntax(value.span, "expected a parameter's name before '='"))?;
            arguments.keywords.push((keyword, self.expression()?));
        } else if arguments.keywords.is_empty() {
            arguments.positional.push(value);
        } else {
            let message = "expected 'name=value' after a keyword argument, found a positional argument";
            return Err(Diagnostic::syntax(value.span, message));
        }
        Ok(())
    }

    fn lambda(&mut self) -> Result<ExprKind> {
        self.advance();
        let mut parameters = Vec::new();
        // Parameters may stand in braces, to take several lines, if a result type follows.
        if self.peek() == Kind::OpenBrace && self.after_brackets(Kind::CloseBrace) == Kind::Arrow {
            parameters = self.separated(Kind::CloseBrace, Self::parameter)?;
        }
        while self.peek().is_word() {
            parameters.push(self.parameter()?);
            self.eat(Kind::Comma);
        }
        let result = self.after(Kind::Arrow, Self::type_expression)?;
        let opening = self.span();
        self.expect(Kind::OpenBrace, "'{' and the lambda's body")?;
        let mut body = Vec::new();
        while !self.eat_closing(opening, Kind::CloseBrace)? {
            body.push(self.statement()?);
        }
        body.shrink_to_fit();
        Ok(ExprKind::Lambda(Box::new(Lambda { parameters, result, body })))
    }

    fn quantifier(&mut self, keyword: QuantifierKeyword) -> Result<ExprKind> {
        let word = self.token_text();
        self.advance();
        if !self.peek().is_word() {
            return Err(
                self.unexpected(&format!("a loop variable after '{word}' (write '${word}' for a name)"))
            );
        }
        let variables = self.loop_variables()?;
        let iterable = self.descend(Descent::Level, |parser| {
            parser.measured(|parser| {
                let operand = parser.operand()?;
                parser.suffixes(operand, false)
            })
        })?;
        self.expect(Kind::OpenBrace, "'{'")?;
        self.skip_layout();
        let test = self.simple_expression()?;
        let guard = self.after(Kind::Keyword(Keyword::If), Self::simple_expression)?;
        self.skip_layout();
        self.expect(Kind::CloseBrace, "'}'")?;
        Ok(ExprKind::Quantifier(Box::new(Quantifier { keyword, variables, iterable, test, guard })))
    }
}

/// The names of `a.b.c`, if the expression is no more than that.
pub(super) fn dotted_name(expr: &Expr) -> Option<DottedName> {
    match &expr.kind {
        ExprKind::Name(name) => Some(vec![name.clone()]),
        ExprKind::Member { value, name, optional: false } => {
            let mut names = dotted_name(value)?;
            names.push(name.clone());
            Some(names)
        }
        _ => None,
    }
}
