//! Compiles a pattern with the cheapest engine that gives the right answers.
//!
//! Every request compiles its patterns afresh, and Unicode classes make that slow. Where pattern
//! and subject are both ASCII, `\w` and its like mean the same without them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use fancy_regex::Expr;
use kcl_diagnostic::{Diagnostic, Result};

/// Past this many the cache starts again, so computed patterns cannot fill the memory.
const MOST_PATTERNS: usize = 256;

/// One map for ASCII subjects and one for the others.
#[derive(Default)]
pub(crate) struct PatternCache([RefCell<BTreeMap<String, Rc<Engine>>>; 2]);

impl PatternCache {
    pub(super) fn engine(&self, pattern: &str, subject: &str) -> Result<Rc<Engine>> {
        let is_ascii = subject.is_ascii();
        let mut cache = self.0[usize::from(is_ascii)].borrow_mut();
        if let Some(engine) = cache.get(pattern) {
            return Ok(engine.clone());
        }
        let engine = Rc::new(match is_ascii.then(|| Engine::for_ascii(pattern)).flatten() {
            Some(engine) => engine,
            None => Engine::full(pattern)?,
        });
        if cache.len() == MOST_PATTERNS {
            cache.clear();
        }
        cache.insert(pattern.to_owned(), engine.clone());
        Ok(engine)
    }
}

pub(super) enum Engine {
    Ascii(regex_lite::Regex),
    Full(Box<fancy_regex::Regex>),
}

impl Engine {
    /// The full engine's parser reads the pattern and spells it anew, so there is only one syntax.
    fn for_ascii(pattern: &str) -> Option<Engine> {
        // Spelling a pattern anew loses the names of its groups.
        if pattern.contains("(?P<") || pattern.contains("(?<") {
            return None;
        }
        let tree = Expr::parse_tree(pattern).ok().filter(|tree| is_regular(&tree.expr))?;
        let mut plain = String::new();
        tree.expr.to_str(&mut plain, 0);
        // Unicode folds a few other letters to ASCII ones, and an escape can spell them.
        let is_ascii = plain.is_ascii() && !["\\x", "\\u", "\\U"].iter().any(|escape| plain.contains(escape));
        is_ascii.then(|| regex_lite::Regex::new(&plain).ok().map(Engine::Ascii))?
    }

    fn full(pattern: &str) -> Result<Engine> {
        match fancy_regex::Regex::new(pattern) {
            Ok(regex) => Ok(Engine::Full(Box::new(regex))),
            Err(error) => {
                Err(Diagnostic::evaluation(format!("invalid regular expression '{pattern}': {error}")))
            }
        }
    }

    /// False also where the search backtracks too much, as in the official evaluator.
    pub fn is_match(&self, subject: &str) -> bool {
        match self {
            Engine::Ascii(regex) => regex.is_match(subject),
            Engine::Full(regex) => regex.is_match(subject).unwrap_or(false),
        }
    }

    /// The caller stops at the first error, which would otherwise repeat.
    pub fn matches<'a>(&'a self, subject: &'a str) -> Box<dyn Iterator<Item = Result<Match<'a>>> + 'a> {
        match self {
            Engine::Ascii(regex) => Box::new(regex.captures_iter(subject).map(|groups| {
                let range = groups.get(0).map_or(0..0, |whole| whole.range());
                Ok(Match { range, groups: Groups::Ascii(groups) })
            })),
            Engine::Full(regex) => Box::new(regex.captures_iter(subject).map(move |groups| {
                let groups = groups.map_err(|_| {
                    Diagnostic::evaluation(format!("the regular expression '{regex}' backtracks too much"))
                })?;
                let range = groups.get(0).map_or(0..0, |whole| whole.range());
                Ok(Match { range, groups: Groups::Full(groups) })
            })),
        }
    }
}

/// Whether it needs no backtracking. The parser bounds the depth of the tree.
fn is_regular(expression: &Expr) -> bool {
    match expression {
        Expr::Concat(parts) | Expr::Alt(parts) => parts.iter().all(is_regular),
        Expr::Group(child) | Expr::Repeat { child, .. } => is_regular(child),
        Expr::Empty | Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => true,
        Expr::StartText | Expr::EndText | Expr::StartLine | Expr::EndLine => true,
        _ => false,
    }
}

pub(super) struct Match<'a> {
    pub range: Range<usize>,
    groups: Groups<'a>,
}

enum Groups<'a> {
    Ascii(regex_lite::Captures<'a>),
    Full(fancy_regex::Captures<'a>),
}

impl Match<'_> {
    /// Not counting group 0, the whole match.
    pub fn group_count(&self) -> usize {
        match &self.groups {
            Groups::Ascii(groups) => groups.len() - 1,
            Groups::Full(groups) => groups.len() - 1,
        }
    }

    pub fn group(&self, index: usize) -> Option<&str> {
        match &self.groups {
            _ if index > self.group_count() => None,
            Groups::Ascii(groups) => Some(groups.get(index)?.as_str()),
            Groups::Full(groups) => Some(groups.get(index)?.as_str()),
        }
    }

    pub fn named(&self, name: &str) -> Option<&str> {
        match &self.groups {
            Groups::Ascii(_) => None,
            Groups::Full(groups) => Some(groups.name(name)?.as_str()),
        }
    }
}
