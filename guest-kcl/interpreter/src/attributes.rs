//! An instance while its body runs: how its attributes are read and written.
//!
//! The config takes precedence: its entry is merged in after every assignment.

use std::rc::Rc;

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_ir::{Attribute, Deprecation, Expr, Statement, Type};
use kcl_value::{CallArguments, Depth, Dict, Edit, Entry, Key, Value};

use crate::class::Class;
use crate::conform::trivially_fits;
use crate::machine::{Frame, Machine, add_trace};
use crate::merge::Merge;
use crate::order::{Run, Wanted, early_value_step};
use crate::progress::Progress;
use crate::site::Site;

pub struct Object {
    pub class: &'static Class,
    /// Starts as the class's `blank`, so an attribute's position there is its position here.
    pub values: Dict,
    pub config: Dict,
    pub arguments: Option<Rc<CallArguments>>,
    pub site: Site,
    pub progress: Progress,
}

/// An attribute that is being written, with the type that it has at this statement.
#[derive(Clone, Copy)]
struct Slot<'a> {
    object: &'a Object,
    position: usize,
    annotation: Option<&'static Type>,
}

impl Object {
    pub fn new(
        class: &'static Class,
        config: Dict,
        arguments: Option<Rc<CallArguments>>,
        site: Site,
    ) -> Object {
        let values = Dict::new(class.blank.clone());
        Object { class, values, config, arguments, site, progress: Progress::default() }
    }

    /// Runs `write` with the attribute's entry holding the value that the running statement replaces.
    #[inline(always)]
    fn writing(&self, position: usize, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let Class { plan, members, .. } = self.class;
        let ahead = early_value_step(plan, &self.progress, position, &members[position].setters);
        let swap = |step| self.progress.swap_ahead(position, step, &mut self.values.entry_at(position).value);
        ahead.into_iter().for_each(swap);
        let result = write();
        ahead.into_iter().for_each(swap);
        result
    }

    #[inline]
    pub fn current(&self, position: usize) -> Value {
        self.values.borrow()[position].value.clone()
    }

    /// Whether every assignment to the attribute has had its turn.
    #[inline]
    pub fn is_finished(&self, position: usize) -> bool {
        self.class.members[position].setters.are_before(self.progress.turn.get())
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
        if object.is_finished(position) {
            return Ok(object.current(position));
        }
        let is_so_far = frame.is_object_captured || self.is_target(key);
        match frame.body.filter(|body| Rc::ptr_eq(body.object, object)) {
            Some(body) => {
                let wanted = if is_so_far { Wanted::SoFar } else { Wanted::Final };
                self.read_unfinished(Run::Instance(body), position, wanted)
            }
            None => Ok(object.current(position)),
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
        let Some(position) = object.class.position(&attribute.key) else {
            return Ok(());
        };
        let configured = object.configured(&attribute.key);
        if let Some(deprecation) = &attribute.deprecation
            && configured.is_some()
        {
            self.check_deprecation(&attribute.key, deprecation, frame)
                .map_err(|error| error.at(object.site.of(&attribute.key)))?;
        }
        let slot = Slot { object, position, annotation: Some(&attribute.annotation) };
        let is_replaced = || match &configured {
            Some(entry) if entry.edit == Edit::DECODED_NULL => {
                !self.meet(Switch::IgnoredNull, frame.place(statement.span))
            }
            entry => entry.as_ref().is_some_and(|entry| entry.edit == Edit::REPLACE),
        };
        let default = match &attribute.default {
            Some(default) if !is_replaced() => Some(self.evaluate(default, frame)?),
            _ => None,
        };
        object.writing(position, || {
            if let Some(mut value) = default {
                let site = frame.place(statement.span);
                if attribute.merges {
                    value = self.union(object.current(position), &value, site, frame)?;
                }
                // A default that the config is about to complete need not fit its type yet.
                let value = match configured {
                    Some(_) => self.copy_default(value, &attribute.annotation, Depth::TOP)?,
                    None => self.conform_attribute(slot, value, site, frame)?,
                };
                object.replace(position, value);
            }
            self.finish_write(slot, configured, statement, frame)
        })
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
        let annotation = object.class.annotation_at(position, object.progress.running.get());
        let slot = Slot { object, position, annotation };
        object.writing(position, || {
            if let Some(value) = value {
                let value = self.conform_attribute(slot, value, frame.place(statement.span), frame)?;
                object.replace(position, value);
            }
            self.finish_write(slot, object.configured(key), statement, frame)
        })
    }

    #[inline(always)]
    fn finish_write(
        &self,
        slot: Slot<'_>,
        configured: Option<Entry>,
        statement: &Statement,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Some(entry) = configured else { return Ok(()) };
        let fits = |annotation| trivially_fits(&entry.value, annotation);
        if entry.edit == Edit::REPLACE && slot.annotation.is_none_or(fits) {
            let mut own = slot.object.values.entry_at(slot.position);
            own.value.assign(entry.value);
            own.edit = Edit::REPLACE.after(own.edit);
            return Ok(());
        }
        let site = slot.object.site.of(&entry.key);
        self.apply_config(slot, entry, site, frame).map_err(|error| {
            add_trace(error.at(site), frame.place(statement.span), || "for this attribute".into())
        })
    }

    #[inline(never)]
    fn apply_config(&self, slot: Slot<'_>, entry: Entry, site: Place, frame: &Frame<'_>) -> Result<()> {
        let Slot { object, position, .. } = slot;
        self.merge_entry_at(&object.values, position, entry, Merge::config(site), Depth::TOP, frame)?;
        let merged = std::mem::take(object.values.borrow_mut().value_mut(position));
        let value = self.conform_attribute(slot, merged, site, frame)?;
        *object.values.borrow_mut().value_mut(position) = value;
        Ok(())
    }

    fn conform_attribute(
        &self,
        slot: Slot<'_>,
        value: Value,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let Some(annotation) = slot.annotation else { return Ok(value) };
        if value.is_collection()
            && let Some((step, narrow)) = slot.object.class.members[slot.position].narrowing
            && slot.object.progress.running.get() < step
            && let Some(converted) = self.narrowed(&value, narrow, site, frame)?
        {
            return Ok(converted);
        }
        let (schema, key) = (&slot.object.class.code.name, &slot.object.class.blank[slot.position].key);
        self.conform(value, annotation, site, &format_args!("the attribute '{key}' of {schema}"), frame)
    }

    /// Fails unless the decorator says `strict=False`.
    pub fn check_deprecation(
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
