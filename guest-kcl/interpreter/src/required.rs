//! Tests that every instance in a value has its required attributes.

use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_value::{Depth, Dict, Entries, Instance, Key, Value};

use crate::class::Class;
use crate::machine::add_trace;

/// The keys and indexes from the outermost instance down to the value being tested.
#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

pub fn check(value: &Value) -> Result<()> {
    check_nested(value, &Path::Root, Depth::TOP)
}

/// Fails if a dict that has just become an instance has no entry for a required attribute. It follows
/// only the dicts in it that became instances too.
pub fn check_given(given: &Dict, converted: &Value) -> Result<()> {
    let Value::Dict(converted) = converted else { return Ok(()) };
    let Some(instance) = converted.instance().filter(|_| !given.is_instance()) else { return Ok(()) };
    check_instance(&instance, &converted.borrow(), &Path::Root, |key| given.position(key).is_none())?;
    given.iter().try_for_each(|entry| match (&entry.value, converted.get(&entry.key)) {
        (Value::Dict(given), Some(converted)) => check_given(given, &converted),
        _ => Ok(()),
    })
}

fn check_nested(value: &Value, path: &Path<'_>, depth: Depth) -> Result<()> {
    match value {
        Value::List(list) if !list.is_undecoded() => {
            let depth = depth.deeper()?;
            let items = list.borrow();
            let mut nested = items.iter().enumerate().filter(|(_, item)| item.is_collection());
            nested.try_for_each(|(index, item)| check_nested(item, &Path::Index(path, index), depth))
        }
        Value::Dict(dict) if !dict.is_undecoded() => {
            let (entries, depth) = (dict.borrow(), depth.deeper()?);
            if let Some(instance) = &entries.instance {
                check_instance(instance, &entries, path, |_| true)?;
            }
            entries.iter().filter(|entry| entry.value.is_collection()).try_for_each(|entry| {
                check_nested(&entry.value, &Path::Key(path, &entry.key), depth)
                    .map_err(|error| under_key(error, &entries, &entry.key))
            })
        }
        _ => Ok(()),
    }
}

/// An extra key has no declaration, so the error points at the index signature that typed its value.
#[cold]
fn under_key(error: Diagnostic, entries: &Entries, key: &Key) -> Diagnostic {
    let class = entries.instance.as_deref().and_then(Class::of).filter(|class| class.position(key).is_none());
    let Some((signature, unit)) = class.and_then(|class| class.index_signature) else { return error };
    add_trace(error, Place { unit: unit.index, span: signature.span }, || {
        format!("for the key '{key}' of this index signature")
    })
}

fn check_instance(
    instance: &Instance,
    entries: &Entries,
    path: &Path<'_>,
    is_tested: impl Fn(&Key) -> bool,
) -> Result<()> {
    if entries.iter().all(|entry| !entry.value.is_nullish()) {
        return Ok(());
    }
    let Some(class) = Class::of(instance) else { return Ok(()) };
    for (attribute, member) in class.blank.iter().zip(&class.members) {
        if member.is_required
            && entries.get(&attribute.key).is_some_and(Value::is_nullish)
            && is_tested(&attribute.key)
        {
            let message = format!(
                "attribute '{}' of {} is required and can't be None or Undefined",
                attribute.key, class.code.name
            );
            let location = if matches!(path, Path::Root) { String::new() } else { format!(", at {path}") };
            let error =
                Diagnostic::evaluation(format!("{message}{location}")).at(instance.place).caught_as(message);
            return Err(member.setters.steps.iter().take(1).fold(error, |error, &setter| {
                error.with_note_at(class.plan.place(setter), "it is declared here")
            }));
        }
    }
    Ok(())
}

impl std::fmt::Display for Path<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Path::Root => Ok(()),
            Path::Key(Path::Root, key) => out.write_str(key),
            Path::Key(parent, key) => write!(out, "{parent}.{key}"),
            Path::Index(parent, index) => write!(out, "{parent}[{index}]"),
        }
    }
}
