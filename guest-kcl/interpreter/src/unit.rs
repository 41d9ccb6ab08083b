//! A loaded unit.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use kcl_diagnostic::Result;
use kcl_ir::Artifact;
use kcl_value::{Entries, Input, Inputs, Key};

use crate::globals::Global;
use crate::locals::LocalSlot;
use crate::plan::{Assigned, Plan, assigned_by};
use crate::progress::Progress;

pub struct Unit {
    pub index: u32,
    pub name: Key,
    pub artifact: Artifact,
    pub code: &'static kcl_ir::Unit,
    /// By symbol.
    pub globals: Vec<Global>,
    /// By symbol.
    pub slots: Vec<LocalSlot>,
    pub plan: Plan,
    pub progress: Progress,
    /// For the schemas loaded so far: their places in `Machine::classes`, by their index here.
    pub classes: RefCell<BTreeMap<u32, u32>>,
}

impl Unit {
    pub fn load(index: u32, name: Key, inputs: Rc<dyn Inputs>, input: Input) -> Result<&'static Unit> {
        let artifact = Artifact::open(inputs, input)?;
        let code: &'static kcl_ir::Unit = Box::leak(Box::new(artifact.unit()?));
        let mut globals: Vec<Global> = code.globals.iter().map(|_| Global::default()).collect();
        let mut plan = Plan::default();
        for step in plan.add(index, &code.statements) {
            for assigned in assigned_by(plan.statement(step)) {
                if let Assigned::Name(name) = assigned {
                    globals[name.symbol as usize].setters.push(step, plan.statement(step));
                }
            }
        }
        let slots = (0..code.symbol_count).map(|_| LocalSlot::default()).collect();
        let (progress, classes) = Default::default();
        Ok(Box::leak(Box::new(Unit { index, name, artifact, code, globals, slots, plan, progress, classes })))
    }

    pub fn variables(&self) -> Entries {
        self.code
            .globals
            .iter()
            .zip(&self.globals)
            .map(|(key, global)| (key.clone(), global.current()))
            .collect()
    }
}
