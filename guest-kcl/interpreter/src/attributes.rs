//! An instance while its body runs: how its attributes are read and written.
//!
//! As at the top level, reading an attribute runs its last assignment early and settles it. The
//! config has the last word: its entry is merged in after every assignment.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_ir::{Attribute, Deprecation, Expr, Name, Statement, Type};
use kcl_value::{Depth, Dict, Edit, Entry, Key, Value};

use crate::class::Class;
use crate::machine::{Frame, Machine, led_to};
use crate::merge::Merge;
use crate::statement::Block;

pub struct Object {
    pub class: &'static Class,
    /// Starts as the class's `blank`, so an attribute's position there is its position here.
    pub values: Dict,
    pub config: Dict,
    /// Where the config was written.
    pub site: Place,
    states: Vec<State>,
}

#[derive(Default)]
struct State {
    settled: RefCell<Option<Value>>,
    /// From the last declaration that ran.
    annotation: Cell<Option<&'static Type>>,
    /// How many of the setters, counted from the last, are running early right now.
    running_early: Cell<u32>,
    /// Changes whenever the attribute is given a value that does not build on its old one.
    lineage: Cell<u32>,
}

impl Object {
    pub fn new(class: &'static Class, config: Dict, site: Place) -> Object {
        let states = class.members.iter().map(|_| State::default()).collect();
        Object { class, values: Dict::new(class.blank.clone()), config, site, states }
    }

    fn current(&self, position: usize) -> Value {
        self.values.borrow()[position].value.clone()
    }

    fn replace(&self, position: usize, value: Value) {
        let mut values = self.values.borrow_mut();
        *values.value_mut(position) = value;
        *values.edit_mut(position) = Edit::REPLACE;
    }

    fn configured(&self, key: &Key) -> Option<Entry> {
        self.config.borrow().entry(key).cloned()
    }
}

impl Machine {
    pub fn read_attribute(
        &self,
        object: &Rc<Object>,
        position: usize,
        name: &'static Name,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let (state, setters) = (&object.states[position], &object.class.members[position].setters);
        let running_early = state.running_early.get();
        if self.reads_own_target(&name.key) && (running_early == 0 || setters.len() <= 1) {
            return Ok(object.current(position));
        }
        if let Some(settled) = &*state.settled.borrow() {
            return Ok(settled.clone());
        }
        // A setter whose branch is not taken leaves the attribute Undefined. The one before is next.
        for (&(setter, unit), count) in setters.iter().rev().zip(1..).skip(running_early as usize) {
            state.running_early.set(count);
            let result = self.run_early(setter, Block::Schema(object), &frame.in_schema(unit, object));
            state.running_early.set(running_early);
            result?;
            let value = object.current(position);
            if !value.is_undefined() {
                state.settled.replace(Some(value.clone()));
                return Ok(value);
            }
        }
        match object.current(position) {
            Value::Undefined => self.read_outer(name, frame),
            value => Ok(value),
        }
    }

    /// Runs `name: T = default`.
    pub fn declare(
        &self,
        object: &Object,
        attribute: &'static Attribute,
        statement: &Statement,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Some(position) = object.class.position(&attribute.key) else { return Ok(()) };
        let configured = object.configured(&attribute.key);
        if let Some(deprecation) = &attribute.deprecation
            && configured.is_some()
        {
            self.refuse_deprecated(&attribute.key, deprecation, frame)
                .map_err(|error| error.at(object.site))?;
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
        object: &Object,
        key: &Key,
        value: Option<Value>,
        statement: &Statement,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Some(position) = object.class.position(key) else { return Ok(()) };
        if let Some(value) = value {
            self.note_update(key, &object.states[position].lineage, statement, frame);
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
        if let Some(entry) = configured {
            self.apply_config(object, position, entry, frame).map_err(|error| {
                let error = error.at(object.site);
                led_to(error, frame.place(statement.span), || "for this attribute".into())
            })?;
        }
        let state = &object.states[position];
        if state.running_early.get() == 0
            && object.class.members[position].setters.last().is_some_and(|(setter, _)| setter.is(statement))
        {
            state.settled.borrow_mut().get_or_insert_with(|| object.current(position));
        }
        Ok(())
    }

    fn apply_config(&self, object: &Object, position: usize, entry: Entry, frame: &Frame<'_>) -> Result<()> {
        self.merge_entry_at(&object.values, position, entry, Merge::config(object.site), Depth::TOP, frame)?;
        let merged = std::mem::take(object.values.borrow_mut().value_mut(position));
        let value = self.conform_attribute(object, position, merged, object.site, frame)?;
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
