//! What follows the colon in a field of `str.format`:
//! `[[fill]align][sign][#][0][width][separator][.precision][code]`.

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::{Value, float_text};

use crate::define::Call;
use crate::memory::push_repeated;

/// No float has more digits after its point than this, so any further ones are zeros.
const MAX_DECIMALS: u64 = 1100;

/// Only strings and numbers heed the specifier.
pub(super) fn write(out: &mut String, value: &Value, text: &str, call: Call<'_>) -> Result<()> {
    let parsed = || {
        Specifier::parse(text).ok_or_else(|| {
            Diagnostic::evaluation(format!("invalid format specifier '{text}'"))
                .caught_as("Invalid format specifier")
        })
    };
    match value {
        Value::Str(string) if !text.is_empty() => {
            // The older releases ignore a string's specifier, so they accept one that makes no sense.
            let mut formatted = String::new();
            let is_changed = Specifier::parse(text).is_some_and(|found| found.string(&mut formatted, string))
                && formatted != **string
                && !call.switches().meet(Switch::UnpaddedFormat);
            out.push_str(if is_changed { &formatted } else { string });
            Ok(())
        }
        Value::Int(int) if !text.is_empty() => parsed()?.int(out, *int),
        Value::Float(float) => parsed()?.float(out, *float),
        other => call.for_text(other).write_text(out),
    }
}

struct Specifier {
    fill: char,
    align: Option<char>,
    sign: Option<char>,
    alternate: bool,
    width: u64,
    separator: Option<char>,
    precision: Option<u64>,
    code: Option<char>,
}

impl Specifier {
    fn parse(text: &str) -> Option<Specifier> {
        const ALIGNMENTS: &str = "<>^=";
        let rest =
            &mut ["!r", "!s", "!a", "!b"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
        let mut characters = rest.chars();
        let mut fill =
            characters.next().filter(|_| characters.as_str().starts_with(|next| ALIGNMENTS.contains(next)));
        if fill.is_some() {
            *rest = characters.as_str();
        }
        let mut align = take(rest, ALIGNMENTS);
        let (sign, alternate) = (take(rest, "+- "), take(rest, "#").is_some());
        if take(rest, "0").is_some() && fill.is_none() {
            (fill, align) = (Some('0'), align.or(Some('=')));
        }
        let (width, separator) = (take_number(rest).unwrap_or(0), take(rest, ",_"));
        let precision = if take(rest, ".").is_some() { Some(take_number(rest)?) } else { None };
        let code = take(rest, "sbcdoxXneEfFgG%");
        let fill = fill.unwrap_or(' ');
        rest.is_empty().then_some(Specifier {
            fill,
            align,
            sign,
            alternate,
            width,
            separator,
            precision,
            code,
        })
    }

    /// Returns false, and writes nothing, if the specifier is one for numbers.
    fn string(&self, out: &mut String, text: &str) -> bool {
        let applies = matches!(self, Specifier { sign: None, alternate: false, code: None | Some('s'), .. })
            && self.align != Some('=');
        if applies {
            let cut = self.precision.and_then(|length| text.char_indices().nth(length.try_into().ok()?));
            self.pad(out, "", cut.map_or(text, |(end, _)| &text[..end]), '<');
        }
        applies
    }

    fn int(&self, out: &mut String, int: i64) -> Result<()> {
        let magnitude = int.unsigned_abs();
        let (prefix, digits) = match self.code.unwrap_or('d') {
            'd' | 'n' => ("", magnitude.to_string()),
            'b' => ("0b", format!("{magnitude:b}")),
            'o' => ("0o", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0x", format!("{magnitude:X}")),
            'e' | 'E' | 'f' | 'F' | '%' => {
                // The official evaluator formats the float, and then the result as if it were digits.
                let mut as_float = String::new();
                self.float(&mut as_float, int as f64)?;
                ("", as_float)
            }
            code => return Err(unknown_code(code, "int")),
        };
        let digits = self.grouped(digits, if prefix.is_empty() { 3 } else { 4 })?;
        self.pad(out, self.sign(int < 0), &[if self.alternate { prefix } else { "" }, &digits].concat(), '>');
        Ok(())
    }

    fn float(&self, out: &mut String, float: f64) -> Result<()> {
        let (magnitude, precision) = (float.abs(), self.precision.unwrap_or(6));
        let mut digits = match self.code {
            Some(code @ ('s' | 'b' | 'c' | 'd' | 'o' | 'x' | 'X' | 'n')) => {
                return Err(unknown_code(code, "float"));
            }
            _ if float.is_nan() => "nan".into(),
            _ if float.is_infinite() => "inf".into(),
            Some('f' | 'F') => fixed(magnitude, precision),
            Some('%') => fixed(magnitude * 100.0, precision),
            Some('e' | 'E') => scientific(magnitude, precision),
            Some(_) => general(magnitude, precision.clamp(1, MAX_DECIMALS)),
            None if magnitude == 0.0 || (1e-4..1e16).contains(&magnitude) => float_text(magnitude),
            None => {
                let (mantissa, exponent) = split_exponent(format!("{magnitude:e}"));
                with_exponent(mantissa, exponent)
            }
        };
        match self.code {
            Some('E' | 'F' | 'G') => digits.make_ascii_uppercase(),
            Some('%') => digits.push('%'),
            _ => {}
        }
        self.pad(out, self.sign(float.is_sign_negative() && !float.is_nan()), &self.grouped(digits, 3)?, '>');
        Ok(())
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match self.sign {
            _ if is_negative => "-",
            Some('+') => "+",
            Some(' ') => " ",
            _ => "",
        }
    }

    /// Separates whatever stands before the point, into groups of `size`.
    fn grouped(&self, digits: String, size: usize) -> Result<String> {
        let Some(separator) = self.separator else { return Ok(digits) };
        if let Some(code @ ('e' | 'E' | 'g' | 'G' | '%')) = self.code {
            return Err(Diagnostic::evaluation(format!("format code '{code}' takes no '{separator}'")));
        }
        let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
        let (mut grouped, length) = (String::new(), whole.chars().count());
        for (position, digit) in whole.chars().enumerate() {
            if position > 0 && (length - position) % size == 0 {
                grouped.push(separator);
            }
            grouped.push(digit);
        }
        Ok(grouped + fraction)
    }

    fn pad(&self, out: &mut String, sign: &str, body: &str, usual_align: char) {
        let padding = self.width.saturating_sub((sign.len() + body.chars().count()) as u64);
        let (before, between, after) = match self.align.unwrap_or(usual_align) {
            '<' => (0, 0, padding),
            '>' => (padding, 0, 0),
            '=' => (0, padding, 0),
            _ => (padding / 2, 0, padding.div_ceil(2)),
        };
        for (count, text) in [(before, sign), (between, body), (after, "")] {
            push_repeated(out, self.fill, count);
            out.push_str(text);
        }
    }
}

fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let taken = rest.chars().next().filter(|first| choices.contains(*first))?;
    *rest = &rest[taken.len_utf8()..];
    Some(taken)
}

fn take_number(rest: &mut &str) -> Option<u64> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let number = digits.parse().ok()?;
    *rest = after;
    Some(number)
}

