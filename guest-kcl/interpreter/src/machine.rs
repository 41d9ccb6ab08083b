//! The state of one evaluation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Kind, Place, Result, Span};
use kcl_ir::Link;
use kcl_library::Session;
use kcl_value::{Entries, Input, Key, Value};

use crate::attributes::Object;
use crate::class::Class;
use crate::instantiate::Body;
use crate::locals::{Captured, Locals};
use crate::registry::InstanceRegistry;
use crate::unit::Unit;

/// How deep lambdas, schemas and statements that run early may nest.
const MAX_CALLS: u32 = 10_000;
/// Deep expressions in deep calls could fill the stack before `MAX_CALLS` is reached. The component
/// has 8 MiB of it, and the native tests 1 GiB. Wasmtime's own stack fills up to 3.5 times as fast, so
/// the host has to give it 32 MiB for this limit to be reached first.
const MAX_STACK_BYTES: usize = if cfg!(target_family = "wasm") { 6656 << 10 } else { 768 << 20 };
const MAX_WARNINGS: usize = 16;
/// An error names this many of the schemas and calls that led to it.
const MAX_NOTES: usize = 12;

pub struct Machine {
    pub session: Session,
    pub units: Vec<&'static Unit>,
    pub classes: RefCell<Vec<&'static Class>>,
    pub locals: Locals,
    /// The name that the running statement assigns. Reading it returns its value so far.
    pub target: Cell<Option<&'static Key>>,
    /// How many `S {...}` are being evaluated. Only the outermost has to be complete.
    pub open_configs: Cell<u32>,
    pub instances: InstanceRegistry,
    /// The values of the entry files' top-level expressions.
    pub outputs: RefCell<Vec<(Value, Span)>>,
    pub warnings: RefCell<Vec<Diagnostic>>,
    calls: Cell<u32>,
    stack_top: usize,
}

/// What running code can see besides the locals. A callee inherits whatever it does not replace.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub unit: &'static Unit,
    /// The instance whose body is running, or called what is running.
    pub object: Option<&'a Rc<Object>>,
    /// The innermost instance being built. It differs from `object` in a lambda that captured another.
    pub body: Option<&'a Body<'a>>,
    /// Whether a lambda captured `object`. It then reads the values assigned so far.
    pub is_object_captured: bool,
    /// The locals that the innermost lambda captured.
    pub captured: &'a [Captured],
    /// How many locals there were when the innermost lambda was called.
    pub base: u32,
    /// Whether that lambda is nearer than any instance being built.
    pub in_lambda: bool,
    /// Whether any lambda is on the call stack.
    pub under_lambda: bool,
}

