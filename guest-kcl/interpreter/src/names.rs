//! What a name means where it is read.

use std::rc::Rc;

use kcl_compatibility::Switch;
use kcl_diagnostic::{Result, Span};
use kcl_ir::{Name, Outer};
use kcl_value::{Key, Value};

use crate::attributes::Object;
use crate::call::Callee;
use crate::locals::{LocalSlot, Priority, find_captured};
use crate::machine::{Frame, Machine};
use crate::order::Wanted;

impl Machine {
    /// In order: a local that has a priority or is in a lambda's innermost scope, an attribute of the
    /// instance being built, any other local, and then the top level.
    #[inline(never)]
    pub fn read(&self, name: &'static Name, span: &Span, frame: &Frame<'_>) -> Result<Value> {
        let slot = &frame.unit.slots[name.symbol as usize];
        if slot.nearest() > 0
            && self.locals.priority(slot) != Priority::Plain
            && !frame.object.is_some_and(|object| {
                self.yields_to_attribute(object, name, span, frame)
                    || self.yields_to_capture(slot, span, frame)
            })
        {
            return Ok(self.locals.get(slot));
        }
        match frame.object {
            Some(object) => self.read_in_schema(object, name, slot, span, frame),
            None if slot.nearest() > frame.base => Ok(self.locals.get(slot)),
            None => self.read_outer(name, slot, frame),
        }
    }

    /// Whether the declared release reads an attribute in place of a local that has a priority.
    #[inline(never)]
    fn yields_to_attribute(&self, object: &Object, name: &Name, span: &Span, frame: &Frame<'_>) -> bool {
        let slot = &frame.unit.slots[name.symbol as usize];
        let Some(position) = object.class.position(&name.key) else { return false };
        let is_hidden_anyway = frame.in_lambda && self.innermost_value(slot).is_some();
        if is_hidden_anyway
            || object.is_finished(position)
                && trivially_equal(&object.current(position), &self.locals.get(slot))
        {
            return false;
        }
        let place = frame.place(*span);
        match self.locals.priority(slot) {
            Priority::Parameter => self.meet(Switch::AttributeOverParameter, place),
            Priority::Entry => self.meet(Switch::AttributeOverEntry, place),
            _ => false,
        }
    }

    /// Whether the declared release reads a captured local in place of a parameter that is Undefined.
    #[inline(never)]
    fn yields_to_capture(&self, slot: &LocalSlot, span: &Span, frame: &Frame<'_>) -> bool {
        self.locals.priority(slot) == Priority::Parameter
            && find_captured(frame.captured, slot).is_some_and(|captured| !captured.is_undefined())
            && self.locals.get(slot).is_undefined()
            && self.meet(Switch::UndefinedArgument, frame.place(*span))
    }

    #[inline(always)]
    fn read_in_schema(
        &self,
        object: &Rc<Object>,
        name: &'static Name,
        slot: &LocalSlot,
        span: &Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        if frame.in_lambda
            && let Some(local) = self.innermost_value(slot)
        {
            return Ok(local);
        }
        let value = if let Some(position) = object.class.position(&name.key) {
            let value = self.read_attribute(object, position, &name.key, frame)?;
            if slot.nearest() > 0
                && let Some(entry) = self.entry_over_attribute(&value, slot, span, frame)
            {
                return Ok(entry);
            }
            value
        } else if let Some(extra) = object.class.index_signature.and_then(|_| object.values.get(&name.key)) {
            // The extra keys are there by the time the checks run.
            extra
        } else if slot.nearest() > frame.base {
            self.locals.get(slot)
        } else {
            return self.read_outer(name, slot, frame);
        };
        if !value.is_undefined() {
            return Ok(value);
        }
        let behind = self.read_fallback(name, slot, span, frame)?;
        Ok(self.entry_over_attribute(&behind, slot, span, frame).unwrap_or(behind))
    }

    /// An entry of the running code's own literals, if the declared release reads it in place of an attribute.
    #[inline(never)]
    fn entry_over_attribute(
        &self,
        attribute: &Value,
        slot: &LocalSlot,
        span: &Span,
        frame: &Frame<'_>,
    ) -> Option<Value> {
        let start = frame.base.max(frame.body.map_or(0, |body| body.height));
        let entry = (slot.nearest() > start && self.locals.is_entry(slot)).then(|| self.locals.get(slot))?;
        let differs = !trivially_equal(attribute, &entry);
        (differs && self.meet(Switch::EntryOverAttribute, frame.place(*span))).then_some(entry)
    }

    /// Returns the fallback for an attribute, or a local in a schema, that is Undefined.
    #[cold]
    #[inline(never)]
    fn read_fallback(&self, name: &Name, slot: &LocalSlot, span: &Span, frame: &Frame<'_>) -> Result<Value> {
        if frame.under_lambda {
            let captured = || find_captured(frame.captured, slot).cloned();
            Ok(self.innermost_value(slot).or_else(captured).unwrap_or_default())
        } else if name.outer == Outer::Global && !self.is_target(&name.key) {
            let global = self.global_value(name, Wanted::SoFar, frame.unit)?;
            let is_hidden = !global.is_undefined() && self.meet(Switch::UnsetAttribute, frame.place(*span));
            Ok(if is_hidden { Value::Undefined } else { global })
        } else {
            Ok(Value::Undefined)
        }
    }

    #[inline(always)]
    fn innermost_value(&self, slot: &LocalSlot) -> Option<Value> {
        self.locals.is_innermost(slot).then(|| self.locals.get(slot)).filter(|value| !value.is_undefined())
    }

    /// Reads a name that is neither an attribute nor a local of the running lambda.
    #[inline(always)]
    fn read_outer(&self, name: &'static Name, slot: &LocalSlot, frame: &Frame<'_>) -> Result<Value> {
        let captured = find_captured(frame.captured, slot);
        match name.outer {
            // Outside schemas, a global takes precedence over a captured local.
            Outer::Global if slot.nearest() == 0 => self.read_global(name, captured, frame),
            _ => self.read_other(name.outer, captured, slot, frame),
        }
    }

    #[inline(never)]
    fn read_other(
        &self,
        outer: Outer,
        captured: Option<&Value>,
        slot: &LocalSlot,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        match (captured, outer) {
            (Some(captured), _) => Ok(captured.clone()),
            _ if slot.nearest() > 0 => Ok(self.locals.get(slot)),
            (None, Outer::Schema(index)) => Ok(Callee::Schema(self.class_in(frame.unit, index)?).into()),
            (None, Outer::Builtin(index)) => {
                Ok(Callee::Builtin(&kcl_library::globals()[index as usize], None).into())
            }
            (None, Outer::Nothing | Outer::Global) => Ok(Value::Undefined),
        }
    }

    /// Whether the running statement assigns this name.
    #[inline]
    pub fn is_target(&self, key: &Key) -> bool {
        self.target.get() == Some(key)
    }
}

/// A cheap, shallow equality test. May return a false negative.
fn trivially_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => left == right,
        (Value::Int(left), Value::Int(right)) => left == right,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::List(left), Value::List(right)) => left.is_same(right),
        (Value::Dict(left), Value::Dict(right)) => left.is_same(right),
        (Value::None, Value::None) | (Value::Undefined, Value::Undefined) => true,
        _ => false,
    }
}
