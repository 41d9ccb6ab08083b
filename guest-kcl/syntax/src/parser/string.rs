//! Strings, and the expressions in their `${...}`.

use std::ops::Range;
use std::rc::Rc;

use kcl_compatibility::{Compatibility, Switch};
use kcl_diagnostic::{Diagnostic, Result, Span};

use super::Parser;
use crate::ast::{ExprKind, Rendering, StringPart};
use crate::dedent::dedent;
use crate::literal;
use crate::token::Kind;

impl Parser<'_> {
    fn is_long_string(&self) -> bool {
        matches!(self.peek(), Kind::Str { long: true, .. })
    }

    /// The text between the next token's quotes, and whether the string is raw.
    fn string_contents(&self) -> (Range<usize>, bool) {
        let raw = matches!(self.peek(), Kind::Str { raw: true, .. });
        let quotes = if self.is_long_string() { 3 } else { 1 };
        let token = self.token();
        (token.start as usize + usize::from(raw) + quotes..token.end as usize - quotes, raw)
    }

    /// A string in which `${` means nothing: a type, or an attribute's name.
    pub(super) fn plain_string(&mut self) -> Result<Rc<str>> {
        let (contents, raw) = self.string_contents();
        let contents = &self.text[contents];
        let value =
            if raw { Ok(literal::normalize_line_ends(contents)) } else { literal::unescape(contents) };
        let (is_long, span) = (self.is_long_string(), self.advance());
        let value = value.map_err(|message| Diagnostic::syntax(span, message))?;
        if !is_long {
            return Ok(value.into());
        }
        let mut pieces = [value.into_owned()];
        self.trim_margin(&mut pieces, span);
        Ok(pieces[0].as_str().into())
    }

    pub(super) fn string(&mut self) -> Result<ExprKind> {
        let (contents, raw) = self.string_contents();
        if raw || !self.text[contents.clone()].contains("${") {
            return self.plain_string().map(ExprKind::Str);
        }
        let (is_long, whole) = (self.is_long_string(), self.advance());
        let unescape = |text: &str| match literal::unescape(text) {
            Ok(text) => Ok(text.replace("\\${", "${")),
            Err(message) => Err(Diagnostic::syntax(whole, message)),
        };
        let (mut pieces, mut values, mut piece) = (Vec::new(), Vec::new(), String::new());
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
                piece += &unescape(&self.text[position..end])?;
            } else {
                pieces.push(std::mem::take(&mut piece) + &unescape(before)?);
                values.push(self.interpolated(inside_range)?);
            }
            position = end;
        }
        pieces.push(piece + &unescape(&self.text[position..contents.end])?);
        if is_long {
            self.trim_margin(&mut pieces, whole);
        }
        let (mut parts, mut values) = (Vec::new(), values.into_iter());
        for piece in pieces {
            parts.extend((!piece.is_empty()).then(|| StringPart::Text(piece.into())));
            parts.extend(values.next());
        }
        Ok(ExprKind::Interpolation(parts))
    }

    /// Dedents a triple-quoted string, unless it is on one line or the declared release does otherwise.
    fn trim_margin(&mut self, pieces: &mut [String], span: Span) {
        let mut dedented = pieces.to_vec();
        dedent(&mut dedented);
        if dedented == pieces {
            return;
        }
        let is_block = self.text[span.start as usize..span.end as usize].contains('\n');
        let switch = if is_block { Switch::StringMargin } else { Switch::OneLineString };
        if self.compatibility == Compatibility::None {
            self.differences.push((switch, span));
        }
        if is_block != self.compatibility.has(switch) {
            pieces.swap_with_slice(&mut dedented);
        }
    }

    fn interpolated(&mut self, inside: Range<usize>) -> Result<StringPart> {
        let mut inner = Parser::new(self.file, self.text, inside.clone(), self.compatibility)?;
        inner.depth = self.depth;
        let value = inner.expression()?;
        self.reach(inner.deepest)?;
        self.differences.append(&mut inner.differences);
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
