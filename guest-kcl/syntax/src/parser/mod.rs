//! A recursive-descent parser that stops at the first error.

mod collection;
mod expression;
mod layout;
mod operand;
mod schema;
mod statement;
mod string;
mod types;

use std::ops::Range;

use kcl_compatibility::{Compatibility, Switch};
use kcl_diagnostic::{Diagnostic, MAX_NESTING, Result, Span};

use crate::ast::{DottedName, Expr, Module, Name, Type};
use crate::token::{Keyword, Kind, Token};
use crate::{encoding, lexer};

/// Parses one file. Spans count bytes of `source`, a byte-order mark included.
pub fn parse_module(file: u32, source: &[u8], compatibility: Compatibility) -> Result<Module> {
    layout::parse(file, encoding::decode(file, source)?, compatibility)
}

/// Parses a type on its own, such as `[str] | {str:int}`.
pub fn parse_type(text: &str) -> Result<Type> {
    let mut parser = Parser::new(0, text, 0..text.len(), Compatibility::None)?;
    let parsed = parser.type_expression()?;
    parser.expect(Kind::End, "the end of the type")?;
    Ok(parsed)
}

/// Parses the expression that `range` starts with, and ignores the rest.
pub fn parse_leading_expression(file: u32, text: &str, range: Range<usize>) -> Result<Expr> {
    Parser::new(file, text, range, Compatibility::None)?.expression()
}

/// What a step down the tree counts towards `MAX_DEPTH`.
#[derive(Clone, Copy)]
enum Descent {
    /// A member, a call or a subscript, of which a chain of methods has two for each.
    Suffix = 1,
    /// The next link of a chain of `elif`s or conditionals, which people do not see as nesting.
    Link = 2,
    Level = 8,
}

/// The outermost expression is not nested in anything, so it gets a level of its own.
const MAX_DEPTH: usize = (MAX_NESTING + 1) * Descent::Level as usize;

struct Parser<'a> {
    file: u32,
    text: &'a str,
    tokens: Vec<Token>,
    position: usize,
    /// Where the last token that was not layout ended.
    last_end: u32,
    depth: usize,
    /// The greatest depth within the operand being parsed. Each suffix pushes all of it down.
    deepest: usize,
    compatibility: Compatibility,
    differences: Vec<(Switch, Span)>,
}

