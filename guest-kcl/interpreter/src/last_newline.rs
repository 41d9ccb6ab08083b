//! The `last-newline` switch.
//!
//! function-kcl passes its result on as YAML text, where a block scalar that ends a document loses a
//! line break to the separator. The whole text's last line break is lost too, if the source is inline.

use kcl_compatibility::Switch;
use kcl_encoding::{Options, yaml};
use kcl_value::{Depth, Value};

/// Cuts the last string of each of these values.
pub fn cut_each(values: &mut [Value], options: &Options) {
    for value in values {
        if let Some(changed) = cut(value, options, Depth::TOP) {
            *value = changed;
        }
    }
}

/// A copy whose last string lacks a line break, or None if the value stays as it is. The value itself
/// is left alone, since other documents may share its parts.
pub fn cut(value: &Value, options: &Options, depth: Depth) -> Option<Value> {
    match value {
        Value::Str(text) => {
            let shorter = text.strip_suffix('\n')?;
            (yaml::is_block_scalar(text) && options.switches.meet(Switch::LastNewline))
                .then(|| shorter.into())
        }
        Value::List(list) => {
            let items = list.borrow();
            let last = items.iter().rposition(|item| options.keeps(item))?;
            let changed = cut(&items[last], options, depth.deeper().ok()?)?;
            let mut copy = items.clone();
            copy[last] = changed;
            Some(copy.into())
        }
        Value::Dict(dict) => {
            let entries = dict.borrow();
            let last = options.last_entry(&entries)?;
            let changed = cut(&last.value, options, depth.deeper().ok()?)?;
            let mut copy = entries.clone();
            copy.set(last.key.clone(), changed);
            Some(copy.into())
        }
        _ => None,
    }
}
