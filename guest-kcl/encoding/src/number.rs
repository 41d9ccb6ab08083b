//! Numbers, which JSON and YAML write alike but for the sign of an exponent.

use kcl_compatibility::{Switch, Switches};
use kcl_value::float_text;

pub(crate) const FIRST_WITH_EXPONENT: f64 = 1e16;

pub(crate) fn write_int(out: &mut String, value: i64) {
    out.push_str(itoa::Buffer::new().format(value));
}

/// `positive_exponent` is what stands before the digits of an exponent that is not negative.
pub(crate) fn write_float(out: &mut String, value: f64, positive_exponent: &str) {
    if !value.is_finite() {
        out.push_str("null");
    } else if value.abs() >= FIRST_WITH_EXPONENT {
        out.push_str(&format!("{value:e}").replace('e', positive_exponent));
    } else if value != 0.0 && value.abs() < 1e-5 {
        out.push_str(&format!("{value:e}"));
    } else {
        out.push_str(&float_text(value));
    }
}

/// The official evaluator passes every number of a YAML text through JSON, and reads it back with a
/// parser that can miss the nearest float by one step.
pub(crate) fn through_json(value: f64) -> f64 {
    let mut text = String::new();
    write_float(&mut text, value, "e");
    serde_json::from_str(&text).unwrap_or(value)
}

/// A float that function-kcl would have passed through JSON text: as it is, unless a release is declared.
pub fn as_release_reads(value: f64, switches: &Switches) -> f64 {
    let changed = through_json(value);
    if changed != value && value.is_finite() && switches.meet(Switch::FloatDigits) { changed } else { value }
}
