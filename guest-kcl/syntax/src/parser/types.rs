//! Type annotations.

use kcl_diagnostic::Result;

use super::{Descent, Parser};
use crate::ast::{BinaryOperator, ExprKind, Type, TypeKind};
use crate::token::{Keyword, Kind};

const BAR: Kind = Kind::Operator(BinaryOperator::Union);

impl Parser<'_> {
    pub(super) fn type_expression(&mut self) -> Result<Type> {
        self.descend(Descent::Level, |parser| {
            let first = parser.type_element()?;
            if parser.peek() != BAR {
                return Ok(first);
            }
            let start = first.span;
            let mut members = vec![first];
            while parser.eat(BAR) {
                members.push(parser.type_element()?);
            }
            Ok(Type { kind: TypeKind::Union(members), span: parser.span_from(start) })
        })
    }

    fn type_element(&mut self) -> Result<Type> {
        let first = self.span();
        let kind = match self.peek() {
            Kind::Name | Kind::Keyword(_) => self.type_word()?,
            Kind::Str { .. } => TypeKind::StrLiteral(self.plain_string()?),
            Kind::Int | Kind::Float => match self.number()? {
                ExprKind::Int(value) => TypeKind::IntLiteral(value),
                ExprKind::Quantity(value, suffix) => TypeKind::QuantityLiteral(value, suffix),
                ExprKind::Float(value) => TypeKind::FloatLiteral(value),
                _ => TypeKind::Any,
            },
            Kind::OpenBracket => {
                self.advance();
                TypeKind::List(self.type_before(Kind::CloseBracket, "']'")?)
            }
            Kind::OpenBrace => {
                self.advance();
                if self.peek() == Kind::CloseBrace {
                    return Err(self.unexpected("a dict type such as '{:}' or '{str:int}'"));
                }
                TypeKind::Dict(
                    self.type_before(Kind::Colon, "':'")?,
                    self.type_before(Kind::CloseBrace, "'}'")?,
                )
            }
            Kind::OpenParen => TypeKind::Function {
                parameters: self.separated(Kind::CloseParen, Self::type_expression)?,
                result: self.after(Kind::Arrow, Self::type_expression)?.map(Box::new),
            },
            _ => return Err(self.unexpected("a type")),
        };
        Ok(Type { kind, span: self.span_from(first) })
    }

    fn type_word(&mut self) -> Result<TypeKind> {
        let kind = match (self.peek(), self.token_text()) {
            (Kind::Keyword(Keyword::Any), _) => TypeKind::Any,
            (Kind::Keyword(Keyword::True), _) => TypeKind::BoolLiteral(true),
            (Kind::Keyword(Keyword::False), _) => TypeKind::BoolLiteral(false),
            (_, "bool") => TypeKind::Bool,
            (_, "int") => TypeKind::Int,
            (_, "float") => TypeKind::Float,
            (_, "str") => TypeKind::Str,
            _ => return self.dotted_name().map(TypeKind::Named),
        };
        self.advance();
        Ok(kind)
    }

    /// A type that may be left out, and the token after it.
    fn type_before(&mut self, next: Kind, expected: &str) -> Result<Option<Box<Type>>> {
        let parsed = (self.peek() != next).then(|| self.type_expression()).transpose()?;
        self.expect(next, expected)?;
        Ok(parsed.map(Box::new))
    }
}
