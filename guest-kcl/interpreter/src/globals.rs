//! The order in which top-level statements run.
//!
//! They run in turn, but reading a name runs the last statement that assigns it, early. The result
//! *settles* the name: later reads get it, whatever is assigned in between.

use std::cell::{Cell, RefCell};

use kcl_diagnostic::Result;
use kcl_ir::{Name, Statement, StatementKind, Target};
use kcl_value::Value;

use crate::machine::{Frame, Machine};
use crate::setter::Setter;
use crate::statement::Block;
use crate::unit::Unit;

#[derive(Default)]
pub struct Global {
    pub setters: Vec<Setter>,
    current: RefCell<Value>,
    settled: RefCell<Option<Value>>,
    /// How many of the setters, counted from the last, are running early right now.
    running_early: Cell<usize>,
    ran_early: Cell<bool>,
    /// Changes whenever the name is given a value that does not build on its old one.
    lineage: Cell<u32>,
}

impl Global {
    pub fn current(&self) -> Value {
        self.current.borrow().clone()
    }
}

impl Machine {
    pub fn run_top_level(&self, unit: &'static Unit) -> Result<()> {
        let frame = Frame::top_level(unit);
        for statement in &unit.code.statements {
            unit.running.set(Some(statement));
            self.execute(statement, Block::TopLevel, &frame)?;
        }
        unit.running.set(None);
        Ok(())
    }

    pub fn read_global(&self, name: &Name, captured: Option<Value>, frame: &Frame<'_>) -> Result<Value> {
        let global = &frame.unit.globals[name.symbol as usize];
        let so_far = || captured.unwrap_or_else(|| global.current());
        if frame.object.is_some() {
            // A schema takes the value so far, if there is one.
            let value = so_far();
            return if value.is_undefined() {
                self.settle(global, frame).map(Option::unwrap_or_default)
            } else {
                Ok(value)
            };
        }
        if self.reads_own_target(&name.key) && (global.running_early.get() == 0 || global.setters.len() <= 1)
        {
            return Ok(so_far());
        }
        Ok(self.settle(global, frame)?.unwrap_or_else(so_far))
    }

    /// The settled value, running a setter early if there is none. None if no setter is left.
    fn settle(&self, global: &Global, frame: &Frame<'_>) -> Result<Option<Value>> {
        if let Some(settled) = &*global.settled.borrow() {
            return Ok(Some(settled.clone()));
        }
        let running_early = global.running_early.get();
        let Some(&setter) = global.setters.iter().rev().nth(running_early) else { return Ok(None) };
        if running_early == 0
            && frame.unit.running.get().is_some_and(|running| std::ptr::eq(running, setter.outermost))
        {
            return Ok(None);
        }
        global.running_early.set(running_early + 1);
        let result = self.run_early(setter, Block::TopLevel, frame);
        global.running_early.set(running_early);
        result?;
        global.ran_early.set(true);
        global.settled.replace(Some(global.current()));
        Ok(Some(global.current()))
    }

    /// A name's only assignment is not repeated in its turn, if it ran early.
    pub fn already_ran(&self, statement: &Statement, frame: &Frame<'_>) -> bool {
        let StatementKind::Assign { targets, .. } = &statement.kind else { return false };
        let [Target { name, steps }] = targets.as_slice() else { return false };
        let global = &frame.unit.globals[name.symbol as usize];
        steps.is_empty()
            && global.setters.len() == 1
            && global.ran_early.get()
            && global.running_early.get() == 0
    }

    pub fn write_global(&self, name: &Name, value: Value, statement: &Statement, frame: &Frame<'_>) {
        let global = &frame.unit.globals[name.symbol as usize];
        let updates_itself = self.note_update(&name.key, &global.lineage, statement, frame);
        global.current.replace(value.clone());
        if global.running_early.get() > 0 {
            return;
        }
        let is_last = global.setters.last().is_some_and(|setter| setter.is(statement));
        let mut settled = global.settled.borrow_mut();
        if is_last && settled.is_none() || updates_itself && (is_last || !global.ran_early.get()) {
            *settled = Some(value);
        }
    }
}
