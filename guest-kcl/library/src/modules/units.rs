//! `import units`.

use kcl_value::{Quantity, Value};

use crate::Member;
use crate::argument::Argument;
use crate::define::builtins;

pub(super) static MEMBERS: &[(&str, Member)] = &[
    ("n", Member::Float(1e-9)),
    ("u", Member::Float(1e-6)),
    ("m", Member::Float(1e-3)),
    ("k", Member::Int(1_000)),
    ("K", Member::Int(1_000)),
    ("M", Member::Int(1_000_000)),
    ("G", Member::Int(1_000_000_000)),
    ("T", Member::Int(1_000_000_000_000)),
    ("P", Member::Int(1_000_000_000_000_000)),
    ("Ki", Member::Int(1 << 10)),
    ("Mi", Member::Int(1 << 20)),
    ("Gi", Member::Int(1 << 30)),
    ("Ti", Member::Int(1 << 40)),
    ("Pi", Member::Int(1 << 50)),
    ("NumberMultiplier", Member::QuantityType),
];

builtins! {
    static FUNCTIONS with call;

    fn to_n(num: &Value as "int | float") -> "str" { in_unit(num, "n") }
    fn to_u(num: &Value as "int | float") -> "str" { in_unit(num, "u") }
    fn to_m(num: &Value as "int | float") -> "str" { in_unit(num, "m") }
    fn to_K(num: &Value as "int | float") -> "str" { in_unit(num, "K") }
    fn to_M(num: &Value as "int | float") -> "str" { in_unit(num, "M") }
    fn to_G(num: &Value as "int | float") -> "str" { in_unit(num, "G") }
    fn to_T(num: &Value as "int | float") -> "str" { in_unit(num, "T") }
    fn to_P(num: &Value as "int | float") -> "str" { in_unit(num, "P") }
    fn to_Ki(num: &Value as "int | float") -> "str" { in_unit(num, "Ki") }
    fn to_Mi(num: &Value as "int | float") -> "str" { in_unit(num, "Mi") }
    fn to_Gi(num: &Value as "int | float") -> "str" { in_unit(num, "Gi") }
    fn to_Ti(num: &Value as "int | float") -> "str" { in_unit(num, "Ti") }
    fn to_Pi(num: &Value as "int | float") -> "str" { in_unit(num, "Pi") }
}

/// Cut towards zero. What is neither a plain number nor True counts as 0.
fn in_unit(number: &Value, suffix: &str) -> String {
    let number = f64::from_value(number).unwrap_or(f64::from(matches!(number, Value::Bool(true))));
    let unit = Quantity::new(1, suffix).map_or(1.0, Quantity::to_float);
    format!("{}{suffix}", (number / unit) as i64)
}
