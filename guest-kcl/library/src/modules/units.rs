//! `import units`.

use kcl_value::{Quantity, Value};

use crate::Member;
use crate::argument::Argument;
use crate::define::builtins;
use crate::globals::to_float;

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

    fn to_n(num: &Value as "int | float") -> "str" { in_unit(to_float(num)?, "n") }
    fn to_u(num: &Value as "int | float") -> "str" { in_unit(to_float(num)?, "u") }
    fn to_m(num: &Value as "int | float") -> "str" { in_unit(to_float(num)?, "m") }
    fn to_K(num: &Value as "int | float") -> "str" { in_unit(plain(num), "K") }
    fn to_M(num: &Value as "int | float") -> "str" { in_unit(plain(num), "M") }
    fn to_G(num: &Value as "int | float") -> "str" { in_unit(plain(num), "G") }
    fn to_T(num: &Value as "int | float") -> "str" { in_unit(plain(num), "T") }
    fn to_P(num: &Value as "int | float") -> "str" { in_unit(plain(num), "P") }
    fn to_Ki(num: &Value as "int | float") -> "str" { in_unit(plain(num), "Ki") }
    fn to_Mi(num: &Value as "int | float") -> "str" { in_unit(plain(num), "Mi") }
    fn to_Gi(num: &Value as "int | float") -> "str" { in_unit(plain(num), "Gi") }
    fn to_Ti(num: &Value as "int | float") -> "str" { in_unit(plain(num), "Ti") }
    fn to_Pi(num: &Value as "int | float") -> "str" { in_unit(plain(num), "Pi") }
}

/// For the units above 1, anything but a plain number counts as 0, even `1Gi`.
fn plain(number: &Value) -> f64 {
    f64::from_value(number).unwrap_or(0.0)
}

/// Cut towards zero.
fn in_unit(number: f64, suffix: &str) -> String {
    let unit = Quantity::new(1, suffix).map_or(1.0, Quantity::to_float);
    format!("{}{suffix}", (number / unit) as i64)
}
