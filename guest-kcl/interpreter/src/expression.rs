//! Expressions: the dispatch, and those too small for a file of their own.

use kcl_diagnostic::{Diagnostic, Place, Result, Span};
use kcl_encoding::Options;
use kcl_ir::{BinaryOperator, Comparison, Expr, ExprKind, Link, Name, Rendering};
use kcl_value::{Quantity, Value};

use crate::call::Callee;
use crate::locals::Rank;
use crate::machine::{Frame, Machine};
use crate::{access, arithmetic};

impl Machine {
    /// The commonest leaves are handled here, without the cost of entering `evaluate_compound`.
    #[inline]
    pub fn evaluate(&self, expression: &'static Expr, frame: &Frame<'_>) -> Result<Value> {
        match &expression.kind {
            ExprKind::Str(text) => Ok(Value::Str(text.text().clone())),
            ExprKind::Int(value) => Ok(Value::Int(*value)),
            ExprKind::Name(name) => self.evaluate_name(name, &expression.span, frame),
            _ => self.evaluate_compound(expression, frame),
        }
    }

    #[inline(never)]
    fn evaluate_name(&self, name: &'static Name, span: &Span, frame: &Frame<'_>) -> Result<Value> {
        self.read(name, frame).map_err(|error| error.at(frame.place(*span)))
    }

    fn evaluate_compound(&self, expression: &'static Expr, frame: &Frame<'_>) -> Result<Value> {
        self.dispatch(expression, frame).map_err(|error| error.at(frame.place(expression.span)))
    }

    #[inline(always)]
    fn dispatch(&self, expression: &'static Expr, frame: &Frame<'_>) -> Result<Value> {
        let span = expression.span;
        match &expression.kind {
            ExprKind::Undefined => Ok(Value::Undefined),
            ExprKind::None => Ok(Value::None),
            ExprKind::Bool(value) => Ok(Value::Bool(*value)),
            ExprKind::Int(value) => Ok(Value::Int(*value)),
            ExprKind::Float(value) => Ok(Value::Float(*value)),
            ExprKind::Quantity(count, suffix) => quantity(*count, suffix),
            ExprKind::Str(text) => Ok(Value::Str(text.text().clone())),
            ExprKind::Interpolation(parts) => self.interpolate(parts, frame),
            ExprKind::Name(name) => self.evaluate_name(name, &expression.span, frame),
            ExprKind::ImportedVariable(link) => self.imported_variable(link),
            ExprKind::ImportedSchema(link) => Ok(Callee::Schema(self.class(link)?).into()),
            ExprKind::ModuleFunction(module, function) => {
                let module = &kcl_library::modules()[*module as usize];
                Ok(Callee::Builtin(&module.functions[*function as usize], None).into())
            }
            ExprKind::List(items) => self.list(items, frame),
            ExprKind::Config(entries) => self.config(entries, Rank::Plain, frame).map(Value::Dict),
            ExprKind::ListComprehension(item, clauses) => self.list_comprehension(item, clauses, frame),
            ExprKind::DictComprehension(entry, clauses) => self.dict_comprehension(entry, clauses, frame),
            ExprKind::Instance(instantiation) => {
                self.instance_expression(instantiation, frame.place(span), frame)
            }
            ExprKind::Lambda(chunk, code) => Ok(self.closure(*chunk, code, frame)),
            ExprKind::Quantifier(quantifier) => self.quantify(quantifier, frame),
            ExprKind::Member { value, name, optional } => {
                access::optional_member(&self.evaluate(value, frame)?, name, *optional)
            }
            ExprKind::Index { value, index, optional } => match self.evaluate(value, frame)? {
                value if *optional && !value.is_truthy() => self.evaluate(index, frame).map(|_| Value::None),
                value => access::index(&value, &self.evaluate(index, frame)?),
            },
            ExprKind::Slice { value, bounds, optional } => self.slice(value, bounds, *optional, frame),
            ExprKind::Call(callee, arguments) => self.call_expression(callee, arguments, span, frame),
            ExprKind::MethodCall(callee, method, arguments) => self.method_call(
                callee,
                &kcl_library::string_methods()[*method as usize],
                arguments,
                span,
                frame,
            ),
            ExprKind::Unary(operator, operand) => {
                arithmetic::unary(*operator, &self.evaluate(operand, frame)?)
            }
            ExprKind::Binary(first, rest) => self.binary(first, rest, frame),
            ExprKind::Compare(first, rest) => self.compare(first, rest, frame).map(Value::Bool),
            ExprKind::As(value, annotation) => {
                self.cast(self.evaluate(value, frame)?, annotation, frame.place(span), frame)
            }
            ExprKind::Conditional(parts) => {
                let [condition, then, otherwise] = &**parts;
                self.evaluate(if self.test(condition, frame)? { then } else { otherwise }, frame)
            }
        }
    }

