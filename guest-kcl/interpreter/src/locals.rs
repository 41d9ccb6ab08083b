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
    claim: Cell<Claim>,
}

/// How much a local may do beyond being found by its name.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Rank {
    #[default]
    Plain,
    /// An entry of a plain dict. It claims nothing.
    DictEntry,
    /// An entry in the config of an instance. It hides a schema's attribute.
    Entry,
    /// It does that too.
    Parameter,
    /// It does that too, and as a bare key it gives its value.
    LoopVariable,
}

/// A name's rank, which lapses when the era ends.
#[derive(Clone, Copy, Default)]
struct Claim {
    rank: Rank,
    era: u64,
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
    /// What `slot.claim` becomes when this local is dropped, if it made a claim of its own.
    released: Option<Claim>,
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
    era: Cell<u64>,
    last_era: Cell<u64>,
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

    /// Gives a name a value in the innermost scope.
    #[inline]
    pub fn set(&self, slot: &'static LocalSlot, value: Value, rank: Rank) {
        let mut stack = self.stack.borrow_mut();
        if self.is_innermost(slot) {
            stack[slot.nearest() as usize - 1].value.assign(value);
        } else {
            let hidden = slot.nearest.replace(stack.len() as u32 + 1);
            stack.push(Local {
                slot,
                value,
                is_entry: matches!(rank, Rank::DictEntry | Rank::Entry),
                hidden,
                released: None,
            });
        }
        if !matches!(rank, Rank::Plain | Rank::DictEntry) {
            let local = &mut stack[slot.nearest() as usize - 1];
            // An outer claim of the same era ends with this one. A caller's lives on.
            let held = self.rank(slot);
            local.released.get_or_insert(if held == Rank::Plain {
                slot.claim.get()
            } else {
                Claim::default()
            });
            slot.claim.set(Claim {
                rank: if held == Rank::LoopVariable { held } else { rank },

                era: self.era.get(),
            });
        }
    }

    /// Runs `body` in a scope of its own, and tells it the stack's height.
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
            if let Some(claim) = local.released {
                local.slot.claim.set(claim);
            }
            local.value.discard();
        }
    }

    pub fn height(&self) -> u32 {
        self.stack.borrow().len() as u32
    }

    /// Runs `body` as if the stack had only its first `height` locals.
    pub fn hiding_from<T>(&self, height: u32, body: impl FnOnce() -> T) -> T {
        let hidden = self.stack.borrow_mut().split_off(height as usize);
        hidden.iter().rev().for_each(|local| local.slot.nearest.set(local.hidden));
        let result = self.with_own_ranks(|| self.scoped(|_| body()));
        hidden.iter().zip(height + 1..).for_each(|(local, height)| local.slot.nearest.set(height));
        self.stack.borrow_mut().extend(hidden);
        result
    }

    /// Whether the name has a local in the innermost scope.
    #[inline]
    pub fn is_innermost(&self, slot: &LocalSlot) -> bool {
        slot.nearest() > self.scope.get()
    }

    /// What a new lambda takes along, nearest last: the locals of its maker's callers, what its maker
    /// captured, and from `base` up its maker's own locals.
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
    pub fn rank(&self, slot: &LocalSlot) -> Rank {
        let claim = slot.claim.get();
        if claim.era == self.era.get() { claim.rank } else { Rank::Plain }
    }

    /// A loop does this to its variables, even if it had no rounds and an outer loop has their names.
    pub fn end_rank(&self, slot: &LocalSlot) {
        if self.rank(slot) != Rank::Plain {
            slot.claim.take();
        }
    }

    /// Makes every local a plain one. Each assignment, attribute and quantifier does this, so after
    /// an instance has been built, the loop variables around it are plain until their next round.
    #[inline]
    pub fn end_ranks(&self) {
        self.last_era.update(|era| era + 1);
        self.era.set(self.last_era.get());
    }

    /// Runs a lambda's body, which neither sees the ranks of its caller's locals nor ends them.
    #[inline]
    pub fn with_own_ranks<T>(&self, run: impl FnOnce() -> T) -> T {
        let callers_era = self.era.get();
        self.end_ranks();
        let result = run();
        self.era.set(callers_era);
        result
    }
}
