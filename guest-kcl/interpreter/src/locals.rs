//! Parameters, lambdas' variables, loop variables, and the entries of the literal being built.
//!
//! KCL looks a name up among the locals of every caller in the same package, nearest first. So all
//! locals are on one stack, and each name's slot points at the nearest one.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use kcl_value::Value;

#[derive(Default)]
pub struct LocalSlot {
    /// The height of the stack at this name's nearest local, or 0 if it has none.
    nearest: Cell<u32>,
    stamp: Cell<PriorityStamp>,
}

/// A local's lookup priority against the attributes of the enclosing schema.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Priority {
    #[default]
    Plain,
    /// An entry of a plain dict. It leaves the name's priority unchanged.
    DictEntry,
    /// An entry in the config of an instance. It hides a schema's attribute.
    Entry,
    /// A parameter. It hides a schema's attribute.
    Parameter,
    /// A loop variable. It hides a schema's attribute, and as a bare key it stands for its value.
    LoopVariable,
}

/// Lookup priority, valid for the current generation.
#[derive(Clone, Copy, Default)]
struct PriorityStamp {
    priority: Priority,
    generation: u64,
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
    is_entry: bool,
    /// What `slot.nearest` was before.
    hidden: u32,
    /// What `slot.stamp` is restored to when this local is dropped, if this local set it.
    restored_stamp: Option<PriorityStamp>,
}

/// A local as it was when a lambda was made.
#[derive(Clone)]
pub struct Captured {
    slot: &'static LocalSlot,
    value: Value,
}

#[inline]
pub fn find_captured<'a>(captured: &'a [Captured], slot: &LocalSlot) -> Option<&'a Value> {
    captured.iter().rev().find(|local| std::ptr::eq(local.slot, slot)).map(|local| &local.value)
}

#[derive(Default)]
pub struct Locals {
    stack: RefCell<Vec<Local>>,
    /// The stack's height when the innermost scope was opened.
    scope: Cell<u32>,
    generation: Cell<u64>,
    last_generation: Cell<u64>,
}

impl Locals {
    /// The nearest local of a slot that has one.
    #[inline(always)]
    pub fn get(&self, slot: &LocalSlot) -> Value {
        self.stack.borrow()[slot.nearest() as usize - 1].value.clone()
    }

    /// Whether the slot's nearest local is an entry of a literal.
    pub fn is_entry(&self, slot: &LocalSlot) -> bool {
        slot.nearest().checked_sub(1).is_some_and(|top| self.stack.borrow()[top as usize].is_entry)
    }

    /// Binds a name in the innermost scope.
    #[inline]
    pub fn set(&self, slot: &'static LocalSlot, value: Value, priority: Priority) {
        let mut stack = self.stack.borrow_mut();
        if self.is_innermost(slot) {
            stack[slot.nearest() as usize - 1].value.assign(value);
        } else {
            let hidden = slot.nearest.replace(stack.len() as u32 + 1);
            stack.push(Local {
                slot,
                value,
                is_entry: matches!(priority, Priority::DictEntry | Priority::Entry),
                hidden,
                restored_stamp: None,
            });
        }
        if !matches!(priority, Priority::Plain | Priority::DictEntry) {
            let local = &mut stack[slot.nearest() as usize - 1];
            // An outer stamp of this generation ends with this local. A caller's stamp is restored.
            let held = self.priority(slot);
            local.restored_stamp.get_or_insert(if held == Priority::Plain {
                slot.stamp.get()
            } else {
                PriorityStamp::default()
            });
            slot.stamp.set(PriorityStamp {
                priority: if held == Priority::LoopVariable { held } else { priority },
                generation: self.generation.get(),
            });
        }
    }

    /// Runs `body` in a new scope, passing it the stack's height.
    #[inline]
    pub fn scoped<T>(&self, body: impl FnOnce(u32) -> T) -> T {
        let base = self.stack.borrow().len() as u32;
        let outer = self.scope.replace(base);
        let result = body(base);
        self.scope.set(outer);
        if self.stack.borrow().len() as u32 > base {
            self.truncate(base);
        }
        result
    }

    #[inline(never)]
    fn truncate(&self, height: u32) {
        let mut stack = self.stack.borrow_mut();
        while stack.len() > height as usize
            && let Some(local) = stack.pop()
        {
            local.slot.nearest.set(local.hidden);
            if let Some(stamp) = local.restored_stamp {
                local.slot.stamp.set(stamp);
            }
            local.value.discard();
        }
    }

    pub fn height(&self) -> u32 {
        self.stack.borrow().len() as u32
    }

    /// Runs `body` as if the stack had only its first `height` locals.
    pub fn with_truncated_stack<T>(&self, height: u32, body: impl FnOnce() -> T) -> T {
        let hidden = self.stack.borrow_mut().split_off(height as usize);
        hidden.iter().rev().for_each(|local| local.slot.nearest.set(local.hidden));
        let result = self.with_own_priorities(|| self.scoped(|_| body()));
        hidden.iter().zip(height + 1..).for_each(|(local, height)| local.slot.nearest.set(height));
        self.stack.borrow_mut().extend(hidden);
        result
    }

    /// Whether the name has a local in the innermost scope.
    #[inline]
    pub fn is_innermost(&self, slot: &LocalSlot) -> bool {
        slot.nearest() > self.scope.get()
    }

    /// Returns what a new lambda captures, nearest last: the callers' locals, the enclosing lambda's captures, and
    /// the enclosing lambda's own locals, which start at `base`.
    pub fn capture(&self, inherited: &[Captured], base: u32) -> Vec<Captured> {
        let stack = self.stack.borrow();
        let visible = |heights: Range<u32>| {
            let locals = heights.map(|height| (height, &stack[height as usize]));
            locals
                .filter(|(height, local)| local.slot.nearest() == height + 1)
                .map(|(_, local)| Captured { slot: local.slot, value: local.value.clone() })
        };
        visible(0..base).chain(inherited.iter().cloned()).chain(visible(base..stack.len() as u32)).collect()
    }

    #[inline]
    pub fn priority(&self, slot: &LocalSlot) -> Priority {
        let stamp = slot.stamp.get();
        if stamp.generation == self.generation.get() { stamp.priority } else { Priority::Plain }
    }

    /// Resets one name's priority. A loop does so for its variables, even with no iterations, and even if an outer
    /// loop uses the same names.
    pub fn reset_priority(&self, slot: &LocalSlot) {
        if self.priority(slot) != Priority::Plain {
            slot.stamp.take();
        }
    }

    /// Resets every priority by starting a generation. Each assignment, attribute and quantifier does so. After an
    /// instance is built, the enclosing loop variables are thus plain until their next iteration.
    #[inline]
    pub fn reset_priorities(&self) {
        self.last_generation.update(|generation| generation + 1);
        self.generation.set(self.last_generation.get());
    }

    /// Runs a lambda's body, which neither sees the priorities of its caller's locals nor ends them.
    #[inline]
    pub fn with_own_priorities<T>(&self, run: impl FnOnce() -> T) -> T {
        let callers_generation = self.generation.get();
        self.reset_priorities();
        let result = run();
        self.generation.set(callers_generation);
        result
    }
}
