//! Functions: making them and calling them.

use std::any::Any;
use std::cell::OnceCell;
use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Place, Result, Span};
use kcl_ir::{Arguments, Chunk, Expr, Lambda, MethodCall};
use kcl_library::{Builtin, Runtime, Session};
use kcl_value::{CallArguments, Callable, Dict, Function, Str, Value};

use crate::access;
use crate::attributes::Object;
use crate::class::Class;
use crate::locals::Captured;
use crate::machine::{Frame, Machine, add_trace};
use crate::statement::Block;
use crate::unit::Unit;

/// What a function value holds.
pub enum Callee {
    Lambda(Closure),
    /// The string is the receiver, if the builtin is a method.
    Builtin(&'static Builtin, Option<Str>),
    Schema(&'static Class),
    /// `S.instances`
    Instances(&'static Class),
}

pub struct Closure {
    unit: &'static Unit,
    chunk: Chunk,
    code: &'static OnceCell<Box<Lambda>>,
    captured: Vec<Captured>,
    /// The instance in whose body the lambda was made.
    object: Option<Rc<Object>>,
}

impl Callee {
    pub fn of(function: &Function) -> Option<&Callee> {
        (&*function.0 as &dyn Any).downcast_ref()
    }

    fn lambda(&self) -> Option<&'static Lambda> {
        match self {
            Callee::Lambda(closure) => closure.code().ok(),
            _ => None,
        }
    }
}

impl Callable for Callee {
    fn is_type(&self) -> bool {
        matches!(self, Callee::Schema(_))
    }

    fn parameter_type(&self, position: usize) -> Option<String> {
        Some(self.lambda()?.parameters.get(position)?.annotation.as_ref()?.to_string())
    }

    fn result_type(&self) -> Option<String> {
        Some(self.lambda()?.result.as_ref()?.to_string())
    }
}

impl From<Callee> for Value {
    fn from(callee: Callee) -> Value {
        Value::Function(Function(Rc::new(callee)))
    }
}

impl Closure {
    fn code(&self) -> Result<&'static Lambda> {
        if let Some(code) = self.code.get() {
            return Ok(code);
        }
        let code = Box::new(self.unit.artifact.lambda(self.chunk)?);
        Ok(self.code.get_or_init(|| code))
    }
}

impl Machine {
    #[inline(never)]
    pub fn closure(&self, chunk: Chunk, code: &'static OnceCell<Box<Lambda>>, frame: &Frame<'_>) -> Value {
        let captured = self.locals.capture(frame.captured, frame.base);
        Callee::Lambda(Closure { unit: frame.unit, chunk, code, captured, object: frame.object.cloned() })
            .into()
    }

    #[inline(never)]
    pub fn call_expression(
        &self,
        callee: &'static Expr,
        arguments: &'static Arguments,
        span: &Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        self.call_value(self.evaluate(callee, frame)?, arguments, *span, frame)
    }

    /// Like `call_expression`, but calls a string's method directly, without allocating a bound method.
    #[inline(never)]
    pub fn method_call(&self, call: &'static MethodCall, span: &Span, frame: &Frame<'_>) -> Result<Value> {
        let MethodCall { receiver, selector, method, arguments } = call;
        match self.evaluate(receiver, frame)? {
            Value::Str(text) if !selector.optional || !text.is_empty() => {
                let method = &kcl_library::string_methods()[*method as usize];
                self.call_builtin(method, Some(&text), &self.arguments(arguments, frame)?, *span, frame)
            }
            other => {
                let member =
                    access::select(other, selector).map_err(|error| frame.locate(error, &selector.span));
                self.call_value(member?, arguments, *span, frame)
            }
        }
    }

    #[inline(always)]
    fn call_value(
        &self,
        callee: Value,
        arguments: &'static Arguments,
        span: Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let arguments = self.arguments(arguments, frame)?;
        match callee {
            Value::Function(function) => self.call(&function, arguments, span, frame),
            // Calling anything else is no error, so that `x?.f()` is harmless.
            _ => Ok(Value::Undefined),
        }
    }

    pub fn arguments(&self, arguments: &'static Arguments, frame: &Frame<'_>) -> Result<CallArguments> {
        let mut evaluated = CallArguments {
            positional: Vec::with_capacity(arguments.positional.len()),
            keywords: Vec::new(),
        };
        for argument in &arguments.positional {
            evaluated.positional.push(self.evaluate(argument, frame)?);
        }
        for (name, argument) in &arguments.keywords {
            evaluated.keywords.push((name.clone(), self.evaluate(argument, frame)?));
        }
        Ok(evaluated)
    }

    fn call(
        &self,
        function: &Function,
        arguments: CallArguments,
        span: Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        match Callee::of(function) {
            Some(Callee::Lambda(closure)) => self
                .nested(|| self.call_lambda(closure, arguments, frame.place(span), frame))
                .map_err(|error| add_trace(error, frame.place(span), || "in this call".into())),
            Some(Callee::Builtin(builtin, receiver)) => {
                self.call_builtin(builtin, receiver.as_ref(), &arguments, span, frame)
            }
            Some(Callee::Schema(class)) => self.instantiate(
                class,
                Dict::default(),
                Some(Rc::new(arguments)),
                frame.place(span).into(),
                frame,
            ),
            Some(Callee::Instances(class)) => {
                Ok(self.instances.list(class, &arguments, self.units.len() as u32 - 1))
            }
            None => Err(Diagnostic::evaluation("this function cannot be called")),
        }
    }

    fn call_builtin(
        &self,
        builtin: &Builtin,
        receiver: Option<&Str>,
        CallArguments { positional, keywords }: &CallArguments,
        span: Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let arguments = kcl_library::Arguments { receiver, positional, keywords };
        (builtin.run)(&CallSite { machine: self, span, frame }, arguments)
    }

    fn call_lambda(
        &self,
        closure: &Closure,
        arguments: CallArguments,
        site: Place,
        caller: &Frame<'_>,
    ) -> Result<Value> {
        let lambda = closure.code()?;
        self.locals.with_own_priorities(|| {
            self.locals.scoped(|base| {
                let object = closure.object.as_ref().or(caller.object);
                let frame = Frame {
                    unit: closure.unit,
                    object,
                    body: caller.body,
                    is_object_captured: closure.object.is_some() || caller.is_object_captured,
                    captured: &closure.captured,
                    base,
                    in_lambda: true,
                    under_lambda: true,
                };
                self.bind_parameters(&lambda.parameters, arguments, false, site, &frame)?;
                let result = self.execute_all(&lambda.body, Block::Lambda, &frame)?;
                match &lambda.result {
                    None => Ok(result),
                    Some(annotation) => {
                        self.conform(result, annotation, site, &"the lambda's result", &frame)
                    }
                }
            })
        })
    }
}

/// The interpreter, as one call of a builtin sees it.
struct CallSite<'a> {
    machine: &'a Machine,
    span: Span,
    frame: &'a Frame<'a>,
}

impl Runtime for CallSite<'_> {
    fn session(&self) -> &Session {
        &self.machine.session
    }

    fn call(&self, function: &Function, positional: Vec<Value>) -> Result<Value> {
        let arguments = CallArguments { positional, keywords: Vec::new() };
        self.machine.nested(|| self.machine.call(function, arguments, self.span, self.frame))
    }

    fn union(&self, left: Value, right: Value) -> Result<Value> {
        self.machine.union(left, &right, self.caller(), self.frame)
    }

    fn warn_of_undefined_text(&self) {
        self.machine.warn_of_undefined_text(self.caller());
    }

    fn caller(&self) -> Place {
        self.frame.place(self.span)
    }
}
