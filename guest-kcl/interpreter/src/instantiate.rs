//! Building an instance: the bodies, the extra keys, then the checks.

use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Place, Result, Span};
use kcl_ir::Instantiation;
use kcl_value::{CallArguments, Depth, Dict, Edit, Entries, Entry, Instance, Key, Value};

use crate::attributes::Object;
use crate::call::Callee;
use crate::class::Class;
use crate::locals::Priority;
use crate::machine::{Frame, Machine, add_trace};
use crate::merge::Merge;
use crate::order::Run;
use crate::required;
use crate::site::Site;
use crate::statement::failed;

/// An instance that is being built, with what a statement needs to run there ahead of its turn.
pub struct Body<'a> {
    pub object: &'a Rc<Object>,
    pub caller: &'a Frame<'a>,
    /// How many locals there were when it began.
    pub height: u32,
}

type SchemaArguments = Option<Rc<CallArguments>>;

impl Machine {
    /// `S(arguments) {entries}`, or `config {entries}`.
    #[inline(never)]
    pub fn instance_expression(
        &self,
        expression: &'static Instantiation,
        span: &Span,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        self.open_configs.update(|open| open + 1);
        let result = self.evaluate_instantiation(expression, frame.place(*span), frame);
        self.open_configs.update(|open| open - 1);
        self.require_complete(result?, frame)
    }

    fn evaluate_instantiation(
        &self,
        expression: &'static Instantiation,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let config = self.config(&expression.entries, Priority::Entry, frame)?;
        let schema = self.evaluate(&expression.schema, frame)?;
        let Value::Function(function) = &schema else {
            return self.union(schema, &Value::Dict(config), site, frame);
        };
        let Some(Callee::Schema(class)) = Callee::of(function) else {
            return Err(Diagnostic::evaluation("expected a schema or a config before '{', found a function"));
        };
        let arguments = self.arguments(&expression.arguments, frame)?;
        let has_arguments = !arguments.positional.is_empty() || !arguments.keywords.is_empty();
        self.instantiate(
            class,
            config,
            has_arguments.then(|| Rc::new(arguments)),
            Site { place: site, entries: &expression.entries },
            frame,
        )
    }

    pub fn instantiate(
        &self,
        class: &'static Class,
        config: Dict,
        arguments: SchemaArguments,
        site: Site,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let instance =
            self.nested(|| self.build(class, config, arguments, site, frame)).map_err(|error| {
                add_trace(error, site.place, || format!("in this instance of {}", class.code.name))
            })?;
        self.instances.add(class, &instance, frame.unit.index);
        self.require_complete(Value::Dict(instance), frame)
    }

    /// Runs an instance's body again, from the present values of its configured keys.
    pub fn rebuild(
        &self,
        changed: &Dict,
        instance: &Instance,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let Some(class) = Class::of(instance) else { return Ok(Value::Dict(changed.clone())) };
        let mut config = Entries::with_capacity(instance.configured.len());
        for key in &instance.configured {
            if let Some(value) = changed.get(key) {
                config.push(Entry { key: key.clone(), value, edit: Edit::REPLACE });
            }
        }
        self.instantiate(class, Dict::new(config), instance.arguments.clone(), site.into(), frame)
    }

    /// `container.key = value`. An instance is rebuilt in place.
    pub fn set_member(
        &self,
        container: &Value,
        key: Key,
        value: Value,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let Value::Dict(dict) = container else {
            let found = container.type_name();
            return Err(Diagnostic::evaluation(format!(
                "expected a dict or an instance to set '{key}' in, found {found}"
            )));
        };
        dict.set(key.clone(), value);
        if let Some(instance) = dict.instance() {
            let mut instance = Instance::clone(&instance);
            instance.configure([key]);
            if let Value::Dict(rebuilt) = self.rebuild(dict, &instance, site, frame)? {
                let entries = rebuilt.into_entries();
                *dict.borrow_mut() = entries;
            }
        }
        Ok(())
    }

    /// An instance inside another may yet be completed by a merge, so only the outermost is tested.
    fn require_complete(&self, value: Value, frame: &Frame<'_>) -> Result<Value> {
        if frame.object.is_none() && self.open_configs.get() == 0 {
            required::check(&value)?;
        }
        Ok(value)
    }

    fn build(
        &self,
        class: &'static Class,
        config: Dict,
        arguments: SchemaArguments,
        site: Site,
        caller: &Frame<'_>,
    ) -> Result<Dict> {
        let object = Rc::new(Object::new(class, config, arguments.clone(), site));
        let body = &Body { object: &object, caller, height: self.locals.height() };
        self.run_body(class, body)?;
        let (instance, extra) = class.describe(&object.config.borrow(), arguments, site.place);
        self.add_extra_keys(body, &extra)?;
        match class.index_signature.and_then(|(signature, unit)| Some(&unit.slots[signature.key? as usize])) {
            None => self.run_checks(class, body)?,
            Some(slot) => extra.iter().try_for_each(|key| {
                self.locals.scoped(|_| {
                    self.locals.set(slot, Value::Str(key.text().clone()), Priority::Plain);
                    self.run_checks(class, body)
                })
            })?,
        }
        // A lambda made in the body keeps the object, and must not see what happens to the instance.
        let values = if Rc::strong_count(&object) == 1 {
            object.values.clone()
        } else {
            Dict::new(object.values.borrow().clone())
        };
        values.borrow_mut().instance = Some(instance);
        Ok(values)
    }

