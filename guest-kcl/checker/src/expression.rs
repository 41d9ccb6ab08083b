//! Infers the type of an expression.

use std::fmt;

use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_syntax::ast::{Expr, ExprKind, Item, StringPart};

use crate::Checker;
use crate::annotation::quantity;
use crate::types::{STR, Type};

impl Checker<'_> {
    pub fn infer(&mut self, expr: &Expr) -> Result<Type> {
        self.infer_as(expr, &Type::Any)
    }

    pub fn infer_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<()> {
        exprs.into_iter().try_for_each(|expr| self.infer(expr).map(drop))
    }

    /// `context` is the type that the value is meant to have. The keys and values of the config
    /// literals in it are checked against that, so that an error points at the entry. Whether the
    /// whole value fits is left to the caller.
    pub fn infer_as(&mut self, expr: &Expr, context: &Type) -> Result<Type> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Undefined | ExprKind::None => Ok(Type::None),
            ExprKind::Bool(value) => Ok(Type::Bool(Some(*value))),
            ExprKind::Int(value) => Ok(Type::Int(Some(*value))),
            ExprKind::Float(value) => Ok(Type::Float(Some(*value))),
            ExprKind::Quantity(value, suffix) => Ok(quantity(*value, suffix)),
            ExprKind::Str(text) => Ok(Type::Str(Some(text.clone()))),
            ExprKind::Interpolation(parts) => self.interpolation(parts),
            ExprKind::Name(name) => self.read(name),
            ExprKind::Parenthesized(inner) => self.infer_as(inner, context),
            ExprKind::List(items) => self.items(items, item_context(context)).map(Type::list),
            ExprKind::Config(entries) => self.config(entries, context),
            ExprKind::ListComprehension { item, clauses } => self
                .in_loops(clauses, |checker| checker.infer_as(item, item_context(context)))
                .map(Type::list),
            ExprKind::DictComprehension { entry, clauses } => {
                self.dict_comprehension(entry, clauses, context)
            }
            ExprKind::Instance { schema, arguments, entries } => self
                .instance(span, schema, arguments, entries)
                .inspect(|_| self.scopes.fresh_loop_variables.clear()),
            ExprKind::Lambda(lambda) => self.lambda(span, lambda),
            ExprKind::Quantifier(quantifier) => self.quantifier(quantifier),
            ExprKind::Member { value, name, optional } => self.member(value, name, *optional),
            ExprKind::Index { value, index, .. } => {
                self.infer(value).and_then(|ty| self.index(span, &ty, index))
            }
            ExprKind::Slice { value, bounds, .. } => self.slice(value, bounds),
            ExprKind::Call { callee, arguments } => self.call(span, callee, arguments),
            ExprKind::Unary(operator, operand) => self.unary(span, *operator, operand),
            ExprKind::Binary(first, rest) => self.binary_chain(first, rest, context),
            ExprKind::Compare(first, rest) => self.comparison_chain(first, rest),
            ExprKind::As(value, target) => self.cast(value, target),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, [then, otherwise], context)
            }
        }
    }

    /// Infers the type of a value that has to fit `expected`. `what` names the value in the error.
    pub fn require(&mut self, value: &Expr, expected: &Type, what: fmt::Arguments) -> Result<Type> {
        let found = self.infer_as(value, expected)?;
        self.require_fit(value.span, &found, expected, what)?;
        Ok(found)
    }

    pub fn require_fit(&self, span: Span, found: &Type, expected: &Type, what: fmt::Arguments) -> Result<()> {
        match found {
            _ if self.catalog.fits(found, expected) => Ok(()),
            Type::Package(_) => {
                Err(Diagnostic::compile(span, format!("expected a value for {what}, found {found}")))
            }
            _ => Err(Diagnostic::compile(span, format!("expected {expected} for {what}, found {found}"))),
        }
    }

    fn interpolation(&mut self, parts: &[StringPart]) -> Result<Type> {
        for part in parts {
            if let StringPart::Value(value, _) = part {
                self.infer(value)?;
            }
        }
        Ok(STR)
    }

    fn conditional(
        &mut self,
        condition: &Expr,
        [then, otherwise]: [&Expr; 2],
        context: &Type,
    ) -> Result<Type> {
        self.infer(condition)?;
        let branches = [self.infer_as(then, context)?, self.infer_as(otherwise, context)?];
        Ok(self.catalog.join(branches))
    }

    /// The type that covers the items: `any` if there are none, and so also for an `if` without `else`.
    fn items(&mut self, items: &[Item], context: &Type) -> Result<Type> {
        let mut types = Vec::with_capacity(items.len());
        for item in items {
            types.push(match item {
                Item::Value(value) => self.infer_as(value, context)?,
                Item::Unpack(value) => self.unpacked_items(value)?,
                Item::If { condition, then, otherwise } => {
                    self.infer(condition)?;
                    let (then, otherwise) = (self.items(then, context)?, self.items(otherwise, context)?);
                    self.catalog.join([otherwise, then])
                }
            });
        }
        Ok(self.catalog.join(types))
    }

    fn unpacked_items(&mut self, value: &Expr) -> Result<Type> {
        let found = self.infer(value)?;
        let item = |member: &Type| match member {
            Type::Any | Type::Unknown | Type::None => Ok(member.clone()),
            Type::List(item) => Ok(Type::clone(item)),
            Type::Dict(dict) => Ok(dict.key.clone()),
            Type::Schema(_) | Type::Instance(_) => Ok(STR),
            _ => Err(Diagnostic::compile(
                value.span,
                format!("expected a list or a dict after '*', found {found}"),
            )),
        };
        Ok(self.catalog.join(found.members().iter().map(item).collect::<Result<Vec<_>>>()?))
    }
}

fn item_context(context: &Type) -> &Type {
    match context {
        Type::List(item) => item,
        _ => &Type::Any,
    }
}
