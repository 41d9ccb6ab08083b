//! Conditionals and operators.

use kcl_diagnostic::Result;

use super::{Descent, Parser};
use crate::ast::{BinaryOperator, Comparison, Expr, ExprKind, UnaryOperator};
use crate::token::{Keyword, Kind};

#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOperator),
    Compare(Comparison),
}

impl Infix {
    /// Higher binds tighter. Every operator groups from the left, and `as` is looser than all of them.
    fn precedence(self) -> u8 {
        use {BinaryOperator::*, Comparison::*};
        match self {
            Infix::Binary(Or) => 1,
            Infix::Binary(And) => 2,
            Infix::Compare(Equal | NotEqual) => 3,
            Infix::Compare(In | NotIn) => 4,
            Infix::Compare(Is | IsNot) => 5,
            Infix::Compare(Less | LessOrEqual | Greater | GreaterOrEqual) => 6,
            Infix::Binary(Union) => 7,
            Infix::Binary(BitXor) => 8,
            Infix::Binary(BitAnd) => 9,
            Infix::Binary(ShiftLeft | ShiftRight) => 10,
            Infix::Binary(Add | Subtract) => 11,
            Infix::Binary(Multiply | Divide | FloorDivide | Remainder) => 12,
            Infix::Binary(Power) => 13,
        }
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        let then = self.simple_expression()?;
        if self.eat_keyword(Keyword::If) { self.conditional(then) } else { Ok(then) }
    }

    fn conditional(&mut self, then: Expr) -> Result<Expr> {
        let condition = Box::new(self.simple_expression()?);
        self.expect(Kind::Keyword(Keyword::Else), "'else'")?;
        let otherwise = Box::new(self.descend(Descent::Link, Self::expression)?);
        let span = then.span.to(otherwise.span);
        Ok(Expr { kind: ExprKind::Conditional { condition, then: Box::new(then), otherwise }, span })
    }

    /// An expression that leaves a following `if` alone.
    pub(super) fn simple_expression(&mut self) -> Result<Expr> {
        self.descend(Descent::Level, |parser| parser.measured(Self::casts))
    }

    fn casts(&mut self) -> Result<Expr> {
        let mut value = self.operators_above(0)?;
        while self.eat_keyword(Keyword::As) {
            self.push_down(Descent::Level)?;
            let target = self.type_expression()?;
            value =
                Expr { span: self.span_from(value.span), kind: ExprKind::As(value.into(), target.into()) };
        }
        Ok(value)
    }

    fn operators_above(&mut self, precedence: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some((infix, tokens)) = self.infix().filter(|(infix, _)| infix.precedence() > precedence) {
            self.position += tokens;
            let right = self.operators_above(infix.precedence())?;
            left = chain(left, infix, right);
        }
        Ok(left)
    }

    /// The next operator, and how many tokens spell it.
    fn infix(&self) -> Option<(Infix, usize)> {
        let followed_by = |keyword| self.peek_ahead(1) == Kind::Keyword(keyword);
        let infix = match self.peek() {
            Kind::Operator(operator) => Infix::Binary(operator),
            Kind::Keyword(Keyword::And) => Infix::Binary(BinaryOperator::And),
            Kind::Keyword(Keyword::Or) => Infix::Binary(BinaryOperator::Or),
            Kind::Equal => Infix::Compare(Comparison::Equal),
            Kind::NotEqual => Infix::Compare(Comparison::NotEqual),
            Kind::Less => Infix::Compare(Comparison::Less),
            Kind::LessOrEqual => Infix::Compare(Comparison::LessOrEqual),
            Kind::Greater => Infix::Compare(Comparison::Greater),
            Kind::GreaterOrEqual => Infix::Compare(Comparison::GreaterOrEqual),
            Kind::Keyword(Keyword::Not) if followed_by(Keyword::In) => {
                return Some((Infix::Compare(Comparison::NotIn), 2));
            }
            Kind::Keyword(Keyword::Is) if followed_by(Keyword::Not) => {
                return Some((Infix::Compare(Comparison::IsNot), 2));
            }
            Kind::Keyword(Keyword::In) => Infix::Compare(Comparison::In),
            Kind::Keyword(Keyword::Is) => Infix::Compare(Comparison::Is),
            _ => return None,
        };
        Some((infix, 1))
    }

    fn prefix(&self) -> Option<UnaryOperator> {
        match self.peek() {
            Kind::Operator(BinaryOperator::Add) => Some(UnaryOperator::Plus),
            Kind::Operator(BinaryOperator::Subtract) => Some(UnaryOperator::Minus),
            Kind::Tilde => Some(UnaryOperator::Invert),
            Kind::Keyword(Keyword::Not) => Some(UnaryOperator::Not),
            _ => None,
        }
    }

    fn unary(&mut self) -> Result<Expr> {
        let Some(operator) = self.prefix() else { return self.primary() };
        let first = self.advance();
        if self.prefix().is_some() {
            return Err(self.unexpected(&format!("a value or parentheses after '{}'", operator.symbol())));
        }
        let operand = Box::new(self.primary()?);
        Ok(Expr { kind: ExprKind::Unary(operator, operand), span: self.span_from(first) })
    }
}

/// Lengthens the chain that `left` is, or starts one.
fn chain(mut left: Expr, infix: Infix, right: Expr) -> Expr {
    let span = left.span.to(right.span);
    match (&mut left.kind, infix) {
        (ExprKind::Binary(_, rest), Infix::Binary(operator)) => rest.push((operator, right)),
        (ExprKind::Compare(_, rest), Infix::Compare(comparison)) => rest.push((comparison, right)),
        (_, Infix::Binary(operator)) => {
            return Expr { kind: ExprKind::Binary(left.into(), vec![(operator, right)]), span };
        }
        (_, Infix::Compare(comparison)) => {
            return Expr { kind: ExprKind::Compare(left.into(), vec![(comparison, right)]), span };
        }
    }
    Expr { span, ..left }
}
