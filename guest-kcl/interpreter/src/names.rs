//! What a name means where it is read.

use kcl_diagnostic::Result;
use kcl_ir::{Name, Outer};
use kcl_value::{Key, Value};

use crate::call::Callee;
use crate::locals::{Rank, find_captured};
use crate::machine::{Frame, Machine};

impl Machine {
    /// In order: a local that has a rank or is in a lambda's innermost scope, an attribute of the
    /// instance being built, any other local, and then the top level.
    #[inline(always)]
    pub fn read(&self, name: &'static Name, frame: &Frame<'_>) -> Result<Value> {
        let slot = &frame.unit.slots[name.symbol as usize];
        if frame.in_lambda && self.locals.is_innermost(slot) || self.locals.rank(slot) != Rank::Plain {
            return Ok(self.locals.get(slot));
        }
        if let Some(object) = frame.object {
            if let Some(position) = object.class.position(&name.key) {
                return self.read_attribute(object, position, name, frame);
            }
            // The extra keys are there by the time the checks run.
            if let Some(extra) = object.class.index_signature.and_then(|_| object.values.get(&name.key)) {
                return Ok(extra);
            }
        } else if name.outer == Outer::Global
            && slot.nearest() == 0
            && !self.is_target(&name.key)
            && let Some(settled) = frame.unit.globals[name.symbol as usize].settled()
        {
            return Ok(settled);
        }
        self.read_outer(name, frame)
    }

    /// Reads a name as if no attribute had it.
    #[inline(never)]
    fn read_outer(&self, name: &'static Name, frame: &Frame<'_>) -> Result<Value> {
        let slot = &frame.unit.slots[name.symbol as usize];
        if slot.nearest() > frame.base {
            return Ok(self.locals.get(slot));
        }
        let captured = find_captured(frame.captured, slot);
        if slot.nearest() > 0 {
            return Ok(captured.unwrap_or_else(|| self.locals.get(slot)));
        }
        match (name.outer, captured) {
            // Outside schemas, a global wins over a local that only lives on in a lambda.
            (Outer::Global, captured) => self.read_global(name, captured, frame),
            (_, Some(captured)) => Ok(captured),
            (Outer::Schema(index), None) => Ok(Callee::Schema(self.class_in(frame.unit, index)?).into()),
            (Outer::Builtin(index), None) => {
                Ok(Callee::Builtin(&kcl_library::globals()[index as usize], None).into())
            }
            (Outer::Nothing, None) => Ok(Value::Undefined),
        }
    }

    /// Whether the running statement assigns this name.
    #[inline]
    pub fn is_target(&self, key: &Key) -> bool {
        self.target.get() == Some(key)
    }
}