    pub fn test(&self, condition: &'static Expr, frame: &Frame<'_>) -> Result<bool> {
        self.evaluate(condition, frame).map(|value| value.is_truthy())
    }

    /// An absent guard passes.
    pub fn test_guard(&self, guard: Option<&'static Expr>, frame: &Frame<'_>) -> Result<bool> {
        guard.map_or(Ok(true), |guard| self.test(guard, frame))
    }

    #[inline(never)]
    fn imported_variable(&self, link: &Link) -> Result<Value> {
        let unit = match link.found.get() {
            Some(index) => self.units[index as usize],
            None => self.linked_unit(link)?,
        };
        link.found.set(Some(unit.index));
        Ok(unit.globals[link.index as usize].current())
    }

    #[inline(never)]
    fn interpolate(&self, parts: &'static [(Expr, Rendering)], frame: &Frame<'_>) -> Result<Value> {
        let mut text = String::with_capacity(64);
        for (part, rendering) in parts {
            let value = self.evaluate(part, frame)?;
            match rendering {
                Rendering::Plain => value.write_text(&mut text)?,
                Rendering::Json => text += &kcl_encoding::json::encode(&value, &Options::default())?,
                Rendering::Yaml => text += &kcl_encoding::yaml::encode(&value, &Options::default())?,
            }
        }
        Ok(text.into())
    }

    #[inline(never)]
    fn slice(
        &self,
        value: &'static Expr,
        bounds: &'static [Option<Expr>; 3],
        optional: bool,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let value = self.evaluate(value, frame)?;
        let bound = |position: usize| {
            bounds[position].as_ref().map_or(Ok(Value::None), |bound| self.evaluate(bound, frame))
        };
        let bounds = [bound(0)?, bound(1)?, bound(2)?];
        if optional && !value.is_truthy() { Ok(Value::None) } else { access::slice(&value, &bounds) }
    }

    #[inline(never)]
    fn binary(
        &self,
        first: &'static Expr,
        rest: &'static [(BinaryOperator, Expr)],
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let mut left = self.evaluate(first, frame)?;
        for (operator, operand) in rest {
            let site = frame.place(first.span.to(operand.span));
            left = match operator {
                BinaryOperator::And if !left.is_truthy() => continue,
                BinaryOperator::Or if left.is_truthy() => continue,
                BinaryOperator::And | BinaryOperator::Or => self.evaluate(operand, frame),
                _ => self.combine(left, *operator, &self.evaluate(operand, frame)?, site, frame),
            }
            .map_err(|error| error.at(site))?;
        }
        Ok(left)
    }

    /// Any operator but `and` and `or`.
    #[inline]
    pub fn combine(
        &self,
        left: Value,
        operator: BinaryOperator,
        right: &Value,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        match operator {
            BinaryOperator::Union => self.union(left, right, site, frame),
            _ => arithmetic::binary(operator, left, right, self.session.strict_range_check),
        }
    }

    #[inline(never)]
    fn compare(
        &self,
        first: &'static Expr,
        rest: &'static [(Comparison, Expr)],
        frame: &Frame<'_>,
    ) -> Result<bool> {
        let mut left = self.evaluate(first, frame)?;
        for (comparison, operand) in rest {
            let right = self.evaluate(operand, frame)?;
            if !arithmetic::compare(*comparison, &left, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }
}

#[inline(never)]
fn quantity(count: i64, suffix: &str) -> Result<Value> {
    let quantity = Quantity::new(count, suffix);
    let quantity =
        quantity.ok_or_else(|| Diagnostic::evaluation(format!("'{suffix}' is not a number's suffix")))?;
    Ok(Value::Quantity(quantity.into()))
}
