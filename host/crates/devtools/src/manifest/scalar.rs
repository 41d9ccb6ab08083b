//! What an unquoted scalar means. Kubernetes reads YAML 1.1, in which `no` is false and `0644` is octal.

use serde_json::Value as Json;

/// None for infinity and NaN, which no Kubernetes object can hold.
pub(super) fn resolve(text: &str) -> Option<Json> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => return None,
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Json> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let text =
        if text.starts_with('.') { text.to_owned() } else { text.replace('_', "") }.to_ascii_lowercase();
    integer(&text).or_else(|| {
        let float = text.parse().ok().filter(|float: &f64| float.is_finite())?;
        let is_whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
        Some(if is_whole { (float as i64).into() } else { float.into() })
    })
}

fn integer(text: &str) -> Option<Json> {
    let (radix, digits) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, unsigned(text).strip_prefix(prefix)?)))?;
    let magnitude = i64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude }.into())
}
