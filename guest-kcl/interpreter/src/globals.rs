//! Top-level variables.

use std::cell::RefCell;

use kcl_diagnostic::{Diagnostic, Kind, Result};
use kcl_ir::Name;
use kcl_value::Value;

use crate::machine::{Frame, Machine};
use crate::order::{Run, Wanted, early_value_step};
use crate::plan::Setters;
use crate::unit::Unit;

#[derive(Default)]
pub struct Global {
    pub setters: Setters,
    current: RefCell<Value>,
}

impl Global {
    #[inline]
    pub fn current(&self) -> Value {
        self.current.borrow().clone()
    }

    pub fn set(&self, value: Value) {
        self.current.replace(value).discard();
    }
}

impl Machine {
    pub fn run_top_level(&self, unit: &'static Unit) -> Result<()> {
        self.run_in_turn(Run::TopLevel(unit), 0..unit.plan.end(), &Frame::top_level(unit))
    }

    /// Locates a nesting error in the result at the variable that nests too deep, if one does.
    #[cold]
    pub fn locate_at_variable(&self, error: Diagnostic) -> Diagnostic {
        let Some(main) = self.units.last().filter(|_| error.kind == Kind::Limit) else { return error };
        let too_deep = main.globals.iter().find(|global| global.current().detached().is_err());
        match too_deep.and_then(|global| global.setters.steps.last()) {
            Some(&setter) => error.at(main.plan.place(setter)),
            None => error,
        }
    }

    /// `captured` is a local of the same name that the running lambda captured.
    #[inline(always)]
    pub fn read_global(&self, name: &Name, captured: Option<&Value>, frame: &Frame<'_>) -> Result<Value> {
        if frame.object.is_none() && !self.is_target(&name.key) {
            return self.global_value(name, Wanted::Final, frame.unit);
        }
        // In every release a schema takes the value so far if there is one, and under a lambda it always does.
        let value = match captured {
            Some(captured) => captured.clone(),
            None => self.global_value(name, Wanted::SoFar, frame.unit)?,
        };
        if value.is_undefined() && !frame.under_lambda {
            return self.global_value(name, Wanted::Final, frame.unit);
        }
        Ok(value)
    }

    #[inline(always)]
    pub fn global_value(&self, name: &Name, wanted: Wanted, unit: &'static Unit) -> Result<Value> {
        let global = &unit.globals[name.symbol as usize];
        if global.setters.are_before(unit.progress.turn.get()) {
            return Ok(global.current());
        }
        self.read_unfinished(Run::TopLevel(unit), name.symbol as usize, wanted)
    }

    pub fn write_global(&self, name: &Name, mut value: Value, unit: &Unit) {
        let (variable, global) = (name.symbol as usize, &unit.globals[name.symbol as usize]);
        match early_value_step(&unit.plan, &unit.progress, variable, &global.setters) {
            None => global.set(value),
            Some(step) => unit.progress.swap_ahead(variable, step, &mut value),
        }
    }
}
