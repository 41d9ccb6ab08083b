//! Expressions: the dispatch, and those too small for a file of their own.

use kcl_diagnostic::{Diagnostic, Place, Result, Span};
use kcl_encoding::Options;
use kcl_ir::{BinaryOperator, Comparison, Expr, ExprKind, Link, Path, Rendering, Type, UnaryOperator};
use kcl_value::{Quantity, Value};

use crate::call::Callee;
use crate::locals::Priority;
use crate::machine::{Frame, Machine};
use crate::{access, arithmetic};

impl Machine {
    /// Handles the most common kinds inline, avoiding the large stack frame of `evaluate_compound`.
    #[inline]
    pub fn evaluate(&self, expression: &'static Expr, frame: &Frame<'_>) -> Result<Value> {
        match &expression.kind {
            ExprKind::Str(text) => Ok(Value::Str(text.clone())),
            ExprKind::Name(name) => self
                .read(name, &expression.span, frame)
                .map_err(|error| frame.locate(error, &expression.span)),
            ExprKind::Path(path) => self.path(path, frame),
            _ => self.evaluate_compound(expression, frame),
        }
    }

    #[inline(never)]
    fn path(&self, Path { start, selectors }: &'static Path, frame: &Frame<'_>) -> Result<Value> {
        let mut value = self.evaluate(start, frame)?;
        for selector in selectors {
            value = access::select(value, selector).map_err(|error| frame.locate(error, &selector.span))?;
        }
        Ok(value)
    }

    #[inline(never)]
    fn evaluate_compound(&self, expression: &'static Expr, frame: &Frame<'_>) -> Result<Value> {
        self.dispatch(expression, frame).map_err(|error| frame.locate(error, &expression.span))
    }

