//! An instance while its body runs: how its attributes are read and written.
//!
//! As at the top level, reading an attribute runs its last assignment early and settles it. The
//! config has the last word: its entry is merged in after every assignment.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_ir::{Attribute, Deprecation, Expr, Schema, Statement, Type};
use kcl_value::{CallArguments, Depth, Dict, Edit, Entry, Key, Value};

use crate::class::Class;
use crate::conform::plainly_fits;
use crate::machine::{Frame, Machine, led_to};
use crate::merge::Merge;
use crate::site::Site;
use crate::statement::Block;

pub struct Object {
    pub class: &'static Class,
    /// Starts as the class's `blank`, so an attribute's position there is its position here.
    pub values: Dict,
    pub config: Dict,
    pub arguments: Option<Rc<CallArguments>>,
    pub site: Site,
    states: Vec<State>,
    /// The schemas and mixins of which some statement has run early.
    early_origins: RefCell<Vec<&'static Schema>>,
    skipped: RefCell<Vec<&'static Class>>,
}

#[derive(Default)]
struct State {
    progress: RefCell<Progress>,
    /// From the last declaration that ran.
    annotation: Cell<Option<&'static Type>>,
    /// How many of the setters, counted from the last, are running early right now.
    running_early: Cell<u32>,
    /// Changes whenever the attribute is given a value that does not build on its old one.
    lineage: Cell<u32>,
}

#[derive(Clone, Default)]
struct Progress {
    settled: Option<Value>,
    /// How often the attribute has been assigned other than by a setter running early.
    writes: usize,
}

impl Object {
    pub fn new(
        class: &'static Class,
        config: Dict,
        arguments: Option<Rc<CallArguments>>,
        site: Site,
    ) -> Object {
        let states = class.members.iter().map(|_| State::default()).collect();
        Object {
            class,
            values: Dict::new(class.blank.clone()),
            config,
            arguments,
            site,
            states,
            early_origins: RefCell::default(),
            skipped: RefCell::default(),
        }
    }

    /// Runs a parent's or a mixin's body. What it settles is forgotten afterwards.
    pub fn settling_apart<T>(&self, run: impl FnOnce() -> T) -> T {
        let before: Vec<_> = self.states.iter().map(|state| state.progress.borrow().clone()).collect();
        let result = run();
        self.states.iter().zip(before).for_each(|(state, progress)| *state.progress.borrow_mut() = progress);
        result
    }

    /// A mixin of which any statement has run early loses its own turn.
    pub fn ran_early_from(&self, part: &Class) -> bool {
        self.has_early_origin(part.code)
    }

    pub fn skip(&self, mixin: &'static Class) {
        self.skipped.borrow_mut().push(mixin);
    }

    /// Takes out of the finished instance the attributes that only a skipped mixin would have set.
    pub fn remove_unreached(&self, instance: &Dict) {
        let skipped = self.skipped.borrow();
        if skipped.is_empty() {
            return;
        }
        let is_skipped = |code| skipped.iter().any(|mixin| std::ptr::eq(mixin.code, code));
        for (attribute, member) in self.class.blank.iter().zip(&self.class.members) {
            if member.setters.iter().all(|(_, origin)| is_skipped(origin.code))
                && instance.get(&attribute.key).is_some_and(|value| value.is_undefined())
            {
                instance.borrow_mut().remove(&attribute.key);
            }
        }
    }

    fn has_early_origin(&self, code: &Schema) -> bool {
        self.early_origins.borrow().iter().any(|known| std::ptr::eq(*known, code))
    }

    fn note_early_run(&self, code: &'static Schema) {
        if !self.has_early_origin(code) {
            self.early_origins.borrow_mut().push(code);
        }
    }

    /// Lets go of a value that is about to be replaced, so that one that builds on it need not copy it to
    /// be tested. It stays if converting the new one could call a lambda that reads it.
    fn release(self: &Rc<Self>, position: usize) {
        let is_captured = Rc::strong_count(self) > 1;
        if !is_captured || !self.states[position].annotation.get().is_some_and(Type::names_a_schema) {
            self.values.entry_at(position).value.assign(Value::Undefined);
        }
    }

    #[inline]
    fn current(&self, position: usize) -> Value {
        self.values.borrow()[position].value.clone()
    }

    fn replace(&self, position: usize, value: Value) {
        let mut entry = self.values.entry_at(position);
        entry.value.assign(value);
        entry.edit = Edit::REPLACE;
    }

    #[inline]
    fn configured(&self, key: &Key) -> Option<Entry> {
        self.config.borrow().entry(key).cloned()
    }
}

impl Machine {
    #[inline]
    pub fn read_attribute(
        &self,
        object: &Rc<Object>,
        position: usize,
        key: &Key,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let is_target = self.is_target(key);
        let is_early = object.states[position].running_early.get() > 0;
        if frame.is_object_captured
            || is_target && (!is_early || object.class.members[position].setters.len() <= 1)
        {
            return Ok(object.current(position));
        }
        self.settle_attribute(object, position, frame)
    }

    #[inline]
    fn settle_attribute(&self, object: &Rc<Object>, position: usize, frame: &Frame<'_>) -> Result<Value> {
        if let Some(settled) = &object.states[position].progress.borrow().settled {
            return Ok(settled.clone());
        }
        self.run_setters_early(object, position, frame)
    }

