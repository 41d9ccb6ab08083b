//! The order in which top-level statements run.
//!
//! They run in turn, but reading a name runs the last statement that assigns it, early. The result
//! *settles* the name: later reads get it, whatever is assigned in between.

use std::cell::{Cell, RefCell};

use kcl_diagnostic::{Diagnostic, Kind, Result};
use kcl_ir::{Name, Statement, StatementKind, Target};
use kcl_value::Value;

use crate::locals::Rank;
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
    /// How often it has been assigned other than by a setter running early.
    writes: Cell<usize>,
    ran_early: Cell<bool>,
    /// Changes whenever the name is given a value that does not build on its old one.
    lineage: Cell<u32>,
}

impl Global {
    pub fn current(&self) -> Value {
        self.current.borrow().clone()
    }

    #[inline]
    fn settled(&self) -> Option<Value> {
        self.settled.borrow().clone()
    }
}

impl Machine {
    pub fn run_top_level(&self, unit: &'static Unit) -> Result<()> {
        let frame = Frame::top_level(unit);
        for (turn, statement) in (0..).zip(&unit.code.statements) {
            unit.turn.set(turn);
            self.execute(statement, Block::TopLevel, &frame)?;
        }

        Ok(())
    }

    /// Places an error that was met in the result at the variable that nests too deep, if one does.
    #[cold]
    pub fn blame_variable(&self, error: Diagnostic) -> Diagnostic {
        let Some(main) = self.units.last().filter(|_| error.kind == Kind::Limit) else { return error };
        let too_deep = main.globals.iter().find(|global| global.current().detached().is_err());
        match too_deep.and_then(|global| global.setters.last()) {
            Some(setter) => error.at(Frame::top_level(main).place(setter.assignment.span)),
            None => error,
        }
    }

    #[inline(always)]
    pub fn read_global(&self, name: &Name, captured: Option<&Value>, frame: &Frame<'_>) -> Result<Value> {
        let global = &frame.unit.globals[name.symbol as usize];
        let so_far = || captured.map_or_else(|| global.current(), Value::clone);
        if frame.object.is_some() {
            // A schema takes the value so far if there is one, and under a lambda it always does.
            let value = so_far();
            return if value.is_undefined() && !frame.under_lambda {
                self.settle(name, frame).map(Option::unwrap_or_default)
            } else {
                Ok(value)
            };
        }
        if self.is_target(&name.key) && (global.running_early.get() == 0 || global.setters.len() <= 1) {
            return Ok(so_far());
        }
        Ok(self.settle(name, frame)?.unwrap_or_else(so_far))
    }

    /// The settled value, running a setter early if there is none. None if no setter is left.
    #[inline(always)]
    fn settle(&self, name: &Name, frame: &Frame<'_>) -> Result<Option<Value>> {
        match frame.unit.globals[name.symbol as usize].settled() {
            None => self.run_setter_early(name, frame),
            settled => Ok(settled),
        }
    }

    #[inline(never)]
    fn run_setter_early(&self, name: &Name, frame: &Frame<'_>) -> Result<Option<Value>> {
        let (global, slot) =
            (&frame.unit.globals[name.symbol as usize], &frame.unit.slots[name.symbol as usize]);
        let running_early = global.running_early.get();
        let Some(&setter) = global.setters.iter().rev().nth(running_early) else { return Ok(None) };
        let has_had_its_turn = setter.turn <= frame.unit.turn.get();
        if running_early == 0 && has_had_its_turn && !global.current.borrow().is_undefined() {
            return Ok(None);
        }
        global.running_early.set(running_early + 1);

        let result = self.run_early(setter, Block::TopLevel, frame);
        global.running_early.set(running_early);
        result?;
        global.ran_early.set(true);
        let value = if slot.nearest() > 0 { self.locals.get(slot) } else { global.current() };
        global.settled.replace(Some(value.clone()));
        Ok(Some(value))
    }

    /// Gives whether a top-level statement has to run. A name's only assignment does not, if it
    /// has run early: the name takes the value that it gave then.
    pub fn begin_assignment(&self, statement: &Statement, frame: &Frame<'_>) -> bool {
        let targets = match &statement.kind {
            StatementKind::Assign { targets, .. } => targets.as_slice(),
            StatementKind::Update { target, .. } => std::slice::from_ref(target),
            _ => return true,
        };
        for Target { name, steps } in targets {
            let global = &frame.unit.globals[name.symbol as usize];
            if global.running_early.get() > 0 {
                continue;
            }
            let is_plain = matches!(statement.kind, StatementKind::Assign { .. })
                && targets.len() == 1
                && steps.is_empty();
            if is_plain && global.setters.len() == 1 && global.ran_early.get() {
                global.current.replace(global.settled().unwrap_or_default());
                return false;
            }
        }
        true
    }

    pub fn write_global(&self, name: &Name, value: Value, statement: &Statement, frame: &Frame<'_>) {
        let (global, slot) =
            (&frame.unit.globals[name.symbol as usize], &frame.unit.slots[name.symbol as usize]);
        // A statement that runs early assigns to whatever scope the reader is in. Outside lambdas, an
        // update to a name that the scope already has may settle the global too.
        if self.locals.is_in_scope() {
            let is_reassigned = self.locals.is_innermost(slot) && !frame.under_lambda;
            if is_reassigned && global.running_early.get() == 0 && self.settles_anew(global, statement) {
                global.settled.replace(Some(value.clone()));
            }
            return self.locals.set(slot, value, Rank::Plain);
        }
        self.watch_for_repeat(&name.key, &global.lineage, statement, frame);
        global.current.replace(value.clone());
        if global.running_early.get() > 0 {
            return;
        }
        global.writes.update(|writes| writes + 1);
        let is_complete = self.is_last_setter(global) || global.writes.get() >= global.setters.len();
        let mut settled = global.settled.borrow_mut();
        if is_complete && settled.is_none() || self.settles_anew(global, statement) {
            *settled = Some(value);
        }
    }

    fn settles_anew(&self, global: &Global, statement: &Statement) -> bool {
        statement.updates_itself()
            && global.setters.len() > 1
            && (self.is_last_setter(global) || !global.ran_early.get())
    }

    fn is_last_setter(&self, global: &Global) -> bool {
        global.setters.last().is_some_and(|setter| self.is_ending(setter))
    }
}
