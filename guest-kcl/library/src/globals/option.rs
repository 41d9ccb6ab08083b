//! `option`: the program's inputs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use kcl_compatibility::Switches;
use kcl_diagnostic::{Diagnostic, Result};
use kcl_encoding::{as_release_reads, json};
use kcl_value::{Inputs, Value, decode_input};

use crate::{Host, OptionValue, Session};

/// Each option is decoded once, so every call for one name gives the same list or dict.
#[derive(Default)]
pub(crate) struct OptionCache(RefCell<BTreeMap<String, Option<Value>>>);

/// The host's bytes, with their floats as the declared release reads them.
struct Request {
    host: Rc<dyn Host>,
    switches: Switches,
}

impl Inputs for Request {
    fn read(&self, index: u32, offset: u32, length: u32) -> Vec<u8> {
        self.host.read(index, offset, length)
    }

    fn report_malformed(&self) {
        self.host.report_malformed();
    }

    fn received(&self, float: f64) -> f64 {
        as_release_reads(float, &self.switches)
    }
}

pub(super) fn option(
    session: &Session,
    name: &str,
    type_name: &str,
    required: bool,
    default: Option<&Value>,
) -> Result<Value> {
    match find(session, name).or_else(|| default.cloned()) {
        Some(value) => convert(value, type_name),
        None if required => Err(Diagnostic::evaluation(format!(
            "option('{name}') must be initialized, try '-D {name}=?' argument"
        ))),
        None => Ok(Value::None),
    }
}

fn find(session: &Session, name: &str) -> Option<Value> {
    let mut cache = session.options.0.borrow_mut();
    if let Some(known) = cache.get(name) {
        return known.clone();
    }
    let found = session.host.find_option(name).map(|option| match option {
        OptionValue::Encoded(input) => {
            let request: Rc<dyn Inputs> =
                Rc::new(Request { host: session.host.clone(), switches: session.switches });
            decode_input(&request, input)
        }
        OptionValue::Text(input) => {
            let bytes = session.host.read(input.index, 0, input.length);
            let text = String::from_utf8_lossy(&bytes);
            json::decode(&text).unwrap_or_else(|_| Value::from(&*text))
        }
    });
    cache.insert(name.to_owned(), found.clone());
    found
}

fn convert(value: Value, type_name: &str) -> Result<Value> {
    let converted = match (type_name, &value) {
        ("", _)
        | ("bool", Value::Bool(_))
        | ("int", Value::Int(_))
        | ("float", Value::Float(_))
        | ("str", Value::Str(_))
        | ("list", Value::List(_)) => return Ok(value),
        ("dict", Value::Dict(dict)) if !dict.is_instance() => return Ok(value),
        ("bool", Value::Int(_) | Value::Float(_)) => Some(value.is_truthy().into()),
        ("bool", Value::Str(text)) => Some(matches!(&**text, "true" | "True").into()),
        ("int", Value::Bool(flag)) => Some(i64::from(*flag).into()),
        ("int", Value::Float(float)) => Some(Value::Int(*float as i64)),
        ("int", Value::Str(text)) => text.parse().ok().map(Value::Int),
        ("float", Value::Bool(flag)) => Some(f64::from(*flag).into()),
        ("float", Value::Int(int)) => Some(Value::Float(*int as f64)),
        ("float", Value::Str(text)) => Some(Value::Float(text.parse().unwrap_or(0.0))),
        ("str", Value::Bool(flag)) => Some(flag.to_string().into()),
        ("str", Value::Int(int)) => Some(int.to_string().into()),
        ("str", Value::Float(float)) => Some(float.to_string().into()),
        ("bool" | "int" | "float" | "str" | "list" | "dict", _) => None,
        _ => return Err(Diagnostic::evaluation(format!("unknown type '{type_name}'"))),
    };
    match converted {
        Some(converted) => Ok(converted),
        None => {
            Err(Diagnostic::evaluation(format!("cannot use '{}' as type '{type_name}'", value.to_text()?)))
        }
    }
}