impl<'a> Parser<'a> {
    fn new(
        file: u32,
        text: &'a str,
        range: Range<usize>,
        compatibility: Compatibility,
    ) -> Result<Parser<'a>> {
        Ok(Parser::of_tokens(file, text, lexer::tokenize(file, text, range)?, compatibility))
    }

    fn of_tokens(file: u32, text: &'a str, tokens: Vec<Token>, compatibility: Compatibility) -> Parser<'a> {
        let differences = Vec::new();
        Parser {
            file,
            text,
            tokens,
            position: 0,
            last_end: 0,
            depth: 0,
            deepest: 0,
            compatibility,
            differences,
        }
    }

    fn token(&self) -> Token {
        self.tokens[self.position]
    }

    fn peek(&self) -> Kind {
        self.token().kind
    }

    fn peek_ahead(&self, count: usize) -> Kind {
        self.tokens.get(self.position + count).map_or(Kind::End, |token| token.kind)
    }

    /// The token after the `closing` bracket that matches the next token.
    fn after_brackets(&self, closing: Kind) -> Kind {
        let opening = self.peek();
        let mut open = 0;
        let offset = self.tokens[self.position..].iter().position(|token| {
            open += i32::from(token.kind == opening) - i32::from(token.kind == closing);
            open == 0
        });
        offset.map_or(Kind::End, |offset| self.peek_ahead(offset + 1))
    }

    fn span(&self) -> Span {
        Span { file: self.file, start: self.token().start, end: self.token().end }
    }

    /// From `first` to the last token consumed.
    fn span_from(&self, first: Span) -> Span {
        Span { end: self.last_end.max(first.start), ..first }
    }

    fn token_text(&self) -> &'a str {
        &self.text[self.token().start as usize..self.token().end as usize]
    }

    fn advance(&mut self) -> Span {
        let span = self.span();
        if !self.peek().is_layout() {
            self.last_end = span.end;
        }
        if self.peek() != Kind::End {
            self.position += 1;
        }
        span
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek() == kind;
        if found {
            self.advance();
        }
        found
    }

    fn at_keyword(&self, keyword: Keyword) -> bool {
        self.peek() == Kind::Keyword(keyword)
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(Kind::Keyword(keyword))
    }

    fn expect(&mut self, kind: Kind, expected: &str) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Parses what follows `marker`, if that is the next token.
    fn after<T>(&mut self, marker: Kind, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(marker).then(|| parse(self)).transpose()
    }

    /// Skips line breaks and indentation, as between the items in brackets.
    fn skip_layout(&mut self) {
        while self.peek().is_layout() {
            self.position += 1;
        }
    }

    #[cold]
    fn unexpected(&self, expected: &str) -> Diagnostic {
        let found = match self.peek() {
            Kind::Newline => "the end of the line".to_owned(),
            Kind::End => "the end of the text".to_owned(),
            Kind::Indent => "a line that is indented more".to_owned(),
            Kind::Dedent { .. } => "a line that is indented less".to_owned(),
            Kind::Str { .. } => "a string".to_owned(),
            _ => format!("'{}'", self.token_text()),
        };
        Diagnostic::syntax(self.span(), format!("expected {expected}, found {found}"))
    }

    fn descend<T>(&mut self, descent: Descent, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += descent as usize;
        self.reach(self.depth)?;
        let parsed = parse(self);
        self.depth -= descent as usize;
        parsed
    }

    /// Parses something that starts with an operand, which `push_down` may then wrap.
    fn measured<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let parsed = parse(self);
        self.deepest = self.deepest.max(outer);
        parsed
    }

    fn push_down(&mut self, descent: Descent) -> Result<()> {
        self.reach(self.deepest + descent as usize)
    }

    fn reach(&mut self, depth: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            let message = format!("expected at most {MAX_NESTING} levels of nesting, found more");
            return Err(Diagnostic::limit(message).at(self.span()));
        }
        Ok(())
    }

    fn name(&mut self) -> Result<Name> {
        if !self.peek().is_word() {
            return Err(self.unexpected("a name"));
        }
        let text = self.token_text();
        Ok(Name { text: text.strip_prefix('$').unwrap_or(text).into(), span: self.advance() })
    }

    fn dotted_name(&mut self) -> Result<DottedName> {
        let mut names = vec![self.name()?];
        while self.eat(Kind::Dot) {
            names.push(self.name()?);
        }
        Ok(names)
    }

    /// An indented block, whose lines `parse_line` takes one by one.
    fn block(&mut self, parse_line: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.block_until(&[], parse_line)
    }

    /// Like `block`, but one of `stops` also ends it.
    fn block_until(
        &mut self,
        stops: &[Keyword],
        mut parse_line: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.eat(Kind::Newline);
        self.expect(Kind::Indent, "an indented block")?;
        loop {
            self.eat(Kind::Newline);
            match self.peek() {
                Kind::End => return Ok(()),
                Kind::Keyword(keyword) if stops.contains(&keyword) => return Ok(()),
                Kind::Dedent { aligned: true } => {
                    self.advance();
                    return Ok(());
                }
                Kind::Dedent { aligned: false } => {
                    let message = "expected a line level with an enclosing block, found it between two";
                    return Err(Diagnostic::syntax(self.span(), message));
                }
                _ => parse_line(self)?,
            }
        }
    }

    /// `if`, `elif`s and `else`, around statements, items or entries. The next token is the `if` or `elif`.
    fn branches<T: Branching>(&mut self) -> Result<T> {
        let first = self.advance();
        let condition = self.expression()?;
        let then = self.branch()?;
        self.eat(Kind::Newline);
        let otherwise = if self.at_keyword(Keyword::Elif) {
            vec![self.descend(Descent::Link, Self::branches)?]
        } else if self.eat_keyword(Keyword::Else) {
            if self.at_keyword(Keyword::If) {
                return Err(Diagnostic::syntax(self.span(), "expected 'elif', found 'else if'"));
            }
            self.branch()?
        } else {
            Vec::new()
        };
        Ok(T::join(condition, then, otherwise, self.span_from(first)))
    }

    fn branch<T: Branching>(&mut self) -> Result<Vec<T>> {
        self.expect(Kind::Colon, "':'")?;
        self.descend(Descent::Level, |parser| {
            if parser.peek() != Kind::Newline {
                return Ok(vec![T::parse(parser)?]);
            }
            let mut members = Vec::new();
            parser.block_until(T::BLOCK_STOPS, |parser| {
                members.push(T::parse(parser)?);
                if T::TAKES_COMMA {
                    parser.eat(Kind::Comma);
                }
                Ok(())
            })?;
            members.shrink_to_fit();
            Ok(members)
        })
    }
}

/// What an `if` can hold, and can stand in for.
trait Branching: Sized {
    const TAKES_COMMA: bool;
    /// Keywords that end a branch even without a dedent.
    const BLOCK_STOPS: &[Keyword] = &[];

    fn parse(parser: &mut Parser) -> Result<Self>;

    fn join(condition: Expr, then: Vec<Self>, otherwise: Vec<Self>, span: Span) -> Self;
}
