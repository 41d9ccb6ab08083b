//! Statements.

use std::rc::Rc;

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_ir::{BinaryOperator, Condition, Expr, Name, Statement, StatementKind, Step, Target, Type};
use kcl_value::{Key, Value};

use crate::access;
use crate::attributes::Object;
use crate::locals::Priority;
use crate::machine::{Frame, Machine};

/// Where a statement's assignments go.
#[derive(Clone, Copy)]
pub enum Block<'a> {
    TopLevel,
    Schema(&'a Rc<Object>),
    Lambda,
}

impl Block<'_> {
    /// Only a lambda returns what it last assigned. Elsewhere a second handle would force a copy.
    #[inline]
    fn result_of(self, assigned: &Value) -> Value {
        if matches!(self, Block::Lambda) { assigned.clone() } else { Value::Undefined }
    }
}

impl Machine {
    /// Returns the last statement's value.
    pub fn execute_all(
        &self,
        statements: &'static [Statement],
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let Some((last, earlier)) = statements.split_last() else { return Ok(Value::Undefined) };
        for statement in earlier {
            self.execute(statement, block, frame)?.discard();
        }
        self.execute(last, block, frame)
    }

    /// Returns the statement's value, which a lambda returns if it is the last.
    pub fn execute(
        &self,
        statement: &'static Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let nothing = |()| Value::Undefined;
        let result = match &statement.kind {
            StatementKind::Expression(value) => return self.evaluate(value, frame),
            StatementKind::Attribute(attribute) => match block {
                Block::Schema(object) => self
                    .assigning(&attribute.key, || self.declare(object, attribute, statement, frame))
                    .map(nothing),
                _ => Ok(Value::Undefined),
            },
            StatementKind::Assign { targets, annotation, value, .. } => {
                self.assign(targets, annotation.as_deref(), value, statement, block, frame)
            }
            StatementKind::Update { target, operator, value } => self.targeting(&target.name.key, || {
                self.update(target, *operator, value, statement, block, frame)
            }),
            StatementKind::Unify { name, value } => {
                self.assigning(&name.key, || self.unify(name, value, statement, block, frame))
            }
            StatementKind::If { condition, then, otherwise } => {
                let branch = if self.test(condition, frame)? { then } else { otherwise };
                self.execute_all(branch, block, frame).map(|_| Value::Undefined)
            }
            StatementKind::Assert(condition) => self.assert(condition, frame).map(nothing),
            StatementKind::Output(value) => {
                let value = self.evaluate(value, frame)?;
                self.outputs.borrow_mut().push((value, statement.span));
                Ok(Value::Undefined)
            }
        };
        result.map_err(|error| frame.locate(error, &statement.span))
    }

    #[inline]
    fn assigning<T>(&self, target: &'static Key, assign: impl FnOnce() -> T) -> T {
        self.locals.reset_priorities();
        self.targeting(target, assign)
    }

    #[inline]
    fn targeting<T>(&self, target: &'static Key, assign: impl FnOnce() -> T) -> T {
        let outer = self.target.replace(Some(target));
        let result = assign();
        self.target.set(outer);
        result
    }

    #[inline(never)]
    fn assign(
        &self,
        targets: &'static [Target],
        annotation: Option<&'static Type>,
        value: &'static Expr,
        statement: &'static Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let Some((last, others)) = targets.split_last() else { return Ok(Value::Undefined) };
        self.assigning(&last.name.key, || {
            let mut value = self.evaluate(value, frame)?;
            if let Some(annotation) = annotation {
                value = self.conform(
                    value,
                    annotation,
                    frame.place(statement.span),
                    &format_args!("'{}'", last.name.key),
                    frame,
                )?;
            }
            for target in others {
                self.store(target, value.clone().detached()?, statement, block, frame)?;
            }
            // Nothing runs after the last statement, so nothing could tell a copy from the original.
            let is_last = || last.steps.is_empty() && self.ends_program(statement);
            let is_kept = !value.is_collection()
                || others.is_empty() && (is_last() || self.has(Switch::SharedAssignment));
            let value = if is_kept { value } else { value.assigned()? };
            let result = block.result_of(&value);
            self.store(last, value, statement, block, frame).map(|()| result)
        })
    }

