//! `import regex`.

mod pattern;
mod replacement;

use std::rc::Rc;

use kcl_compatibility::Switch;
use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;

pub(crate) use pattern::PatternCache;

use crate::define::{Call, builtins};
use pattern::{Engine, Match};

builtins! {
    static FUNCTIONS with call;

    fn match(string: &str, pattern: &str) -> "bool" { engine(call, pattern, string)?.is_match(string) }
    fn search(string: &str, pattern: &str) -> "bool" { engine(call, pattern, string)?.is_match(string) }
    fn compile(pattern: &str) -> "bool" { engine(call, pattern, "").is_ok() }
    fn findall(string: &str, pattern: &str) -> "[str]" {
        let engine = engine(call, pattern, string)?;
        engine.matches(string).map(|found| groups(&found?)).collect::<Result<Vec<_>>>()?
    }
    fn replace(string: &str, pattern: &str, replace: &str, count: Option<i64>) -> "str" {
        replaced(string, &*engine(call, pattern, string)?, replace, limit(count))?
    }
    fn split(string: &str, pattern: &str, maxsplit: Option<i64>) -> "[str]" {
        let cuts = limit(maxsplit);
        let mut parts = split(string, &*engine(call, pattern, string)?, cuts)?;
        if parts.len() > cuts && call.switches().meet(Switch::RegexSplit) {
            parts.pop();
        }
        parts
    }
}

fn engine(call: Call<'_>, pattern: &str, subject: &str) -> Result<Rc<Engine>> {
    call.session().patterns.engine(pattern, subject)
}

/// A count that is missing, 0 or negative sets no limit.
fn limit(count: Option<i64>) -> usize {
    count.filter(|count| *count > 0).and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX)
}

/// The whole match, unless the pattern has two groups or more.
fn groups(found: &Match<'_>) -> Result<Value> {
    if found.group_count() < 2 {
        return Ok(found.group(0).unwrap_or_default().into());
    }
    let texts = (1..=found.group_count()).map(|index| {
        found.group(index).map(Value::from).ok_or_else(|| {
            Diagnostic::evaluation(format!(
                "findall() expects every group to take part in a match, but {index} did not"
            ))
        })
    });
    Ok(texts.collect::<Result<Vec<_>>>()?.into())
}

fn replaced(subject: &str, engine: &Engine, replacement: &str, limit: usize) -> Result<String> {
    let (mut out, mut copied) = (String::with_capacity(subject.len()), 0);
    for found in engine.matches(subject).take(limit) {
        let found = found?;
        out.push_str(found.preceding(&mut copied));
        replacement::expand(&mut out, replacement, &found);
    }
    Ok(out + &subject[copied..])
}

/// Cuts at the first `limit` matches. The rest of the subject is the last part.
fn split(subject: &str, engine: &Engine, limit: usize) -> Result<Vec<Value>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in engine.matches(subject).take(limit) {
        parts.push(found?.preceding(&mut start).into());
    }
    parts.push(subject[start..].into());
    Ok(parts)
}
