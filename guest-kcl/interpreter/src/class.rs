//! A loaded schema, with all that it inherits laid out once for every instance.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use kcl_diagnostic::{Place, Result};
use kcl_ir::{IndexSignature, Link, Schema, StatementKind, Type};
use kcl_value::{CallArguments, Edit, Entries, Entry, Instance, Key, SchemaType, Value};

use crate::machine::Machine;
use crate::plan::{Plan, Setters, assigned_by};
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
    /// The parent's steps, then its own, then those of its mixins.
    pub plan: Plan,
    pub own_steps: Range<u32>,
    /// The nearest one up the chain of parents, with the unit that declares it.
    pub index_signature: Option<(&'static IndexSignature, &'static Unit)>,
    handle: OnceCell<Rc<dyn SchemaType>>,
    /// Caches the metadata of the last instance without arguments or extra keys, for a loop's instances to share.
    latest: RefCell<Option<Rc<Instance>>>,
}

#[derive(Clone, Default)]
pub struct Member {
    pub setters: Setters,
    /// The last setter that is a declaration.
    declaration: Option<u32>,
    /// The last declaration, if it gives other schemas to an attribute that a parent declares.
    pub narrowing: Option<(u32, &'static Type)>,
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

/// The schema of an instance that `instances()` lists from a nested package. KCL cuts the package's path
/// short there and so loses the schema: a merge does not run the body again.
pub struct UnresolvedClass(pub &'static Class);

impl SchemaType for UnresolvedClass {
    fn name(&self) -> &str {
        &self.0.code.name
    }

    fn package(&self) -> &str {
        self.0.unit.name.rsplit('.').next().unwrap_or_default()
    }
}

impl Class {
    pub fn of(instance: &Instance) -> Option<&'static Class> {
        (&*instance.schema as &dyn Any).downcast_ref::<ClassHandle>().map(|handle| handle.0)
    }

    /// Returns the metadata of an instance with this config, and the config's keys that are not attributes.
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

    pub fn is_or_extends(&self, ancestor: &Class) -> bool {
        std::ptr::eq(self, ancestor) || self.parent.is_some_and(|parent| parent.is_or_extends(ancestor))
    }

    /// The type from the attribute's last declaration up to this step.
    pub fn annotation_at(&self, position: usize, step: u32) -> Option<&'static Type> {
        let annotation = |step: &u32| match &self.plan.statement(*step).kind {
            StatementKind::Attribute(attribute) => Some(&attribute.annotation),
            _ => None,
        };
        let Member { setters, declaration, .. } = &self.members[position];
        let end = step.min((*declaration)?);
        setters.split_at(end + 1).0.iter().rev().find_map(annotation)
    }

    /// The parent or mixin that holds a step which is not the class's own, and where its steps start.
    pub fn part_at(&self, step: u32) -> Option<(&'static Class, u32)> {
        if step < self.own_steps.end {
            return self.parent.filter(|_| step < self.own_steps.start).map(|parent| (parent, 0));
        }
        let mut end = self.own_steps.end;
        self.mixins.iter().find_map(|&mixin| {
            end += mixin.plan.end();
            (step < end).then(|| (mixin, end - mixin.plan.end()))
        })
    }

    /// The steps of the one schema or mixin whose text holds this step.
    pub fn body_around(&self, step: u32) -> Range<u32> {
        let Some((part, start)) = self.part_at(step) else { return self.own_steps.clone() };
        let inner = part.body_around(step - start);
        start + inner.start..start + inner.end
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
        let start = self.plan.end();
        self.plan.append(&other.plan);
        for (entry, inherited) in other.blank.iter().zip(&other.members) {
            let member = self.member(&entry.key);
            member.setters.append(&inherited.setters, start);
            member.declaration = inherited.declaration.map(|step| start + step).or(member.declaration);
            member.narrowing = member.narrowing.or(inherited.narrowing.filter(|_| start == 0));
            if inherited.is_declared {
                (member.is_declared, member.is_required) = (true, inherited.is_required);
            }
        }
    }

    fn add_own_members(&mut self) {
        self.own_steps = self.plan.add(self.unit.index, &self.code.body);
        for step in self.own_steps.clone() {
            let statement = self.plan.statement(step);
            for assigned in assigned_by(statement) {
                let inherited = self
                    .parent
                    .and_then(|parent| parent.annotation_at(parent.position(assigned.key())?, step));
                let member = self.member(assigned.key());
                member.setters.push(step, statement);
                match &statement.kind {
                    StatementKind::Attribute(attribute) => {
                        (member.is_declared, member.is_required) = (true, !attribute.optional);
                        member.declaration = Some(step);
                        let own = &attribute.annotation;
                        if inherited
                            .is_some_and(|inherited| own.names_a_schema() && !own.converts_like(inherited))
                        {
                            member.narrowing = Some((step, own));
                        }
                    }
                    StatementKind::Unify { .. } => member.is_declared = true,
                    _ => {}
                }
            }
        }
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

    /// Returns the class's index in `classes`, loading it if necessary.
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
            plan: Plan::default(),
            own_steps: 0..0,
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
