//! Compiles a pattern with the cheapest engine that gives the right answers.
//!
//! Every request compiles its patterns afresh, and Unicode classes make that slow. Where pattern
//! and subject are both ASCII, `\w` and its like mean the same without them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use fancy_regex::Expr;
use kcl_diagnostic::{Diagnostic, Result};
use memchr::memmem::Finder;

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
        let engine = Rc::new(Engine::new(pattern, is_ascii)?);
        if cache.len() == MOST_PATTERNS {
            cache.clear();
        }
        cache.insert(pattern.to_owned(), engine.clone());
        Ok(engine)
    }
}

pub(super) struct Engine {
    regex: Regex,
    /// The number of each group that has a name.
    names: HashMap<String, usize>,
}

enum Regex {
    /// The pattern matches one text, which is not empty.
    Literal(Box<Finder<'static>>),
    Ascii(regex_lite::Regex),
    Full(Box<fancy_regex::Regex>),
}

impl Engine {
    /// The full engine's parser reads the pattern and spells it anew, so there is only one syntax.
    fn new(pattern: &str, for_ascii: bool) -> Result<Engine> {
        let invalid =
            |error| Diagnostic::evaluation(format!("invalid regular expression '{pattern}': {error}"));
        let mut tree = Expr::parse_tree(pattern).map_err(invalid)?;
        if refers_to_open_group(&tree.expr, &mut vec![0], &mut 0) {
            let problem = "a group refers to itself";
            return Err(Diagnostic::evaluation(format!("invalid regular expression '{pattern}': {problem}")));
        }
        if let Some(text) = literal(&tree.expr).filter(|text| !text.is_empty()) {
            let regex = Regex::Literal(Box::new(Finder::new(&text).into_owned()));
            return Ok(Engine { regex, names: tree.named_groups });
        }
        let (mut respelt, is_regular) = (String::new(), prepare(&mut tree.expr));
        if is_regular {
            tree.expr.to_str(&mut respelt, 0);
        }
        // Unicode folds a few other letters to ASCII ones, and an escape can spell them.
        let is_ascii =
            respelt.is_ascii() && !["\\x", "\\u", "\\U"].iter().any(|escape| respelt.contains(escape));
        let regex = match (is_regular && is_ascii && for_ascii).then(|| regex_lite::Regex::new(&respelt)) {
            Some(Ok(regex)) => Regex::Ascii(regex),
            _ => {
                let regex = fancy_regex::Regex::new(if is_regular { &respelt } else { pattern });
                Regex::Full(Box::new(regex.map_err(invalid)?))
            }
        };
        Ok(Engine { regex, names: tree.named_groups })
    }

    /// False also where the search backtracks too much, as in the official evaluator.
    pub fn is_match(&self, subject: &str) -> bool {
        match &self.regex {
            Regex::Literal(finder) => finder.find(subject.as_bytes()).is_some(),
            Regex::Ascii(regex) => regex.is_match(subject),
            Regex::Full(regex) => regex.is_match(subject).unwrap_or(false),
        }
    }

    /// The caller stops at the first error, which would otherwise repeat.
    pub fn matches<'a>(&'a self, subject: &'a str) -> Box<dyn Iterator<Item = Result<Match<'a>>> + 'a> {
        let found = move |groups| Match { subject, groups, names: &self.names };
        match &self.regex {
            Regex::Literal(finder) => Box::new(
                finder
                    .find_iter(subject.as_bytes())
                    .map(move |start| Ok(found(vec![Some(start..start + finder.needle().len())]))),
            ),
            Regex::Ascii(regex) => Box::new(
                regex
                    .captures_iter(subject)
                    .map(move |groups| Ok(found(groups.iter().map(|group| Some(group?.range())).collect()))),
            ),
            Regex::Full(regex) => Box::new(regex.captures_iter(subject).map(move |groups| match groups {
                Ok(groups) => Ok(found(groups.iter().map(|group| Some(group?.range())).collect())),
                Err(_) => Err(Diagnostic::evaluation(format!(
                    "the regular expression '{regex}' backtracks too much"
                ))),
            })),
        }
    }
}

fn literal(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Literal { val, casei: false } => Some(val.clone()),
        Expr::Concat(parts) => parts.iter().map(literal).collect(),
        _ => None,
    }
}

/// Says whether the expression needs no backtracking, and moves each empty alternative to the end,
/// where the official evaluator tries it. The parser bounds the depth of the tree.
fn prepare(expression: &mut Expr) -> bool {
    match expression {
        Expr::Alt(parts) => {
            parts.sort_by_key(|part| matches!(part, Expr::Empty));
            parts.iter_mut().all(prepare)
        }
        Expr::Concat(parts) => parts.iter_mut().all(prepare),
        Expr::Group(child) | Expr::Repeat { child, .. } => prepare(child),
        Expr::Empty | Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => true,
        Expr::StartText | Expr::EndText | Expr::StartLine | Expr::EndLine => true,
        _ => false,
    }
}

/// The full engine would panic on such a backreference. `count` is the number of groups so far.
fn refers_to_open_group(expression: &Expr, open: &mut Vec<usize>, count: &mut usize) -> bool {
    match expression {
        Expr::Backref(group) => open.contains(group),
        Expr::Group(child) => {
            *count += 1;
            open.push(*count);
            let found = refers_to_open_group(child, open, count);
            open.pop();
            found
        }
        Expr::Alt(parts) | Expr::Concat(parts) => {
            parts.iter().any(|part| refers_to_open_group(part, open, count))
        }
        Expr::Repeat { child, .. } | Expr::LookAround(child, _) | Expr::AtomicGroup(child) => {
            refers_to_open_group(child, open, count)
        }
        _ => false,
    }
}

pub(super) struct Match<'a> {
    subject: &'a str,
    /// The first is the whole match.
    groups: Vec<Option<Range<usize>>>,
    names: &'a HashMap<String, usize>,
}

impl Match<'_> {
    /// The text from `start` up to the match. Then `start` moves past the match.
    pub fn preceding(&self, start: &mut usize) -> &str {
        let whole = self.groups.first().cloned().flatten().unwrap_or_default();
        self.subject.get(std::mem::replace(start, whole.end)..whole.start).unwrap_or_default()
    }

    /// Not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.groups.len().saturating_sub(1)
    }

    pub fn group(&self, number: usize) -> Option<&str> {
        self.subject.get(self.groups.get(number)?.clone()?)
    }

    pub fn named(&self, name: &str) -> Option<&str> {
        self.group(*self.names.get(name)?)
    }
}
