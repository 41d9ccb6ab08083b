//! The operand and result types of each operator.

use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_syntax::ast::{self, BinaryOperator, Comparison, Expr, UnaryOperator};

use crate::Checker;
use crate::types::{BOOL, Dict, FLOAT, INT, STR, Type};

impl Checker<'_> {
    /// The result has the operand's type, even for `not`.
    pub fn unary(&mut self, span: Span, operator: UnaryOperator, operand: &Expr) -> Result<Type> {
        let found = self.infer(operand).map(|found| self.as_operand(&found))?;
        let expected = match (operator, &found) {
            (UnaryOperator::Not, _) | (_, Type::Any | Type::Unknown | Type::Int(_)) => return Ok(found),
            (UnaryOperator::Invert, Type::Bool(_))
            | (UnaryOperator::Plus | UnaryOperator::Minus, Type::Float(_)) => return Ok(found),
            (UnaryOperator::Invert, _) => "an int",
            _ => "a number",
        };
        Err(Diagnostic::compile(
            span,
            format!("expected {expected} after '{}', found {found}", operator.symbol()),
        ))
    }

    pub fn binary_chain(
        &mut self,
        first: &Expr,
        rest: &[(BinaryOperator, Expr)],
        context: &Type,
    ) -> Result<Type> {
        let mut left = self.infer_as(first, context)?;
        for (operator, operand) in rest {
            let right = self.infer_as(operand, context)?;
            left = self.binary(first.span.to(operand.span), &left, *operator, &right)?;
        }
        Ok(left)
    }

    /// A union of literals of one kind is an operand of that kind.
    fn as_operand(&self, ty: &Type) -> Type {
        match ty {
            Type::Union(_) => self.catalog.widen(ty),
            _ => ty.clone(),
        }
    }

    pub fn binary(&self, span: Span, left: &Type, operator: BinaryOperator, right: &Type) -> Result<Type> {
        use BinaryOperator::*;
        let (one, other) = (self.as_operand(left), self.as_operand(right));
        if one.is_open() || other.is_open() {
            return Ok(self.catalog.join([one, other]));
        }
        if matches!(operator, Divide | FloorDivide | Remainder)
            && matches!(other, Type::Int(Some(0)) | Type::Float(Some(0.0)))
        {
            return Err(Diagnostic::compile(span, "expected a divisor other than zero"));
        }
        let is_repeatable = |ty: &Type| {
            ty.members().iter().all(|each| matches!(each, Type::Str(_) | Type::List(_)) || each.is_number())
        };
        Ok(match (&one, operator, &other) {
            (_, And, _) => BOOL,
            (_, Or, _) => self.catalog.join([one, other]),
            (Type::Int(_), _, Type::Int(_)) => INT,
            (_, Remainder, _) if one.is_number() && other.is_number() => INT,
            (_, Add | Subtract | Multiply | Divide | FloorDivide | Power, _)
                if one.is_number() && other.is_number() =>
            {
                FLOAT
            }
            (Type::Str(_), Add, Type::Str(_)) => STR,
            (Type::List(left), Add | Union, Type::List(right)) => {
                Type::list(self.catalog.join([Type::clone(left), Type::clone(right)]))
            }
            (repeated, Multiply, Type::Int(_)) | (Type::Int(_), Multiply, repeated)
                if is_repeatable(repeated) =>
            {
                repeated.clone()
            }
            (kept, Union, Type::None) | (Type::None, Union, kept) => kept.clone(),
            (Type::Dict(left), Union, Type::Dict(right)) => self.merge_dicts(left, right),
            (
                Type::Schema(_) | Type::Instance(_),
                Union,
                Type::Dict(_) | Type::Schema(_) | Type::Instance(_),
            ) => one,
            _ => return Err(unfit_operands(span, left, operator.symbol(), right)),
        })
    }

    fn merge_dicts(&self, left: &Dict, right: &Dict) -> Type {
        let mut known = right.known.clone();
        // A value of unknown type may replace any entry.
        if right.value != Type::Unknown {
            known.extend(left.known.iter().filter(|(key, _)| right.get(key).is_none()).cloned());
        }
        let value = self.catalog.join([left.value.clone(), right.value.clone()]);
        Dict { key: self.catalog.join([left.key.clone(), right.key.clone()]), value, known }.into()
    }

    pub fn comparison_chain(&mut self, first: &Expr, rest: &[(Comparison, Expr)]) -> Result<Type> {
        let left = self.infer(first)?;
        // The official checker looks no further than the first comparison of a chain.
        let Some((comparison, second)) = rest.first() else { return Ok(left) };
        let right = self.infer(second)?;
        if !is_comparable(&self.as_operand(&left), *comparison, &self.as_operand(&right)) {
            return Err(unfit_operands(first.span.to(second.span), &left, comparison.symbol(), &right));
        }

        Ok(BOOL)
    }

    /// `as` narrows a type. It leaves `any` as it is.
    pub fn cast(&mut self, value: &Expr, written: &ast::Type) -> Result<Type> {
        let (found, target) = (self.infer(value)?, self.annotation(written)?);
        if found.is_open() {
            return Ok(found);
        }
        if target.is_open() || self.catalog.is_subtype(&target, &self.catalog.widen(&found)) {
            return Ok(target);
        }
        let message = format!("expected a value that can be {target} before 'as', found {found}");
        Err(Diagnostic::compile(value.span.to(written.span), message))
    }
}

fn is_comparable(left: &Type, comparison: Comparison, right: &Type) -> bool {
    use Comparison::*;
    let both = |test: fn(&Type) -> bool| test(left) && test(right);
    let has_none = *left == Type::None || *right == Type::None;
    match comparison {
        _ if left.is_open() || right.is_open() => true,
        Equal | NotEqual => {
            has_none
                || both(|ty| ty.members().iter().all(|each| is_ordered(each) || matches!(each, Type::Str(_))))
                || both(|ty| matches!(ty, Type::List(_)))
                || both(is_config)
        }
        Is | IsNot => has_none || both(is_ordered),
        Less | LessOrEqual | Greater | GreaterOrEqual => both(is_ordered),
        In | NotIn => matches!(right, Type::Str(_) | Type::List(_)) || is_config(right),
    }
}

fn is_ordered(ty: &Type) -> bool {
    ty.members().iter().all(|each| matches!(each, Type::Bool(_)) || each.is_number())
}

fn is_config(ty: &Type) -> bool {
    matches!(ty, Type::Dict(_) | Type::Schema(_) | Type::Instance(_))
}

fn unfit_operands(span: Span, left: &Type, symbol: &str, right: &Type) -> Diagnostic {
    Diagnostic::compile(span, format!("expected operands that '{symbol}' works on, found {left} and {right}"))
}
