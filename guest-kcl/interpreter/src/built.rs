//! The instances built so far, for `S.instances()`.

use std::cell::RefCell;

use kcl_value::{CallArguments, Dict, Value};

use crate::class::Class;

pub struct Built {
    /// False if no code can ask for them.
    is_kept: bool,
    instances: RefCell<Vec<Record>>,
}

struct Record {
    class: &'static Class,
    value: Dict,
    in_entry_files: bool,
    /// Built by a statement that ran early and finished.
    is_confirmed: bool,
}

impl Built {
    pub fn new(is_kept: bool) -> Built {
        Built { is_kept, instances: RefCell::default() }
    }

    #[inline]
    pub fn add(&self, class: &'static Class, value: &Dict, in_entry_files: bool) {
        if self.is_kept {
            let record = Record { class, value: value.clone(), in_entry_files, is_confirmed: false };
            self.instances.borrow_mut().push(record);
        }
    }

    /// `S.instances(full_pkg)`
    pub fn list(&self, class: &Class, arguments: &CallArguments) -> Value {
        let keyword =
            arguments.keywords.iter().find(|(name, _)| &**name == "full_pkg").map(|(_, value)| value);
        let all_packages = keyword.or(arguments.positional.first()).is_some_and(Value::is_truthy);
        let instances = self.instances.borrow();
        let wanted = instances
            .iter()
            .filter(|record| record.class.is_or_extends(class) && (all_packages || record.in_entry_files));
        wanted.map(|record| Value::Dict(record.value.clone())).collect::<Vec<_>>().into()
    }

    pub fn count(&self) -> usize {
        self.instances.borrow().len()
    }

    pub fn confirm(&self, from: usize) {
        self.instances.borrow_mut()[from..].iter_mut().for_each(|record| record.is_confirmed = true);
    }

    pub fn drop_unconfirmed(&self, from: usize) {
        self.instances.borrow_mut().extract_if(from.., |record| !record.is_confirmed).for_each(drop);
    }
}
