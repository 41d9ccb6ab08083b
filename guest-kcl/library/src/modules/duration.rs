//! `import duration`. A duration is a string such as `1h30m`, and is never negative.

use chrono::{DateTime, TimeDelta};
use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;

use crate::define::builtins;
use crate::globals::to_float;

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
const UNITS: [(char, f64); 4] = [('d', DAY), ('h', HOUR), ('m', MINUTE), ('s', 1.0)];

builtins! {
    static FUNCTIONS with call;

    fn parse(d: &str) -> "str" { text(seconds("parse", d)?)? }
    fn is_valid(d: &str) -> "bool" { parse(d).is_some() }
    fn to_seconds(d: &str) -> "float" { seconds("to_seconds", d)? }
    fn from_seconds(n: &Value as "float") -> "str" { counted("from_seconds", n, 1.0)? }
    fn second(n: &Value as "float") -> "str" { counted("second", n, 1.0)? }
    fn minute(n: &Value as "float") -> "str" { counted("minute", n, MINUTE)? }
    fn hour(n: &Value as "float") -> "str" { counted("hour", n, HOUR)? }
    fn day(n: &Value as "float") -> "str" { counted("day", n, DAY)? }
    fn add(a: &str, b: &str) -> "str" { text(seconds("add", a)? + seconds("add", b)?)? }
    fn sub(a: &str, b: &str) -> "str" {
        let difference = seconds("sub", a)? - seconds("sub", b)?;
        if difference < 0.0 {
            return Err(Diagnostic::evaluation(format!("duration.sub() result would be negative: {a} - {b}")));
        }
        text(difference)?
    }
    fn add_to_datetime(dt: &str, d: &str) -> "str" { shifted(dt, seconds("add_to_datetime", d)?)? }
    fn sub_from_datetime(dt: &str, d: &str) -> "str" { shifted(dt, -seconds("sub_from_datetime", d)?)? }
}

/// A unit may repeat, but not follow a smaller one.
fn parse(duration: &str) -> Option<f64> {
    let (mut total, mut last_size) = (None, DAY);
    for part in
        duration.trim().split_inclusive(|character: char| !character.is_ascii_digit() && character != '.')
    {
        let (amount, size) = UNITS.iter().find_map(|&(unit, size)| Some((part.strip_suffix(unit)?, size)))?;
        if size > std::mem::replace(&mut last_size, size) {
            return None;
        }
        total = Some(total.unwrap_or(0.0) + amount.parse::<f64>().ok()? * size);
    }
    total
}

fn seconds(function: &str, duration: &str) -> Result<f64> {
    parse(duration).ok_or_else(|| {
        let official = format!("{function}() invalid duration: {duration:?}");
        Diagnostic::evaluation(format!("{official}; expected amounts of d, h, m and s, in that order"))
            .caught_as(official)
    })
}

fn counted(function: &str, count: &Value, size: f64) -> Result<String> {
    match to_float(count)? {
        count @ 0.0..=f64::MAX => text(count * size),
        count => Err(Diagnostic::evaluation(format!(
            "{function}() requires a non-negative finite number, got {count}"
        ))),
    }
}

fn text(mut seconds: f64) -> Result<String> {
    if seconds >= u64::MAX as f64 {
        return Err(Diagnostic::evaluation(format!("a duration of {seconds:e} seconds is too long")));
    }
    let mut text = String::new();
    for (unit, size) in UNITS {
        let amount =
            if unit == 's' && seconds.fract() >= f64::EPSILON { seconds } else { (seconds / size).floor() };
        seconds -= amount * size;
        if amount > 0.0 {
            text.push_str(&format!("{amount}{unit}"));
        }
    }
    Ok(if text.is_empty() { "0s".into() } else { text })
}

/// To the nearest millisecond.
fn shifted(time: &str, seconds: f64) -> Result<String> {
    let start = DateTime::parse_from_rfc3339(time).map_err(|error| {
        Diagnostic::evaluation(format!("add_to_datetime() expected RFC 3339 input, got {time:?}: {error}"))
    })?;
    TimeDelta::try_milliseconds((seconds * 1e3).round() as i64)
        .and_then(|shift| start.checked_add_signed(shift))
        .map(|end| end.to_rfc3339())
        .ok_or_else(|| {
            Diagnostic::evaluation(format!("{seconds} seconds from {time} is outside the calendar"))
        })
}
