//! `import datetime`. The time zone is always UTC.

use std::fmt::Write;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;

use crate::argument::Argument;
use crate::define::{Call, builtins};

builtins! {
    static FUNCTIONS with call;

    fn ticks() -> "float" { call.session().host.now().as_secs() as f64 }
    fn date() -> "str" { formatted(call, "%Y-%m-%d %H:%M:%S", None)? }
    fn today() -> "str" { formatted(call, "%Y-%m-%d %H:%M:%S.%s", None)? }
    fn now(format: Option<&str>, ticks: Option<&Value> as "float") -> "str" {
        let ticks = ticks.map(|ticks| f64::from_value(ticks).unwrap_or(0.0));
        formatted(call, format.unwrap_or("%a %b %d %H:%M:%S %Y"), ticks)?
    }
    fn validate(date: &str, format: &str) -> "bool" {
        NaiveDateTime::parse_from_str(date, format).is_ok()
            || NaiveDate::parse_from_str(date, format).is_ok()
            || NaiveTime::parse_from_str(date, format).is_ok()
    }
    fn is_rfc3339(date: &str) -> "bool" { DateTime::parse_from_rfc3339(date).is_ok() }
    fn is_iso8601(date: &str) -> "bool" {
        DateTime::parse_from_rfc3339(date).is_ok() || is_iso_duration(date)
    }
}

/// The time that many seconds after 1970, or else the present.
fn formatted(call: Call<'_>, format: &str, ticks: Option<f64>) -> Result<String> {
    let (seconds, nanoseconds) = match ticks {
        // Before 1970 too, the fraction counts forwards.
        Some(ticks) => (ticks as i64, ((ticks.fract().abs() * 1e9).round() as u32).min(999_999_999)),
        None => {
            let now = call.session().host.now();
            (now.as_secs() as i64, now.subsec_nanos())
        }
    };
    let time = DateTime::from_timestamp(seconds, nanoseconds).ok_or_else(|| {
        Diagnostic::evaluation(format!("now() got an out-of-range 'ticks' value: {}", ticks.unwrap_or(0.0)))
    })?;
    let mut text = String::new();
    match write!(text, "{}", time.fixed_offset().format(format)) {
        Ok(()) => Ok(text),
        Err(_) => Err(Diagnostic::evaluation(format!("now() found an unknown '%' code in '{format}'"))),
    }
}

/// Such as `P1Y2M` or `PT1.5H`.
fn is_iso_duration(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('P') else { return false };
    match rest.split_once('T') {
        Some((date, time)) => !time.is_empty() && has_amounts(date, "YMWD") && has_amounts(time, "HMS"),
        None => !rest.is_empty() && has_amounts(rest, "YMWD"),
    }
}

/// Whether the text is amounts of some of those units, in their order.
fn has_amounts(text: &str, units: &str) -> bool {
    let is_digits = |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit());
    let rest = units.chars().fold(text, |rest, unit| match rest.split_once(unit) {
        Some((amount, after)) if amount.splitn(2, '.').all(is_digits) => after,
        _ => rest,
    });
    rest.is_empty()
}
