//! A loaded unit.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use kcl_diagnostic::Result;
use kcl_ir::Artifact;
use kcl_value::{Entries, Input, Inputs, Key};

use crate::globals::Global;
use crate::locals::LocalSlot;
use crate::setter::for_each_setter;

pub struct Unit {
    pub index: u32,
    pub name: Key,
    pub artifact: Artifact,
    pub code: &'static kcl_ir::Unit,
    /// By symbol.
    pub globals: Vec<Global>,
    /// By symbol.
    pub slots: Vec<LocalSlot>,
    /// The position of the top-level statement whose turn it is, or was last.
    pub turn: Cell<u32>,
    /// For the schemas loaded so far: their places in `Machine::classes`, by their index here.
    pub classes: RefCell<BTreeMap<u32, u32>>,
}

impl Unit {
    pub fn load(index: u32, name: Key, inputs: Rc<dyn Inputs>, input: Input) -> Result<&'static Unit> {
        let artifact = Artifact::open(inputs, input)?;
        let code: &'static kcl_ir::Unit = Box::leak(Box::new(artifact.unit()?));
        let mut globals: Vec<Global> = code.globals.iter().map(|_| Global::default()).collect();
        for_each_setter(&code.statements, |assigned, setter| {
            if let Some(global) = assigned.symbol.and_then(|symbol| globals.get_mut(symbol as usize)) {
                global.setters.push(setter);
            }
        });
        let slots = (0..code.symbol_count).map(|_| LocalSlot::default()).collect();
        let (turn, classes) = Default::default();
        Ok(Box::leak(Box::new(Unit { index, name, artifact, code, globals, slots, turn, classes })))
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
