//! How far one run of a plan has got: whose turn it is, and what has run ahead of its turn.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use kcl_value::Value;

/// A global's symbol, or an attribute's position.
pub type Variable = usize;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Pending,
    Running,
    /// It was abandoned, because it needs the result of this step, which was running.
    Waiting(u32),
    /// With the value of the condition, for an `if`.
    Done(bool),
}

#[derive(Default)]
pub struct Progress {
    /// Every earlier step has run, or lies in a branch that was not taken.
    pub turn: Cell<u32>,
    /// The innermost running step. It is the one whose turn it is, unless another runs early.
    pub running: Cell<u32>,
    /// Set while an error unwinds an abandoned step: the running step that it needs.
    pub awaited: Cell<Option<u32>>,
    early: OnceCell<Box<Early>>,
}

/// Most runs read nothing early, and so never allocate this.
struct Early {
    statuses: Vec<Cell<Status>>,
    /// The values of assignments that have overtaken an earlier one, by variable and step. Each
    /// becomes its variable's value when its turn comes.
    ahead: RefCell<BTreeMap<(Variable, u32), Value>>,
}

impl Progress {
    #[inline]
    pub fn begin_turn(&self, step: u32) {
        self.turn.set(step);
        self.running.set(step);
    }

    /// Returns the step's result, if it has run early.
    #[inline]
    pub fn early_result(&self, step: u32) -> Option<bool> {
        match self.early.get()?.statuses[step as usize].get() {
            Status::Done(result) => Some(result),
            _ => None,
        }
    }

    /// The step's turn must not have passed.
    pub fn status(&self, step: u32) -> Status {
        match self.early.get() {
            _ if step == self.turn.get() => Status::Running,
            Some(early) => early.statuses[step as usize].get(),
            None => Status::Pending,
        }
    }

    pub fn set_status(&self, step: u32, status: Status, step_count: u32) {
        let new =
            || Early { statuses: vec![Cell::default(); step_count as usize], ahead: RefCell::default() };
        self.early.get_or_init(|| Box::new(new())).statuses[step as usize].set(status);
    }

    #[inline]
    pub fn is_running_early(&self) -> bool {
        self.running.get() != self.turn.get()
    }

    /// The variable's last value that is ahead of its turn and before `end`, with the step that set it.
    pub fn ahead(&self, variable: Variable, end: u32) -> Option<(u32, Value)> {
        let ahead = self.early.get()?.ahead.borrow();
        let ((_, step), value) = ahead.range((variable, 0)..(variable, end)).next_back()?;
        Some((*step, value.clone()))
    }

    pub fn swap_ahead(&self, variable: Variable, step: u32, value: &mut Value) {
        if let Some(early) = self.early.get() {
            std::mem::swap(early.ahead.borrow_mut().entry((variable, step)).or_default(), value);
        }
    }

    pub fn take_ahead(&self, variable: Variable, step: u32) -> Option<Value> {
        self.early.get()?.ahead.borrow_mut().remove(&(variable, step))
    }
}
