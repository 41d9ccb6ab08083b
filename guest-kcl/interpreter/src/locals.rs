//! Parameters, lambdas' variables, loop variables, and the entries of the literal being built.
//!
//! KCL looks a name up among the locals of every caller in the same package, nearest first. So all
//! locals are on one stack, and each name's slot points at the nearest one.

use std::cell::{Cell, RefCell};

use kcl_value::Value;

#[derive(Default)]
pub struct LocalSlot {
    /// The height of the stack at this name's nearest local, or 0 if it has none.
    nearest: Cell<u32>,
    /// The name counts as a loop variable while this equals `Locals::era`.
    loop_era: Cell<u64>,
}

impl LocalSlot {
    #[inline]
    pub fn nearest(&self) -> u32 {
        self.nearest.get()
    }
}

struct Local {
    slot: &'static LocalSlot,
    value: Value,
    /// What `slot.nearest` was before.
    hidden: u32,
}

/// A local as it was when a lambda was made.
#[derive(Clone)]
pub struct Captured {
    slot: &'static LocalSlot,
    value: Value,
}

pub fn find_captured(captured: &[Captured], slot: &LocalSlot) -> Option<Value> {
    captured.iter().rev().find(|local| std::ptr::eq(local.slot, slot)).map(|local| local.value.clone())
}

pub struct Locals {
    stack: RefCell<Vec<Local>>,
    scopes: Cell<u32>,
    era: Cell<u64>,
    last_era: Cell<u64>,
}

impl Default for Locals {
    fn default() -> Locals {
        Locals { stack: RefCell::default(), scopes: Cell::new(0), era: Cell::new(1), last_era: Cell::new(1) }
    }
}

impl Locals {
    #[inline]
    pub fn height(&self) -> u32 {
        self.stack.borrow().len() as u32
    }

    /// The nearest local of a slot that has one.
    #[inline]
    pub fn get(&self, slot: &LocalSlot) -> Value {
        self.stack.borrow()[slot.nearest() as usize - 1].value.clone()
    }

    #[inline]
    pub fn push(&self, slot: &'static LocalSlot, value: Value) {
        let mut stack = self.stack.borrow_mut();
        let hidden = slot.nearest.replace(stack.len() as u32 + 1);
        stack.push(Local { slot, value, hidden });
    }

    /// Overwrites the slot's nearest local if that lies above `base`, and otherwise adds one.
    #[inline]
    pub fn set(&self, slot: &'static LocalSlot, value: Value, base: u32) {
        if slot.nearest() > base {
            self.stack.borrow_mut()[slot.nearest() as usize - 1].value = value;
        } else {
            self.push(slot, value);
        }
    }

    /// Runs `body`, which is told the stack's height, and then drops the locals that it added.
    #[inline]
    pub fn scoped<T>(&self, body: impl FnOnce(u32) -> T) -> T {
        let base = self.height();
        self.scopes.update(|open| open + 1);
        let result = body(base);
        self.scopes.update(|open| open - 1);
        self.truncate(base);
        result
    }

    /// Whether a config, a loop, a lambda or a schema's body is open.
    pub fn is_in_scope(&self) -> bool {
        self.scopes.get() > 0
    }

    fn truncate(&self, height: u32) {
        let mut stack = self.stack.borrow_mut();
        while stack.len() > height as usize
            && let Some(local) = stack.pop()
        {
            local.slot.nearest.set(local.hidden);
        }
    }

    /// What a new lambda takes along: what its maker captured, and its maker's own locals.
    pub fn capture(&self, inherited: &[Captured], base: u32) -> Vec<Captured> {
        let stack = self.stack.borrow();
        let own = stack[base as usize..]
            .iter()
            .map(|local| Captured { slot: local.slot, value: local.value.clone() });
        inherited.iter().cloned().chain(own).collect()
    }

    /// A loop variable differs from other locals: as a bare key it gives its value, and in a
    /// schema it hides the attribute of its name.
    #[inline]
    pub fn is_loop_variable(&self, slot: &LocalSlot) -> bool {
        slot.loop_era.get() == self.era.get()
    }

    #[inline]
    pub fn mark_loop_variable(&self, slot: &LocalSlot) {
        slot.loop_era.set(self.era.get());
    }

    /// Runs a loop over a variable. Afterwards its name is no loop variable, even of an outer loop.
    #[inline]
    pub fn looping<T>(&self, slot: &LocalSlot, run: impl FnOnce() -> T) -> T {
        let callers_mark = if self.is_loop_variable(slot) { 0 } else { slot.loop_era.get() };
        let result = run();
        slot.loop_era.set(callers_mark);
        result
    }

    /// Every assignment, attribute and quantifier does this, so after an instance has been built, the loop
    /// variables around it are plain locals until their next round.
    #[inline]
    pub fn forget_loop_variables(&self) {
        self.last_era.update(|era| era + 1);
        self.era.set(self.last_era.get());
    }

    /// Runs a lambda's body, which neither sees its caller's loop variables as such nor ends them.
    #[inline]
    pub fn without_loop_variables<T>(&self, run: impl FnOnce() -> T) -> T {
        let callers_era = self.era.get();
        self.forget_loop_variables();
        let result = run();
        self.era.set(callers_era);
        result
    }
}