impl<'a> Frame<'a> {
    pub fn top_level(unit: &'static Unit) -> Frame<'static> {
        Frame {
            unit,
            object: None,
            body: None,
            is_object_captured: false,
            captured: &[],
            base: 0,
            in_lambda: false,
            under_lambda: false,
        }
    }

    /// The frame for a part of an instance's body that `unit` defines.
    pub fn in_schema(unit: &'static Unit, body: &'a Body<'a>) -> Frame<'a> {
        let (object, caller) = (Some(body.object), *body.caller);
        Frame { unit, object, body: Some(body), is_object_captured: false, in_lambda: false, ..caller }
    }

    pub fn place(&self, span: Span) -> Place {
        Place { unit: self.unit.index, span }
    }

    /// Sets an error's place if it has none. Kept out of line, off the hot path.
    #[cold]
    #[inline(never)]
    pub fn locate(&self, error: Diagnostic, span: &Span) -> Diagnostic {
        error.at(self.place(*span))
    }
}

impl Machine {
    pub fn load(session: Session, units: Vec<(String, Input)>) -> Result<Machine> {
        let load = |(index, (name, input)): (u32, (String, Input))| {
            Unit::load(index, name.as_str().into(), session.host.clone(), input)
        };
        let units: Vec<_> = (0..).zip(units).map(load).collect::<Result<_>>()?;
        Ok(Machine {
            instances: InstanceRegistry::new(units.iter().any(|unit| unit.code.lists_instances)),
            session,
            units,
            classes: RefCell::default(),
            locals: Locals::default(),
            target: Cell::new(None),
            open_configs: Cell::new(0),
            outputs: RefCell::default(),
            warnings: RefCell::default(),
            calls: Cell::new(0),
            stack_top: stack_position(),
        })
    }

    /// Runs every unit, and returns the entry files' expressions merged with their variables.
    pub fn run(&self) -> Result<Value> {
        for unit in &self.units {
            self.outputs.take();
            for &(switch, span) in &unit.code.differences {
                self.meet(switch, Place { unit: unit.index, span });
            }
            self.run_top_level(unit)?;
        }
        let Some(&main) = self.units.last() else { return Ok(Entries::default().into()) };
        let variables = main.variables();
        let frame = Frame::top_level(main);
        let mut outputs = self.outputs.take();
        keep_last_instance(&mut outputs);
        let Some(&(_, last)) = outputs.last() else { return Ok(variables.into()) };
        if variables.iter().any(|entry| !entry.key.is_hidden() && !entry.value.is_omitted()) {
            outputs.push((variables.into(), last));
        }
        outputs.into_iter().try_fold(Value::Undefined, |merged, (value, span)| {
            let merged = if merged.is_undefined() {
                Ok(value)
            } else {
                self.merge_outputs(merged, &value, frame.place(span), &frame)
            };
            merged.map_err(|error| error.at(frame.place(span)))
        })
    }

    pub fn linked_unit(&self, link: &Link) -> Result<&'static Unit> {
        let found = self.units.iter().find(|unit| unit.name == link.unit);
        found.copied().ok_or_else(|| Diagnostic::limit(format!("the package '{}' was not loaded", link.unit)))
    }

    /// Runs a call, a schema's body or an early statement, if the stack has room for it.
    #[inline]
    pub fn nested<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let calls = self.calls.get();
        if calls >= MAX_CALLS || self.stack_top.abs_diff(stack_position()) > MAX_STACK_BYTES {
            return Err(too_many_calls(calls));
        }
        self.calls.set(calls + 1);
        let result = run();
        self.calls.set(calls);
        result
    }

    /// Whether a call, a schema's body or an early statement is running.
    pub fn is_nested(&self) -> bool {
        self.calls.get() > 0
    }

    /// See `Switches::meet`.
    #[cold]
    pub fn meet(&self, switch: Switch, place: Place) -> bool {
        self.session.switches.at(place).meet(switch)
    }

    /// Whether the declared release has the switch. Unlike `meet`, it records no difference.
    #[inline]
    pub fn has(&self, switch: Switch) -> bool {
        self.session.switches.compatibility.has(switch)
    }

    /// Warns once for each place.
    pub fn warn(&self, place: Place, warning: impl FnOnce() -> Diagnostic) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS && warnings.iter().all(|warning| warning.place != Some(place)) {
            warnings.push(warning().at(place));
        }
    }

    /// A misspelt key reads as `Undefined`, and that word then ends up in a resource.
    #[cold]
    pub fn warn_of_undefined_text(&self, place: Place) {
        let message = "Undefined is turned into the text \"Undefined\" here; check the spelling of the key, or give a default with `or`";
        self.warn(place, || Diagnostic::new(Kind::Warning, message));
    }
}

/// Adds a step to the chain of schemas and calls that led to an error.
#[cold]
pub fn add_trace(error: Diagnostic, place: Place, step: impl FnOnce() -> String) -> Diagnostic {
    let is_known = error.notes.last().map_or(error.place, |note| note.place) == Some(place);
    match error.place {
        None => error.at(place),
        Some(_) if is_known || error.notes.len() >= MAX_NOTES => error,
        Some(_) => error.with_note_at(place, step()),
    }
}

/// Of several bare instances only the last is output.
fn keep_last_instance(outputs: &mut Vec<(Value, Span)>) {
    let is_instance = |value: &Value| matches!(value, Value::Dict(dict) if dict.is_instance());
    let mut later = outputs.iter().filter(|(value, _)| is_instance(value)).count();
    outputs.retain(|(value, _)| {
        later -= usize::from(is_instance(value));
        !is_instance(value) || later == 0
    });
}

#[cold]
fn too_many_calls(calls: u32) -> Diagnostic {
    Diagnostic::limit(if calls >= MAX_CALLS {
        format!("the depth of calls and schemas is over the limit of {MAX_CALLS}")
    } else {
        format!("the depth of {calls} calls and the expressions in them is over the stack's limit")
    })
}

#[inline]
fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