    #[inline(always)]
    fn dispatch(&self, expression: &'static Expr, frame: &Frame<'_>) -> Result<Value> {
        let span = &expression.span;
        match &expression.kind {
            ExprKind::Undefined => Ok(Value::Undefined),
            ExprKind::None => Ok(Value::None),
            ExprKind::Bool(value) => Ok(Value::Bool(*value)),
            ExprKind::Int(value) => Ok(Value::Int(*value)),
            ExprKind::Float(value) => Ok(Value::Float(*value)),
            ExprKind::Quantity(count, suffix) => quantity(*count, suffix),
            ExprKind::Str(text) => Ok(Value::Str(text.clone())),
            ExprKind::Interpolation(parts) => self.interpolate(parts, frame),
            ExprKind::Name(name) => self.read(name, span, frame),
            ExprKind::ImportedVariable(link) => self.imported_variable(link),
            ExprKind::ImportedSchema(link) => self.imported_schema(link),
            ExprKind::ModuleFunction(module, function) => Ok(module_function(*module, *function)),
            ExprKind::List(items) => self.list(items, frame),
            ExprKind::Config(entries) => self.config(entries, Priority::DictEntry, frame).map(Value::Dict),
            ExprKind::ListComprehension(item, clauses) => self.list_comprehension(item, clauses, frame),
            ExprKind::DictComprehension(entry, clauses) => self.dict_comprehension(entry, clauses, frame),
            ExprKind::Instance(instantiation) => self.instance_expression(instantiation, span, frame),
            ExprKind::Lambda(chunk, code) => Ok(self.closure(*chunk, code, frame)),
            ExprKind::Quantifier(quantifier) => self.quantify(quantifier, frame),
            ExprKind::Path(path) => self.path(path, frame),
            ExprKind::Index { value, index, optional } => self.index(value, index, *optional, frame),
            ExprKind::Slice { value, bounds, optional } => self.slice(value, bounds, *optional, frame),
            ExprKind::Call(callee, arguments) => self.call_expression(callee, arguments, span, frame),
            ExprKind::MethodCall(call) => self.method_call(call, span, frame),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand, frame),
            ExprKind::Binary(first, rest) => self.binary(first, rest, frame),
            ExprKind::Compare(first, rest) => self.compare(first, rest, frame).map(Value::Bool),
            ExprKind::As(value, annotation) => self.cast_expression(value, annotation, span, frame),
            ExprKind::Conditional(parts) => self.conditional(parts, frame),
            ExprKind::Differing(switch, value) => {
                self.meet(*switch, frame.place(*span));
                self.evaluate(value, frame)
            }
        }
    }

    #[inline(never)]
    pub fn test(&self, condition: &'static Expr, frame: &Frame<'_>) -> Result<bool> {
        if let ExprKind::Compare(first, rest) = &condition.kind {
            return self.compare(first, rest, frame).map_err(|error| frame.locate(error, &condition.span));
        }
        let value = self.evaluate(condition, frame)?;
        let holds = value.is_truthy();
        value.discard();
        Ok(holds)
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
    fn imported_schema(&self, link: &Link) -> Result<Value> {
        Ok(Callee::Schema(self.class(link)?).into())
    }

    #[inline(never)]
    fn conditional(
        &self,
        [condition, then, otherwise]: &'static [Expr; 3],
        frame: &Frame<'_>,
    ) -> Result<Value> {
        self.evaluate(if self.test(condition, frame)? { then } else { otherwise }, frame)
    }

    #[inline(never)]
    fn unary(&self, operator: UnaryOperator, operand: &'static Expr, frame: &Frame<'_>) -> Result<Value> {
        arithmetic::unary(operator, &self.evaluate(operand, frame)?)
    }

    #[inline(never)]
    fn cast_expression(
        &self,
        value: &'static Expr,
        annotation: &'static Type,
        span: &Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        self.cast(self.evaluate(value, frame)?, annotation, frame.place(*span), frame)
    }

    #[inline(never)]
    fn index(
        &self,
        value: &'static Expr,
        index: &'static Expr,
        optional: bool,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let value = self.evaluate(value, frame)?;
        let is_skipped = optional && !value.is_truthy();
        let index = self.evaluate(index, frame)?;
        if is_skipped { Ok(Value::None) } else { access::index(&value, &index) }
    }

    #[inline(never)]
    fn interpolate(&self, parts: &'static [(Expr, Rendering)], frame: &Frame<'_>) -> Result<Value> {
        let (mut first, mut text) = (None, String::with_capacity(64));
        for (part, rendering) in parts {
            let value = self.evaluate(part, frame)?;
            let options = || Options {
                switches: self.session.switches.at(frame.place(part.span)),
                ..Options::default()
            };
            if let (Rendering::Plain, Value::Str(string), "") = (rendering, &value, text.as_str()) {
                first = Some(string.clone());
            }
            if matches!((rendering, &value), (Rendering::Plain, Value::Undefined)) {
                self.warn_of_undefined_text(frame.place(part.span));
            }
            match rendering {
                Rendering::Plain => value.write_text(&mut text)?,
                Rendering::Json => text += &kcl_encoding::json::encode(&value, &options())?,
                Rendering::Yaml => text += &kcl_encoding::yaml::encode(&value, &options())?,
            }
            value.discard();
        }
        // `"${key}"` is the very same string, so that a `_` key from the request stays one.
        Ok(Value::Str(first.filter(|first| **first == text).unwrap_or_else(|| text.into())))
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
            if matches!(operator, BinaryOperator::And | BinaryOperator::Or) {
                if left.is_truthy() == (*operator == BinaryOperator::And) {
                    left.assign(self.evaluate(operand, frame)?);
                }
                continue;
            }
            let right = self.evaluate(operand, frame)?;
            let site = frame.place(first.span.to(operand.span));
            left = self.combine(left, *operator, &right, site, frame).map_err(|error| error.at(site))?;
            right.discard();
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
        let (mut left, mut holds) = (self.evaluate(first, frame)?, true);
        for (comparison, operand) in rest {
            let right = self.evaluate(operand, frame)?;
            holds = arithmetic::compare(*comparison, &left, &right)?;
            left.assign(right);
            if !holds {
                break;
            }
        }
        left.discard();
        Ok(holds)
    }
}

#[inline(never)]
fn module_function(module: u32, function: u32) -> Value {
    Callee::Builtin(&kcl_library::modules()[module as usize].functions[function as usize], None).into()
}

#[inline(never)]
fn quantity(count: i64, suffix: &str) -> Result<Value> {
    let quantity = Quantity::new(count, suffix);
    let quantity =
        quantity.ok_or_else(|| Diagnostic::evaluation(format!("'{suffix}' is not a number's suffix")))?;
    Ok(Value::Quantity(quantity.into()))
}
