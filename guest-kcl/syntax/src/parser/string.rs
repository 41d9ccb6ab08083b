//! Strings, and the expressions in their `${...}`.

use std::ops::Range;
use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Result, Span};

use super::Parser;
use crate::ast::{ExprKind, Rendering, StringPart};
use crate::literal;
use crate::token::Kind;

impl Parser<'_> {
    /// The text between the next token's quotes, and whether the string is raw.
    fn string_contents(&self) -> (Range<usize>, bool) {
        let raw = matches!(self.peek(), Kind::Str { raw: true, .. });
        let quotes = if matches!(self.peek(), Kind::Str { long: true, .. }) { 3 } else { 1 };
        let token = self.token();
        (token.start as usize + usize::from(raw) + quotes..token.end as usize - quotes, raw)
    }

    /// A string in which `${` means nothing: a type, or an attribute's name.
    pub(super) fn plain_string(&mut self) -> Result<Rc<str>> {
        let (contents, raw) = self.string_contents();
        let contents = &self.text[contents];
        let value =
            if raw { Ok(literal::normalize_line_ends(contents)) } else { literal::unescape(contents) };
        let span = self.advance();
        value.map(Rc::from).map_err(|message| Diagnostic::syntax(span, message))
    }

    pub(super) fn string(&mut self) -> Result<ExprKind> {
        let (contents, raw) = self.string_contents();
        if raw || !self.text[contents.clone()].contains("${") {
            return self.plain_string().map(ExprKind::Str);
        }
        let whole = self.advance();
        let text_part = |text: &str| match literal::unescape(text) {
            Ok(text) => Ok(StringPart::Text(text.replace("\\${", "${").into())),
            Err(message) => Err(Diagnostic::syntax(whole, message)),
        };
        let mut parts = Vec::new();
        let mut position = contents.start;
        while let Some((before, after)) = self.text[position..contents.end].split_once("${") {
            let opening = position + before.len();
            let Some((inside, _)) = after.split_once('}') else {
                let span = Span { start: opening as u32, end: opening as u32 + 2, ..whole };
                return Err(Diagnostic::syntax(
                    span,
                    "expected '}' to close this '${', found the string's end",
                ));
            };
            let inside_range = opening + 2..opening + 2 + inside.len();
            let end = inside_range.end + 1;
            // Any backslash before `${` escapes it, even one that is itself escaped.
            if before.ends_with('\\') {
                parts.push(text_part(&self.text[position..end])?);
            } else {
                if !before.is_empty() {
                    parts.push(text_part(before)?);
                }
                parts.push(self.interpolated(inside_range)?);
            }
            position = end;
        }
        if position < contents.end {
            parts.push(text_part(&self.text[position..contents.end])?);
        }
        Ok(ExprKind::Interpolation(parts))
    }

    fn interpolated(&mut self, inside: Range<usize>) -> Result<StringPart> {
        let mut inner = Parser::new(self.file, self.text, inside.clone())?;
        inner.depth = self.depth;
        let value = inner.expression()?;
        self.reach(inner.deepest)?;
        if inner.peek() != Kind::Colon {
            inner.skip_layout();
            inner.expect(Kind::End, "'}'")?;
            return Ok(StringPart::Value(value, Rendering::Plain));
        }
        let span = Span { end: inside.end as u32, ..inner.span() };
        let format = self.text[span.start as usize + 1..inside.end].trim_start();
        match &*format.to_lowercase() {
            "#json" => Ok(StringPart::Value(value, Rendering::Json)),
            "#yaml" => Ok(StringPart::Value(value, Rendering::Yaml)),
            _ => Err(Diagnostic::syntax(
                span,
                format!("expected the format '#json' or '#yaml', found '{format}'"),
            )),
        }
    }
}
