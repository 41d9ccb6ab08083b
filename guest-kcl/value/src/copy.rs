//! The deep copy that an assignment makes.

use kcl_diagnostic::Result;

use crate::{Depth, Dict, List, Value};

impl Value {
    /// The same value, sharing no list or dict with any other.
    ///
    /// A cell that nothing else holds is kept, so a temporary costs at most a walk.
    /// Undecoded bytes never change, so they are shared and not walked.
    #[inline]
    pub fn detached(mut self) -> Result<Value> {
        self.detach(Depth::TOP)?;
        Ok(self)
    }

    #[inline(always)]
    fn detach(&mut self, depth: Depth) -> Result<()> {
        match self {
            Value::List(list) => detach_list(list, depth.deeper()?),
            Value::Dict(dict) => detach_dict(dict, depth.deeper()?),
            _ => Ok(()),
        }
    }
}

fn detach_list(list: &mut List, depth: Depth) -> Result<()> {
    if let Some(encoded) = list.encoded() {
        if list.is_shared() {
            *list = List::undecoded(encoded);
        }
        return Ok(());
    }
    if list.is_shared() {
        let items = list.borrow().clone();
        *list = List::new(items);
    }
    list.seal(|item| item.detach(depth))
}

fn detach_dict(dict: &mut Dict, depth: Depth) -> Result<()> {
    if let Some(encoded) = dict.encoded() {
        if dict.is_shared() {
            *dict = Dict::undecoded(encoded);
        }
        return Ok(());
    }
    if dict.is_shared() {
        let entries = dict.borrow().clone();
        *dict = Dict::new(entries);
    }
    dict.seal(|value| value.detach(depth))
}
