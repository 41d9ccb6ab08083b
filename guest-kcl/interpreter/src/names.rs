//! What a name means where it is read.

use kcl_diagnostic::Result;
use kcl_ir::{Name, Outer};
use kcl_value::{Key, Value};

use crate::call::Callee;
use crate::locals::{LocalSlot, Rank, find_captured};
use crate::machine::{Frame, Machine};

impl Machine {
    /// In order: a local that has a rank or is in a lambda's innermost scope, an attribute of the
    /// instance being built, any other local, and then the top level.
    #[inline(never)]
    pub fn read(&self, name: &'static Name, frame: &Frame<'_>) -> Result<Value> {
        let slot = &frame.unit.slots[name.symbol as usize];
        let hides_attributes =
            || frame.in_lambda && self.locals.is_innermost(slot) || self.locals.rank(slot) != Rank::Plain;
        if slot.nearest() == 0 || !hides_attributes() {
            if let Some(object) = frame.object {
                if let Some(position) = object.class.position(&name.key) {
                    return self.read_attribute(object, position, name, frame);
                }
                // The extra keys are there by the time the checks run.
                if let Some(extra) = object.class.index_signature.and_then(|_| object.values.get(&name.key)) {
                    return Ok(extra);
                }
            }
            if slot.nearest() <= frame.base {
                return self.read_outer(name, slot, frame);
            }
        }
        Ok(self.locals.get(slot))
    }

    /// Reads a name that is neither an attribute nor a local of the running lambda.
    #[inline(always)]
    fn read_outer(&self, name: &'static Name, slot: &LocalSlot, frame: &Frame<'_>) -> Result<Value> {
        let captured = find_captured(frame.captured, slot);
        match name.outer {
            // Outside schemas, a global wins over a local that only lives on in a lambda.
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
