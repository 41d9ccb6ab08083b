//! The instances built so far, for `S.instances()`.

use std::cell::RefCell;
use std::rc::Rc;

use kcl_value::{CallArguments, Dict, Instance, Value};

use crate::class::{Class, UnresolvedClass};

pub struct InstanceRegistry {
    /// False if no code calls `instances()`, so none are recorded.
    is_kept: bool,
    instances: RefCell<Vec<Record>>,
}

struct Record {
    class: &'static Class,
    value: Dict,
    /// The unit whose code built it.
    unit: u32,
    /// Built by a statement that ran early and finished.
    is_confirmed: bool,
}

impl Record {
    fn listed(&self) -> Value {
        let Some(instance) = self.value.instance().filter(|_| self.class.unit.name.contains('.')) else {
            return Value::Dict(self.value.clone());
        };
        let mut entries = self.value.borrow().clone();
        let schema = Rc::new(UnresolvedClass(self.class));
        entries.instance = Some(Rc::new(Instance { schema, ..Instance::clone(&instance) }));
        entries.into()
    }
}

impl InstanceRegistry {
    pub fn new(is_kept: bool) -> InstanceRegistry {
        InstanceRegistry { is_kept, instances: RefCell::default() }
    }

    #[inline]
    pub fn add(&self, class: &'static Class, value: &Dict, unit: u32) {
        if self.is_kept {
            let record = Record { class, value: value.clone(), unit, is_confirmed: false };
            self.instances.borrow_mut().push(record);
        }
    }

    /// `S.instances(full_pkg)`, grouped by the unit that built them.
    pub fn list(&self, class: &Class, arguments: &CallArguments, entry_unit: u32) -> Value {
        let keyword =
            arguments.keywords.iter().find(|(name, _)| &**name == "full_pkg").map(|(_, value)| value);
        let all_packages = keyword.or(arguments.positional.first()).is_some_and(Value::is_truthy);
        let instances = self.instances.borrow();
        let mut wanted: Vec<_> = instances
            .iter()
            .filter(|record| record.class.is_or_extends(class) && (all_packages || record.unit == entry_unit))
            .collect();
        let mut units = Vec::new();
        for record in &wanted {
            if !units.contains(&record.unit) {
                units.push(record.unit);
            }
        }
        wanted.sort_by_key(|record| units.iter().position(|unit| *unit == record.unit));
        wanted.into_iter().map(Record::listed).collect::<Vec<_>>().into()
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