    /// Runs the parent's body, then the part's own, then those of its mixins.
    fn run_body(&self, part: &'static Class, body: &Body<'_>) -> Result<()> {
        let run_other = |other| self.run_body(other, body);
        part.parent.into_iter().try_for_each(run_other)?;
        self.with_parameters(part, body, |frame| {
            let start = body.object.progress.turn.get();
            self.run_in_turn(Run::Instance(body), start..start + part.own_steps.len() as u32, frame)?;
            if let Some(deprecation) = &part.code.deprecation {
                self.check_deprecation(&part.code.name, deprecation, frame)?;
            }
            part.mixins.iter().copied().try_for_each(run_other)
        })
    }

    /// Runs `run` with the parameters in scope that this step of `class` sees in its turn.
    pub fn in_part<T>(
        &self,
        class: &'static Class,
        step: u32,
        body: &Body<'_>,
        run: &dyn Fn(&Frame<'_>) -> Result<T>,
    ) -> Result<T> {
        match class.part_at(step) {
            None => self.with_parameters(class, body, run),
            Some((parent, _)) if step < class.own_steps.start => self.in_part(parent, step, body, run),
            Some((mixin, start)) => {
                self.with_parameters(class, body, |_| self.in_part(mixin, step - start, body, run))
            }
        }
    }

    /// Runs the parent's checks, then the part's own, then those of its mixins.
    fn run_checks(&self, part: &'static Class, body: &Body<'_>) -> Result<()> {
        let run_other = |other| self.run_checks(other, body);
        part.parent.into_iter().try_for_each(run_other)?;
        self.with_parameters(part, body, |frame| {
            for check in &part.code.checks {
                if let Some(message) = self.violation(check, frame)? {
                    let what = format!("a check of {} failed", body.object.class.code.name);
                    return Err(failed(&what, message).at(frame.place(check.test.span)));
                }
            }
            part.mixins.iter().copied().try_for_each(run_other)
        })
    }

    /// Each part binds the instance's arguments to its own parameters.
    #[inline]
    fn with_parameters<T>(
        &self,
        part: &'static Class,
        body: &Body<'_>,
        run: impl FnOnce(&Frame<'_>) -> Result<T>,
    ) -> Result<T> {
        let (object, frame) = (body.object, Frame::in_schema(part.unit, body));
        self.locals.scoped(|_| {
            if !part.code.parameters.is_empty() {
                let arguments = object.arguments.as_deref().cloned().unwrap_or_default();
                let is_inherited = !std::ptr::eq(part, object.class);
                self.bind_parameters(
                    &part.code.parameters,
                    arguments,
                    is_inherited,
                    object.site.place,
                    &frame,
                )?;
            }
            run(&frame)
        })
    }

    fn add_extra_keys(&self, body: &Body<'_>, extra: &[Key]) -> Result<()> {
        let (object, class) = (body.object, body.object.class);
        let Some((last, others)) = extra.split_last() else { return Ok(()) };
        let Some((signature, unit)) = class.index_signature else {
            return if class.code.is_rule {
                Ok(())
            } else {
                Err(unknown_attribute(class, &extra[0]).at(object.site.of(&extra[0])))
            };
        };
        let frame = Frame::in_schema(unit, body);
        // When checks see each key, the last one moves to the front.
        let order = if signature.key.is_some() {
            [std::slice::from_ref(last), others].concat()
        } else {
            extra.to_vec()
        };
        for key in &order {
            let Some(entry) = object.config.borrow().entry(key).cloned() else { continue };
            let value = self.locals.scoped(|_| {
                if let Some(symbol) = signature.key {
                    self.locals.set(
                        &unit.slots[symbol as usize],
                        Value::Str(key.text().clone()),
                        Priority::Plain,
                    );
                }
                signature
                    .default
                    .as_ref()
                    .map_or(Ok(Value::Undefined), |default| self.evaluate(default, &frame))
            })?;
            let site = object.site.of(key);
            let position = object.values.len();
            object.values.borrow_mut().push(Entry { key: key.clone(), value, edit: Edit::REPLACE });
            self.merge_entry_at(&object.values, position, entry, Merge::config(site), Depth::TOP, &frame)?;
            let merged = std::mem::take(object.values.borrow_mut().value_mut(position));
            let subject = format_args!("the key '{key}' of {}", class.code.name);
            let value = self.conform(merged, &signature.annotation, site, &subject, &frame)?;
            *object.values.borrow_mut().value_mut(position) = value;
        }
        Ok(())
    }
}

pub fn unknown_attribute(class: &Class, key: &Key) -> Diagnostic {
    let name = &class.code.name;
    Diagnostic::evaluation(format!("the schema '{name}' has no attribute '{key}'"))
        .with_suggestion(key, class.blank.iter().map(|entry| &entry.key))
        .with_note_at(Place { unit: class.unit.index, span: class.code.span }, "the schema is defined here")
        .caught_as(format!("No attribute named '{key}' in the schema '{name}'"))
}