fn unknown_code(code: char, type_name: &str) -> Diagnostic {
    Diagnostic::evaluation(format!("Unknown format code '{code}' for object of type '{type_name}'"))
}

fn fixed(magnitude: f64, precision: u64) -> String {
    let mut digits = format!("{magnitude:.*}", precision.min(MAX_DECIMALS) as usize);
    push_repeated(&mut digits, '0', precision.saturating_sub(MAX_DECIMALS));
    digits
}

fn scientific(magnitude: f64, precision: u64) -> String {
    let (mut mantissa, exponent) =
        split_exponent(format!("{magnitude:.*e}", precision.min(MAX_DECIMALS) as usize));
    push_repeated(&mut mantissa, '0', precision.saturating_sub(MAX_DECIMALS));
    with_exponent(mantissa, exponent)
}

/// That many significant digits, less trailing zeros, with an exponent only if it is needed.
fn general(magnitude: f64, significant: u64) -> String {
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
            .to_owned()
    };
    let (mantissa, exponent) = split_exponent(format!("{magnitude:.*e}", significant as usize - 1));
    if (-4..significant as i64).contains(&exponent) {
        trimmed(&fixed(magnitude, (significant as i64 - 1 - exponent) as u64))
    } else {
        with_exponent(trimmed(&mantissa), exponent)
    }
}

fn split_exponent(mut text: String) -> (String, i64) {
    let exponent = text.split_off(text.find('e').unwrap_or(text.len()));
    (text, exponent.trim_start_matches('e').parse().unwrap_or(0))
}

fn with_exponent(mantissa: String, exponent: i64) -> String {
    mantissa + &format!("e{exponent:+03}")
}
