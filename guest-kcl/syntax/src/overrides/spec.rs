//! Reads an override's text.

use kcl_diagnostic::{Diagnostic, MAX_NESTING, Result, Span};

use super::Override;
use crate::ast::{EntryOperator, Expr, ExprKind, Name};
use crate::parser::parse_leading_expression;

const QUOTES: [char; 2] = ['"', '\''];

impl Override {
    pub fn parse(file: u32, text: &str) -> Result<Override> {
        let whole = Span { file, start: 0, end: text.len() as u32 };
        let malformed = || {
            let forms = "'path=value', 'path:value', 'path+=value' or 'path-'";
            Diagnostic::syntax(whole, format!("expected an override of the form {forms}, found '{text}'"))
        };
        let (path, change) = match find_operator(text) {
            Some((_, _, value_start)) if text[value_start..].trim().is_empty() => return Err(malformed()),
            Some((path, operator, value_start)) => (path, Some((operator, value(file, text, value_start)?))),
            None => (text.trim_end().strip_suffix('-').ok_or_else(malformed)?, None),
        };
        let span = Span { end: path.len() as u32, ..whole };
        let segments = split_path(path.trim()).ok_or_else(|| {
            Diagnostic::syntax(span, format!("expected a path such as a.b or a[\"b.c\"], found '{path}'"))
        })?;
        if segments.len() > MAX_NESTING {
            return Err(Diagnostic::limit(format!("expected a path of at most {MAX_NESTING} names")).at(span));
        }
        let mut names = segments.into_iter().map(|text| Name { text: text.into(), span });
        Ok(Override { name: names.next().ok_or_else(malformed)?, fields: names.collect(), change })
    }
}

/// The path, the first operator outside quotes, and where the value starts.
fn find_operator(text: &str) -> Option<(&str, EntryOperator, usize)> {
    let mut open_quote = None;
    for (offset, character) in text.char_indices() {
        let path = &text[..offset];
        match (open_quote, character) {
            (Some(quote), _) if quote == character => open_quote = None,
            (None, '"' | '\'') => open_quote = Some(character),
            (None, ':') => return Some((path, EntryOperator::Merge, offset + 1)),
            (None, '=') => {
                let appending = path.strip_suffix('+').map(|path| (path, EntryOperator::Append));
                let (path, operator) = appending.unwrap_or((path, EntryOperator::Replace));
                return Some((path, operator, offset + 1));
            }
            _ => {}
        }
    }
    None
}

fn split_path(mut path: &str) -> Option<Vec<&str>> {
    let mut segments = Vec::new();
    while !path.is_empty() {
        let (segment, rest) = match path.strip_prefix('[') {
            Some(bracketed) => {
                let quote = bracketed.chars().next().filter(|first| QUOTES.contains(first))?;
                let (key, rest) = bracketed[1..].split_once(quote)?;
                (key, rest.strip_prefix(']')?)
            }
            None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
        };
        if segment.is_empty() {
            return None;
        }
        segments.push(segment);
        path = rest.strip_prefix('.').unwrap_or(rest);
    }
    Some(segments)
}

/// KCL source, except that what has operators or is not KCL is a string: `us-east-1`, `/path`, even `-1`.
fn value(file: u32, text: &str, start: usize) -> Result<Expr> {
    let source = text[start..].trim();
    let is_meant_as_kcl =
        source.starts_with(['[', '{', '"', '\'']) || source.chars().all(|c| c.is_ascii_alphanumeric());
    match parse_leading_expression(file, text, start..text.len()) {
        Err(error) if is_meant_as_kcl => Err(error),
        Ok(Expr { kind: ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::As(..), .. }) | Err(_) => {
            let span = Span { file, start: start as u32, end: text.len() as u32 };
            Ok(Expr { kind: ExprKind::Str(source.into()), span })
        }
        parsed => parsed,
    }
}
