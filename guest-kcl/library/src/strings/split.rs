//! Cutting a string into a list.

use kcl_value::Value;

/// The end of a string from which a method works.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Left,
    Right,
}

/// Without a separator, it cuts at each run of ASCII white space and returns no empty part.
pub(super) fn split(text: &str, separator: Option<&str>, cuts: usize, side: Side) -> Vec<Value> {
    let mut parts: Vec<Value> = match (separator, side) {
        (Some(separator), Side::Left) => {
            text.splitn(cuts.saturating_add(1), separator).map(Value::from).collect()
        }
        (Some(separator), Side::Right) => {
            text.rsplitn(cuts.saturating_add(1), separator).map(Value::from).collect()
        }
        (None, _) => words(text, cuts, side),
    };
    if side == Side::Right {
        parts.reverse();
    }
    parts
}

fn words(mut rest: &str, cuts: usize, side: Side) -> Vec<Value> {
    let is_space = |character| matches!(character, ' ' | '\t'..='\r');
    let mut words = Vec::new();
    loop {
        let cut = if side == Side::Left {
            rest = rest.trim_start_matches(is_space);
            rest.split_once(is_space)
        } else {
            rest = rest.trim_end_matches(is_space);
            rest.rsplit_once(is_space).map(|(before, word)| (word, before))
        };
        let Some((word, remainder)) = cut.filter(|_| words.len() < cuts) else { break };
        words.push(word.into());
        rest = remainder;
    }
    words.extend((!rest.is_empty()).then(|| rest.into()));
    words
}

pub(super) fn lines(mut rest: &str, keep_ends: bool) -> Vec<Value> {
    let mut lines = Vec::new();
    while !rest.is_empty() {
        let end = rest.find(['\n', '\r']).unwrap_or(rest.len());
        let next = rest.len().min(end + if rest[end..].starts_with("\r\n") { 2 } else { 1 });
        lines.push(rest[..if keep_ends { next } else { end }].into());
        rest = &rest[next..];
    }
    lines
}
