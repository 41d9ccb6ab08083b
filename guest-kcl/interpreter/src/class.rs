//! A loaded schema, with all that it inherits laid out once for every instance.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use kcl_diagnostic::{Place, Result};
use kcl_ir::{IndexSignature, Link, Schema, StatementKind};
use kcl_value::{CallArguments, Edit, Entries, Entry, Instance, Key, SchemaType, Value};

use crate::machine::Machine;
use crate::setter::{Setter, for_each_setter};
use crate::unit::Unit;

pub struct Class {
    pub unit: &'static Unit,
    pub code: &'static Schema,
    pub parent: Option<&'static Class>,
    pub mixins: Vec<&'static Class>,
    /// Every attribute, Undefined, in the order parent, own, mixins.
    pub blank: Entries,
    /// In the order of `blank`.
    pub members: Vec<Member>,
    /// The nearest one up the chain of parents, with the unit that declares it.
    pub index_signature: Option<(&'static IndexSignature, &'static Unit)>,
    handle: OnceCell<Rc<dyn SchemaType>>,
    /// Of the latest instance that had neither arguments nor extra keys. Those of a loop all share one.
    latest: RefCell<Option<Rc<Instance>>>,
}

/// The schema or mixin whose body holds a statement.
#[derive(Clone, Copy)]
pub struct Origin {
    pub unit: &'static Unit,
    pub code: &'static Schema,
}

#[derive(Clone, Default)]
pub struct Member {
    pub setters: Vec<(Setter, Origin)>,
    /// Whether some statement gives it a type, rather than just a value.
    pub is_declared: bool,
    pub is_required: bool,
}

/// How an instance refers to its class.
struct ClassHandle(&'static Class);

impl SchemaType for ClassHandle {
    fn name(&self) -> &str {
        &self.0.code.name
    }

    fn package(&self) -> &str {
        &self.0.unit.name
    }
}

impl Class {
    pub fn of(instance: &Instance) -> Option<&'static Class> {
        (&*instance.schema as &dyn Any).downcast_ref::<ClassHandle>().map(|handle| handle.0)
    }

    /// What an instance with this config remembers, and the config's keys that are no attributes.
    #[inline]
    pub fn describe(
        &'static self,
        config: &Entries,
        arguments: Option<Rc<CallArguments>>,
        place: Place,
    ) -> (Rc<Instance>, Vec<Key>) {
        let keys = config.iter().map(|entry| &entry.key);
        match &*self.latest.borrow() {
            Some(latest)
                if arguments.is_none() && latest.place == place && keys.clone().eq(&latest.configured) =>
            {
                return (latest.clone(), Vec::new());
            }
            _ => {}
        }
        let extra: Vec<Key> = keys.clone().filter(|key| self.position(key).is_none()).cloned().collect();
        let schema = self.handle.get_or_init(|| Rc::new(ClassHandle(self))).clone();
        let instance = Rc::new(Instance { schema, configured: keys.cloned().collect(), arguments, place });
        if extra.is_empty() && instance.arguments.is_none() {
            self.latest.replace(Some(instance.clone()));
        }
        (instance, extra)
    }

    #[inline]
    pub fn position(&self, key: &Key) -> Option<usize> {
        self.blank.position(key)
    }

    /// Looks first where the key was found last time, which is where most classes have it.
    #[inline]
    pub fn position_near(&self, key: &Key, found: &Cell<u32>) -> Option<usize> {
        if !self.blank[..].get(found.get() as usize).is_some_and(|entry| entry.key == *key) {
            found.set(self.position(key)? as u32);
        }
        Some(found.get() as usize)
    }

    pub fn is_or_extends(&self, ancestor: &Class) -> bool {
        std::ptr::eq(self, ancestor) || self.parent.is_some_and(|parent| parent.is_or_extends(ancestor))
    }

    fn member(&mut self, key: &Key) -> &mut Member {
        let position = self.position(key).unwrap_or_else(|| {
            self.blank.push(Entry { key: key.clone(), value: Value::Undefined, edit: Edit::UNWRITTEN });
            self.members.push(Member::default());
            self.members.len() - 1
        });
        &mut self.members[position]
    }

    fn inherit(&mut self, other: &Class) {
        for (entry, inherited) in other.blank.iter().zip(&other.members) {
            let member = self.member(&entry.key);
            member.setters.extend(&inherited.setters);
            if inherited.is_declared {
                (member.is_declared, member.is_required) = (true, inherited.is_required);
            }
        }
    }

    fn add_own_members(&mut self) {
        let origin = Origin { unit: self.unit, code: self.code };
        for_each_setter(&self.code.body, |assigned, setter| {
            let member = self.member(assigned.key);
            member.setters.push((setter, origin));
            match &setter.assignment.kind {
                StatementKind::Attribute(attribute) => {
                    (member.is_declared, member.is_required) = (true, !attribute.optional)
                }
                StatementKind::Unify { .. } => member.is_declared = true,
                _ => {}
            }
        });
    }
}

impl Machine {
    #[inline]
    pub fn class(&self, link: &Link) -> Result<&'static Class> {
        let found = match link.found.get() {
            Some(found) => found,
            None => self.find_class(self.linked_unit(link)?, link.index)?,
        };
        link.found.set(Some(found));
        Ok(self.classes.borrow()[found as usize])
    }

    pub fn class_in(&self, unit: &'static Unit, index: u32) -> Result<&'static Class> {
        self.find_class(unit, index).map(|found| self.classes.borrow()[found as usize])
    }

    /// The class's place in `classes`, where it is loaded if it is not there yet.
    #[inline]
    fn find_class(&self, unit: &'static Unit, index: u32) -> Result<u32> {
        let found = unit.classes.borrow().get(&index).copied();
        found.map_or_else(|| self.add_class(unit, index), Ok)
    }

    #[inline(never)]
    fn add_class(&self, unit: &'static Unit, index: u32) -> Result<u32> {
        let class = self.nested(|| self.load_class(unit, index))?;
        let mut classes = self.classes.borrow_mut();
        classes.push(Box::leak(Box::new(class)));
        unit.classes.borrow_mut().insert(index, classes.len() as u32 - 1);
        Ok(classes.len() as u32 - 1)
    }

    fn load_class(&self, unit: &'static Unit, index: u32) -> Result<Class> {
        let code: &'static Schema = Box::leak(Box::new(unit.artifact.schema(index)?));
        let parent = code.parent.as_ref().map(|link| self.class(link)).transpose()?;
        let mixins: Vec<_> = code.mixins.iter().map(|link| self.class(link)).collect::<Result<_>>()?;
        let own_signature = code.index_signature.as_deref().map(|signature| (signature, unit));
        let mut class = Class {
            unit,
            code,
            parent,
            mixins: mixins.clone(),
            blank: Entries::with_capacity(code.body.len()),
            members: Vec::with_capacity(code.body.len()),
            index_signature: own_signature.or(parent.and_then(|parent| parent.index_signature)),
            handle: OnceCell::new(),
            latest: RefCell::default(),
        };
        parent.into_iter().for_each(|parent| class.inherit(parent));
        class.add_own_members();
        mixins.into_iter().for_each(|mixin| class.inherit(mixin));
        Ok(class)
    }
}
