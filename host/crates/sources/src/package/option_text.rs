//! Turns the `value` of an entry of `kcl_options` into the text of a `-D` option.
//!
//! Two programs do this upstream, and they disagree. A program must see what it saw there.

use std::collections::BTreeMap;

use fkw_fetch::Result;

use super::yaml::{Node, Yaml};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// The official evaluator's, for `eval`: always JSON, with sorted keys.
    Evaluator,
    /// function-kcl's. A scalar is handed over bare, so `"1"` becomes a number. Whole floats become
    /// integers. A map keeps its order, but a list's maps are sorted. Numbers are YAML 1.1's.
    Function,
}

enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(&'a str),
}

pub(super) fn option_text(node: &Node, dialect: Dialect, sort_keys: bool) -> Result<String> {
    if let (Dialect::Function, Some(scalar)) = (dialect, resolve(node, dialect)) {
        match scalar {
            Scalar::Text(text) => return Ok(text.to_owned()),
            Scalar::Null => return Ok("<nil>".to_owned()),
            Scalar::Float(number) if number.abs() >= 1e6 && number.is_finite() => {
                return Ok(format!("{number:e}"));
            }
            _ => {}
        }
    }
    let sorted = sort_keys || dialect == Dialect::Evaluator || matches!(node.value, Yaml::List(_));
    let mut writer = Writer { json: String::new(), dialect, sorted };
    writer.node(node)?;
    Ok(writer.json)
}

struct Writer {
    json: String,
    dialect: Dialect,
    sorted: bool,
}

impl Writer {
    fn node(&mut self, node: &Node) -> Result<()> {
        match (&node.value, resolve(node, self.dialect)) {
            (_, Some(Scalar::Integer(number)))
                if i64::try_from(number).is_err() && u64::try_from(number).is_err() =>
            {
                return Err(node.error("the integer does not fit in 64 bits"));
            }
            (_, Some(scalar)) => self.scalar(scalar),
            (Yaml::List(items), _) => self.members(['[', ']'], items.iter().map(|item| (None, &**item)))?,
            (Yaml::Map(entries), _) => {
                let entries = entries.iter().map(|[key, value]| (key.scalar(), &**value));
                if self.sorted {
                    self.members(['{', '}'], entries.collect::<BTreeMap<_, _>>().into_iter())?;
                } else {
                    self.members(['{', '}'], entries)?;
                }
            }
            (Yaml::Plain(_) | Yaml::Text(_), None) => {}
        }
        Ok(())
    }

    fn members<'a>(
        &mut self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'a str>, &'a Node)>,
    ) -> Result<()> {
        self.json.push(open);
        for (index, (key, value)) in members.enumerate() {
            if index > 0 {
                self.json.push(',');
            }
            if let Some(key) = key {
                self.scalar(Scalar::Text(key));
                self.json.push(':');
            }
            self.node(value)?;
        }
        self.json.push(close);
        Ok(())
    }

    fn scalar(&mut self, scalar: Scalar<'_>) {
        self.json += &match scalar {
            Scalar::Null => "null".to_owned(),
            Scalar::Bool(value) => value.to_string(),
            Scalar::Integer(number) => number.to_string(),
            Scalar::Float(number) if self.dialect == Dialect::Function && number.abs() < 1e21 => {
                number.to_string()
            }
            Scalar::Float(number) => serde_json::Value::from(number).to_string(),
            Scalar::Text(text) => serde_json::Value::from(text).to_string(),
        };
    }
}

fn resolve(node: &Node, dialect: Dialect) -> Option<Scalar<'_>> {
    let Yaml::Plain(text) = &node.value else { return node.scalar().map(Scalar::Text) };
    Some(match text.as_str() {
        _ if node.is_null() => Scalar::Null,
        "true" | "True" | "TRUE" => Scalar::Bool(true),
        "false" | "False" | "FALSE" => Scalar::Bool(false),
        text => number(text, dialect).unwrap_or(Scalar::Text(text)),
    })
}

fn number(text: &str, dialect: Dialect) -> Option<Scalar<'static>> {
    let (sign, unsigned) =
        text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    if matches!(unsigned, ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN") {
        // JSON has neither.
        return Some(Scalar::Null);
    }
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let unsigned = if dialect == Dialect::Function { unsigned.replace('_', "") } else { unsigned.to_owned() };
    let padded =
        unsigned.len() > 1 && unsigned.starts_with('0') && unsigned.bytes().all(|byte| byte.is_ascii_digit());
    let (radix, digits) = match unsigned.split_at_checked(2) {
        _ if padded && dialect == Dialect::Evaluator => return None,
        _ if padded => (8, unsigned.as_str()),
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, unsigned.as_str()),
    };
    let integer = i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']));
    let float = || unsigned.parse::<f64>().ok().filter(|number| number.is_finite());
    integer
        .map(|number| Scalar::Integer(i128::from(sign) * number))
        .or_else(|| Some(Scalar::Float(f64::from(sign) * float()?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::package::yaml;

    #[test]
    fn each_dialect_gives_its_own_text() {
        for (value, evaluator, function) in [
            ("abc", r#""abc""#, "abc"),
            ("'123'", r#""123""#, "123"),
            ("!!str 1", r#""1""#, "1"),
            ("yes", r#""yes""#, "yes"),
            ("TRUE", "true", "true"),
            ("~", "null", "<nil>"),
            ("1.0", "1.0", "1"),
            ("1e3", "1000.0", "1000"),
            ("2e6", "2000000.0", "2e6"),
            ("-.5", "-0.5", "-0.5"),
            ("-0x1f", "-31", "-31"),
            ("017", r#""017""#, "15"),
            ("1_000", r#""1_000""#, "1000"),
            ("2020-01-01", r#""2020-01-01""#, "2020-01-01"),
            ("1.2.3", r#""1.2.3""#, "1.2.3"),
            ("{z: 2.0, 1: [é]}", r#"{"1":["é"],"z":2.0}"#, r#"{"z":2,"1":["é"]}"#),
            (
                "[&x {b: 1, a: ~}, *x]",
                r#"[{"a":null,"b":1},{"a":null,"b":1}]"#,
                r#"[{"a":null,"b":1},{"a":null,"b":1}]"#,
            ),
        ] {
            let node = yaml::parse(value).unwrap().unwrap();
            assert_eq!(option_text(&node, Dialect::Evaluator, false).unwrap(), evaluator, "{value}");
            assert_eq!(option_text(&node, Dialect::Function, false).unwrap(), function, "{value}");
        }
    }
}
