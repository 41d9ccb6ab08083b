//! Applies a type annotation to a value: converts dicts to instances, then checks the type.

use std::fmt::Display;

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_ir::Type;
use kcl_value::{Depth, Dict, Key, Quantity, Value};

use crate::class::Class;
use crate::instantiate::unknown_attribute;
use crate::machine::{Frame, Machine};

/// Which instances pass for a schema type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Instances {
    /// Any instance. The checker tells schemas apart.
    Any,
    /// Only instances of exactly that schema, as `as` requires.
    Exact,
}

impl Machine {
    /// `subject` names the value in the error.
    #[inline]
    pub fn conform(
        &self,
        value: Value,
        annotation: &'static Type,
        site: Place,
        subject: &dyn Display,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        if trivially_fits(&value, annotation) {
            return Ok(value);
        }
        self.convert_and_test(value, annotation, Instances::Any, site, subject, frame)
    }

    /// The value converted to the type that a child gives to its parent's attribute, if it can be.
    #[inline(never)]
    pub fn narrowed(
        &self,
        value: &Value,
        narrow: &Type,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Option<Value>> {
        if self.fits(value, narrow, Instances::Any)? || self.meet(Switch::ParentType, site) {
            return Ok(None);
        }
        let converted = self.convert(value.clone(), narrow, site, frame)?;
        Ok(self.fits(&converted, narrow, Instances::Any)?.then_some(converted))
    }

    /// `value as T`
    #[inline(never)]
    pub fn cast(
        &self,
        value: Value,
        annotation: &'static Type,
        site: Place,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        self.convert_and_test(value, annotation, Instances::Exact, site, &"the value before 'as'", frame)
    }

    #[inline(never)]
    fn convert_and_test(
        &self,
        value: Value,
        annotation: &'static Type,
        instances: Instances,
        site: Place,
        subject: &dyn Display,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let value = self.convert(value, annotation, site, frame)?;
        if self.fits(&value, annotation, instances)? {
            Ok(value)
        } else {
            Err(self.mismatch(&value, annotation, instances, subject)?.at(site))
        }
    }

    /// Copies each list and dict that the annotation describes, making instances where it can.
    fn convert(&self, value: Value, annotation: &Type, site: Place, frame: &Frame<'_>) -> Result<Value> {
        match (value, annotation) {
            (Value::Dict(dict), _) if dict.is_instance() => Ok(Value::Dict(dict)),
            (Value::Dict(dict), Type::Schema(schema)) => {
                let class = self.class(&schema.link)?;
                match unknown_key(class, &dict) {
                    None => self.instantiate(class, dict.with_operators(), None, site.into(), frame),
                    Some(_) => Ok(Value::Dict(dict)),
                }
            }
            (value @ (Value::List(_) | Value::Dict(_)), Type::Union(members)) => {
                for member in members {
                    let converted = self.convert(value.clone(), member, site, frame)?;
                    if self.fits(&converted, member, Instances::Any)? {
                        return Ok(converted);
                    }
                }
                Ok(value)
            }
            (value, _) => {
                map_parts(value, annotation, |part, annotation| self.convert(part, annotation, site, frame))
            }
        }
    }

    /// Copies as much of a default as its annotation describes, so that the config that is merged
    /// into it leaves its origin alone.
    pub fn copy_default(&self, value: Value, annotation: &Type, depth: Depth) -> Result<Value> {
        match (&value, annotation) {
            (Value::Dict(dict), _) if dict.is_instance() => Ok(value),
            (_, Type::Schema(_) | Type::Union(_)) => value.detached(),
            _ => map_parts(value, annotation, |part, annotation| {
                self.copy_default(part, annotation, depth.deeper()?)
            }),
        }
    }

    fn fits(&self, value: &Value, annotation: &Type, instances: Instances) -> Result<bool> {
        Ok(match (value, annotation) {
            (Value::None | Value::Undefined, _) | (_, Type::Any) => true,
            (Value::Bool(_), Type::Bool)
            | (Value::Int(_), Type::Int | Type::Float)
            | (Value::Float(_), Type::Float) => true,
            (Value::Str(_), Type::Str)
            | (Value::Quantity(_), Type::Quantity)
            | (Value::Function(_), Type::Function) => true,
            (Value::Bool(value), Type::BoolLiteral(literal)) => value == literal,
            (Value::Int(value), Type::IntLiteral(literal)) => value == literal,
            (Value::Float(value), Type::FloatLiteral(literal)) => value == literal,
            (Value::Str(value), Type::StrLiteral(literal)) => value == literal,
            (Value::Quantity(value), Type::QuantityLiteral(count, suffix)) => {
                Some(**value) == Quantity::new(*count, suffix)
            }
            (Value::List(list), Type::List(item)) => {
                matches!(**item, Type::Any)
                    || self.first_misfit(list.borrow().iter(), item, instances)?.is_none()
            }
            (Value::Dict(dict), Type::Dict(item)) if !dict.is_instance() => {
                matches!(**item, Type::Any)
                    || self
                        .first_misfit(dict.borrow().iter().map(|entry| &entry.value), item, instances)?
                        .is_none()
            }
            (Value::Dict(dict), Type::Schema(_)) if instances == Instances::Any => dict.is_instance(),
            (Value::Dict(dict), Type::Schema(schema)) => {
                let wanted = self.class(&schema.link)?;
                dict.instance()
                    .and_then(|instance| Class::of(&instance))
                    .is_some_and(|class| std::ptr::eq(class, wanted))
            }
            (_, Type::Union(members)) => {
                let mut outcomes = members.iter().map(|member| self.fits(value, member, instances));
                outcomes.find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false))?
            }
            _ => false,
        })
    }

    fn first_misfit<'a>(
        &self,
        values: impl Iterator<Item = &'a Value>,
        annotation: &Type,
        instances: Instances,
    ) -> Result<Option<usize>> {
        for (position, value) in values.enumerate() {
            if !trivially_fits(value, annotation) && !self.fits(value, annotation, instances)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// Follows the value down to the part that does not fit.
    #[cold]
    fn mismatch(
        &self,
        whole: &Value,
        whole_type: &Type,
        instances: Instances,
        subject: &dyn Display,
    ) -> Result<Diagnostic> {
        let (mut value, mut annotation, mut path) = (whole.clone(), whole_type, String::new());
        loop {
            let (step, part, part_type) = match (&value, annotation) {
                (Value::List(list), Type::List(item))
                    if let Some(at) = self.first_misfit(list.borrow().iter(), item, instances)? =>
                {
                    (format!("[{at}]"), list.borrow()[at].clone(), item)
                }
                (Value::Dict(dict), Type::Dict(item))
                    if let Some(at) = self.first_misfit(
                        dict.borrow().iter().map(|entry| &entry.value),
                        item,
                        instances,
                    )? =>
                {
                    let entry = dict.borrow()[at].clone();
                    (format!("[{:?}]", entry.key), entry.value, item)
                }
                _ => break,
            };
            path += &step;
            (value, annotation) = (part, part_type);
        }
        let location =
            if path.is_empty() { format!("for {subject}") } else { format!("at {path} of {subject}") };
        let mut error =
            Diagnostic::evaluation(format!("expected {annotation} {location}, found {}", value.type_name()));
        if let (Value::Dict(dict), Type::Schema(schema)) = (&value, annotation)
            && let class = self.class(&schema.link)?
            && let Some(key) = unknown_key(class, dict)
        {
            let cause = unknown_attribute(class, &key).into_details();
            error.message += &format!(": {}", cause.message);
            error.notes = cause.notes;
        }
        Ok(error.caught_as(format!("expect {whole_type}, got {}", whole.type_name())))
    }
}

/// A fast check that a value fits without conversion. May return a false negative.
#[inline]
pub fn trivially_fits(value: &Value, annotation: &Type) -> bool {
    match (value, annotation) {
        (Value::Str(_), Type::Str) | (Value::Int(_), Type::Int) | (Value::Bool(_), Type::Bool) => true,
        (Value::Dict(dict), Type::Schema(_)) => dict.is_instance(),
        (Value::Str(text), Type::StrLiteral(_) | Type::Union(_)) => is_listed(text, annotation),
        _ => matches!(annotation, Type::Any),
    }
}

fn is_listed(text: &str, annotation: &Type) -> bool {
    let members =
        if let Type::Union(members) = annotation { members } else { std::slice::from_ref(annotation) };
    members.iter().any(|member| matches!(member, Type::StrLiteral(literal) if **literal == *text))
}

/// A copy of a list or a dict that the annotation describes, with `change` applied to each part.
fn map_parts(
    value: Value,
    annotation: &Type,
    mut change: impl FnMut(Value, &Type) -> Result<Value>,
) -> Result<Value> {
    let mut change_part = |part: &mut Value, annotation: &Type| {
        if part.is_collection() {
            *part = change(std::mem::take(part), annotation)?;
        }
        Ok(())
    };
    match (value, annotation) {
        (Value::List(list), Type::List(item)) if matches!(**item, Type::Any) => {
            Ok(Value::List(list.unshared()))
        }
        (Value::Dict(dict), Type::Dict(item)) if matches!(**item, Type::Any) => {
            Ok(Value::Dict(dict.unshared()))
        }
        (Value::List(list), Type::List(item)) => {
            let list = list.unshared();
            list.borrow_mut().iter_mut().try_for_each(|part| change_part(part, item))?;
            Ok(Value::List(list))
        }
        (Value::Dict(dict), Type::Dict(item)) => {
            let dict = dict.unshared();
            dict.borrow_mut().values_mut().try_for_each(|part| change_part(part, item))?;
            Ok(Value::Dict(dict))
        }
        (value, _) => Ok(value),
    }
}

/// The first key that keeps a dict from becoming an instance of the class.
fn unknown_key(class: &Class, dict: &Dict) -> Option<Key> {
    let is_declared =
        |key: &Key| class.position(key).is_some_and(|position| class.members[position].is_declared);
    let entries = dict.borrow();
    entries
        .iter()
        .map(|entry| &entry.key)
        .find(|key| class.index_signature.is_none() && !is_declared(key))
        .cloned()
}