    fn ends_program(&self, statement: &Statement) -> bool {
        let last = self.units.last().and_then(|main| main.code.statements.last());
        last.is_some_and(|last| std::ptr::eq(last, statement))
            && !self.is_nested()
            && self.outputs.borrow().is_empty()
    }

    #[inline(never)]
    fn update(
        &self,
        target: &'static Target,
        operator: BinaryOperator,
        operand: &'static Expr,
        statement: &'static Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let operand = self.evaluate(operand, frame)?;
        let old = self.follow(&target.name, &target.steps, &statement.span, frame)?;
        let value = self.combine(old, operator, &operand, frame.place(statement.span), frame)?;
        let result = block.result_of(&value);
        self.store(target, value, statement, block, frame).map(|()| result)
    }

    #[inline(never)]
    fn unify(
        &self,
        name: &'static Name,
        value: &'static Expr,
        statement: &'static Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let value = self.evaluate(value, frame)?;
        let value =
            self.union(self.read(name, &statement.span, frame)?, &value, frame.place(statement.span), frame)?;
        let result = block.result_of(&value);
        self.write(name, value, statement, block, frame).map(|()| result)
    }

    fn follow(
        &self,
        name: &'static Name,
        steps: &'static [Step],
        span: &Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        steps.iter().try_fold(self.read(name, span, frame)?, |value, step| match step {
            Step::Member(key) => access::member(&value, key),
            Step::Index(index) => access::index(&value, &self.evaluate(index, frame)?),
        })
    }

    fn store(
        &self,
        target: &'static Target,
        value: Value,
        statement: &'static Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Some((last, leading)) = target.steps.split_last() else {
            return self.write(&target.name, value, statement, block, frame);
        };
        let container = self.follow(&target.name, leading, &statement.span, frame)?;
        self.note_mutation(&container, frame.place(statement.span));
        match last {
            Step::Member(key) => {
                self.set_member(&container, key.clone(), value, frame.place(statement.span), frame)?
            }
            Step::Index(index) => match (&container, self.evaluate(index, frame)?) {
                (Value::Dict(dict), Value::Str(key)) => dict.set(key.into(), value),
                (_, index) => access::set_item(&container, &index, value)?,
            },
        }
        match block {
            // Inside a lambda call, the config is not merged in again after such a change.
            Block::Schema(object) if !frame.under_lambda => {
                self.write_attribute(object, &target.name.key, None, statement, frame)
            }
            _ => Ok(()),
        }
    }

    fn write(
        &self,
        name: &'static Name,
        value: Value,
        statement: &'static Statement,
        block: Block<'_>,
        frame: &Frame<'_>,
    ) -> Result<()> {
        match block {
            Block::TopLevel => self.write_global(name, value, frame.unit),
            Block::Lambda => self.locals.set(&frame.unit.slots[name.symbol as usize], value, Priority::Plain),
            Block::Schema(object) => {
                self.write_attribute(object, &name.key, Some(value), statement, frame)?
            }
        }
        Ok(())
    }

    fn assert(&self, condition: &'static Condition, frame: &Frame<'_>) -> Result<()> {
        match self.violation(condition, frame)? {
            None => Ok(()),
            Some(message) => Err(failed("assertion failed", message).at(frame.place(condition.test.span))),
        }
    }

    /// None if the condition holds, and otherwise its message, which may be empty.
    pub fn violation(&self, condition: &'static Condition, frame: &Frame<'_>) -> Result<Option<String>> {
        if !self.test_guard(condition.guard.as_ref(), frame)? || self.test(&condition.test, frame)? {
            return Ok(None);
        }
        let message = condition.message.as_ref().map(|message| self.evaluate(message, frame)?.to_text());
        Ok(Some(message.transpose()?.unwrap_or_default()))
    }
}

/// The error for a condition that does not hold, with the program's own message, if it has one.
pub fn failed(what: &str, message: String) -> Diagnostic {
    let separator = if message.is_empty() { "" } else { ": " };
    Diagnostic::evaluation(format!("{what}{separator}{message}")).caught_as(message)
}