    #[inline(never)]
    fn run_setters_early(&self, object: &Rc<Object>, position: usize, frame: &Frame<'_>) -> Result<Value> {
        let state = &object.states[position];
        let running_early = state.running_early.get();
        let setters =
            object.class.members[position].setters.iter().rev().zip(1..).skip(running_early as usize);
        for (&(setter, origin), count) in setters {
            object.note_early_run(origin.code);
            state.running_early.set(count);
            let block =
                if frame.under_lambda { Block::SchemaUnderLambda(object) } else { Block::Schema(object) };
            // A setter looks names up as its reader does, so for a lambda the innermost scope comes first.
            let early = Frame { in_lambda: frame.in_lambda, ..frame.in_schema(origin.unit, object) };
            let result = self.locals.scoped(|_| self.run_early(setter, block, &early));
            state.running_early.set(running_early);
            result?;

            // A setter whose branch is not taken leaves no value, and then the one before is run.
            if !object.current(position).is_undefined() {
                break;
            }
        }
        state.progress.borrow_mut().settled = Some(object.current(position));
        Ok(object.current(position))
    }

    /// Runs `name: T = default`.
    pub fn declare(
        &self,
        object: &Object,
        attribute: &'static Attribute,
        statement: &Statement,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Some(position) = object.class.position_near(&attribute.key, &attribute.found) else {
            return Ok(());
        };
        let configured = object.configured(&attribute.key);
        if let Some(deprecation) = &attribute.deprecation
            && configured.is_some()
        {
            self.refuse_deprecated(&attribute.key, deprecation, frame)
                .map_err(|error| error.at(object.site.of(&attribute.key)))?;
        }
        object.states[position].annotation.set(Some(&attribute.annotation));
        if let Some(default) = &attribute.default
            && configured.as_ref().is_none_or(|entry| entry.edit != Edit::REPLACE)
        {
            let site = frame.place(statement.span);
            let mut value = self.evaluate(default, frame)?;
            if attribute.merges {
                value = self.union(object.current(position), &value, site, frame)?;
            }
            // A default that the config is about to complete need not fit its type yet.
            let value = match configured {
                Some(_) => self.copy_default(value, &attribute.annotation, Depth::TOP)?,
                None => self.conform_attribute(object, position, value, site, frame)?,
            };
            object.replace(position, value);
        }
        self.finish_write(object, position, configured, statement, frame)
    }

    /// Runs an assignment. The value is None if the statement changed the attribute in place.
    pub fn write_attribute(
        &self,
        object: &Rc<Object>,
        key: &Key,
        value: Option<Value>,
        statement: &Statement,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Some(position) = object.class.position(key) else { return Ok(()) };
        if let Some(value) = value {
            self.watch_for_repeat(key, &object.states[position].lineage, statement, frame);
            object.release(position);
            let value =
                self.conform_attribute(object, position, value, frame.place(statement.span), frame)?;
            object.replace(position, value);
        }
        self.finish_write(object, position, object.configured(key), statement, frame)
    }

    fn finish_write(
        &self,
        object: &Object,
        position: usize,
        configured: Option<Entry>,
        statement: &Statement,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let state = &object.states[position];
        let fits = |value| state.annotation.get().is_none_or(|annotation| plainly_fits(value, annotation));
        match configured {
            Some(entry) if entry.edit == Edit::REPLACE && fits(&entry.value) => {
                let mut slot = object.values.entry_at(position);
                slot.value.assign(entry.value);
                slot.edit = Edit::REPLACE.after(slot.edit);
            }
            Some(entry) => {
                let site = object.site.of(&entry.key);
                self.apply_config(object, position, entry, site, frame).map_err(|error| {
                    led_to(error.at(site), frame.place(statement.span), || "for this attribute".into())
                })?;
            }
            None => {}
        }
        let setters = &object.class.members[position].setters;
        if state.running_early.get() == 0 {
            let mut progress = state.progress.borrow_mut();
            progress.writes += 1;
            if progress.writes >= setters.len()
                || setters.last().is_some_and(|(setter, _)| self.is_ending(setter))
            {
                progress.settled.get_or_insert_with(|| object.current(position));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn apply_config(
        &self,
        object: &Object,
        position: usize,
        entry: Entry,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<()> {
        self.merge_entry_at(&object.values, position, entry, Merge::config(site), Depth::TOP, frame)?;
        let merged = std::mem::take(object.values.borrow_mut().value_mut(position));
        let value = self.conform_attribute(object, position, merged, site, frame)?;
        *object.values.borrow_mut().value_mut(position) = value;
        Ok(())
    }

    fn conform_attribute(
        &self,
        object: &Object,
        position: usize,
        value: Value,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let Some(annotation) = object.states[position].annotation.get() else { return Ok(value) };
        let (schema, key) = (&object.class.code.name, &object.class.blank[position].key);
        self.conform(value, annotation, site, &format_args!("the attribute '{key}' of {schema}"), frame)
    }

    /// Fails unless the decorator says `strict=False`.
    pub fn refuse_deprecated(
        &self,
        name: &str,
        deprecation: &'static Deprecation,
        frame: &Frame<'_>,
    ) -> Result<()> {
        if !self.test_guard(deprecation.strict.as_ref(), frame)? {
            return Ok(());
        }
        let detail = |lead: &str, argument: &'static Option<Expr>| match argument {
            Some(argument) => Ok(format!("{lead}{}", self.evaluate(argument, frame)?.to_text()?)),
            None => Ok(String::new()),
        };
        let (version, reason) =
            (detail(" since version ", &deprecation.version)?, detail(", ", &deprecation.reason)?);
        Err(Diagnostic::evaluation(format!("{name} was deprecated{version}{reason}")))
    }
}
