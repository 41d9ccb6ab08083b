//! Splits text into tokens.
//!
//! Unlike Python's, KCL's line breaks and indentation are tokens inside brackets too, because lists,
//! configs and lambdas hold indented blocks.

use std::cmp::Ordering;
use std::ops::Range;

use kcl_diagnostic::{Diagnostic, Result, Span};

use crate::ast::BinaryOperator;
use crate::token::{Keyword, Kind, Token};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What the lines within brackets do to the blocks around them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Brackets {
    /// After the closing bracket, the same blocks are open as before the opening one.
    KeepBlocks,
    /// The closing bracket's line opens and ends blocks like any other, as in the official lexer.
    MoveBlocks,
}

pub(crate) struct Tokens {
    pub tokens: Vec<Token>,
    /// The closing brackets after which the two kinds of `Brackets` have other blocks open.
    pub stray_brackets: Vec<Span>,
}

/// The tokens of `range`, which is a whole file or the inside of a `${...}`. The last is `End`.
pub fn tokenize(file: u32, text: &str, range: Range<usize>) -> Result<Vec<Token>> {
    tokenize_with(file, text, range, Brackets::KeepBlocks).map(|found| found.tokens)
}

pub(crate) fn tokenize_with(
    file: u32,
    text: &str,
    range: Range<usize>,
    brackets: Brackets,
) -> Result<Tokens> {
    let mut lexer = Lexer {
        file,
        text: &text[..range.end],
        position: range.start,
        brackets,
        levels: vec![Level::default()],
        level: 0,
        open_brackets: Vec::new(),
        stray_brackets: Vec::new(),
        tokens: Vec::new(),
    };
    lexer.eat(BYTE_ORDER_MARK);
    while let Some(byte) = lexer.peek() {
        lexer.token(byte)?;
    }
    lexer.push(Kind::End, lexer.position);
    Ok(Tokens { tokens: lexer.tokens, stray_brackets: lexer.stray_brackets })
}

#[derive(Clone, Copy, Default)]
struct Indentation {
    tabs: usize,
    spaces: usize,
}

impl Indentation {
    /// `None` if the answer depends on how wide a tab is.
    fn compare(self, other: Indentation) -> Option<Ordering> {
        match (self.tabs.cmp(&other.tabs), self.spaces.cmp(&other.spaces)) {
            (Ordering::Equal, order) | (order, Ordering::Equal) => Some(order),
            (tabs, spaces) => (tabs == spaces).then_some(tabs),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Level {
    indentation: Indentation,
    /// The index of the level around this one. The margin is its own.
    outer: usize,
}

struct Lexer<'a> {
    file: u32,
    text: &'a str,
    position: usize,
    brackets: Brackets,
    /// Every level of indentation so far, since a closing bracket can return to one that has ended.
    levels: Vec<Level>,
    /// The innermost open one.
    level: usize,
    /// The level at each open bracket.
    open_brackets: Vec<usize>,
    stray_brackets: Vec<Span>,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn peek_char(&self) -> Option<char> {
        self.text[self.position..].chars().next()
    }

    fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected.as_bytes());
        if found {
            self.position += expected.len();
        }
        found
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.position += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    fn push(&mut self, kind: Kind, start: usize) {
        self.tokens.push(Token { kind, start: start as u32, end: self.position as u32 });
    }

    fn error(&self, start: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::syntax(Span { file: self.file, start: start as u32, end: self.position as u32 }, message)
    }

    fn token(&mut self, first: u8) -> Result<()> {
        let start = self.position;
        let kind = match first {
            b' ' | b'\t' | b'\r' | 0x0b | 0x0c => {
                self.position += 1;
                return Ok(());
            }
            b'#' => {
                self.skip_comment();
                return Ok(());
            }
            b'\n' => return self.line_break(),
            b'\\' => return self.continuation(),
            b'"' | b'\'' => self.string(start, false)?,
            b'r' | b'R' if matches!(self.rest().get(1), Some(b'"' | b'\'')) => {
                self.position += 1;
                self.string(start, true)?
            }
            b'0'..=b'9' => self.number(),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80.. => self.word()?,
            _ => self.punctuation()?,
        };
        match kind {
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => self.open_brackets.push(self.level),
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => self.close_bracket(start),
            // `- >` is an arrow. It is the only operator that may have spaces in it.
            Kind::Greater
                if let Some(minus) =
                    self.tokens.pop_if(|last| last.kind == Kind::Operator(BinaryOperator::Subtract)) =>
            {
                self.push(Kind::Arrow, minus.start as usize);
                return Ok(());
            }
            _ => {}
        }
        self.push(kind, start);
        Ok(())
    }

    fn close_bracket(&mut self, start: usize) {
        if let Some(level) = self.open_brackets.pop()
            && level != self.level
            && self.brackets == Brackets::KeepBlocks
        {
            self.level = level;
            self.stray_brackets.push(Span {
                file: self.file,
                start: start as u32,
                end: self.position as u32,
            });
        }
    }

    fn skip_comment(&mut self) {
        self.position += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
    }

    fn continuation(&mut self) -> Result<()> {
        let start = self.position;
        self.position += 1;
        if self.eat("\n") || self.eat("\r\n") || self.peek().is_none() {
            return Ok(());
        }
        Err(self.error(start, "expected the line to end after '\\'"))
    }

    fn line_break(&mut self) -> Result<()> {
        // The token stands before a carriage return, so that its column is the same with CRLF.
        let end_of_line = self.text[..self.position].trim_end_matches('\r').len() as u32;
        self.tokens.push(Token { kind: Kind::Newline, start: end_of_line, end: end_of_line });
        let mut indentation = Indentation::default();
        loop {
            match self.peek() {
                None => return Ok(()),
                Some(b' ') => indentation.spaces += 1,
                Some(b'\t') => indentation.tabs += 1,
                Some(b'\n') => indentation = Indentation::default(),
                Some(b'\r' | 0x0b | 0x0c) => {}
                Some(b'#') => {
                    self.skip_comment();
                    continue;
                }
                Some(_) => return self.change_level(indentation),
            }
            self.position += 1;
        }
    }

    fn change_level(&mut self, line: Indentation) -> Result<()> {
        if self.compare_with_level(line, 0)?.is_gt() {
            self.levels.push(Level { indentation: line, outer: self.level });
            self.level = self.levels.len() - 1;
            self.push(Kind::Indent, self.position);
        }
        while self.compare_with_level(line, 0)?.is_lt() {
            let aligned = self.compare_with_level(line, 1)?.is_le();
            self.push(Kind::Dedent { aligned }, self.position);
            // A line between two levels leaves the inner one open. In brackets that is no error.
            if !aligned {
                break;
            }
            self.level = self.levels[self.level].outer;
        }
        Ok(())
    }

    /// Compares with the innermost open level, or one that is `outwards` steps further out.
    fn compare_with_level(&self, line: Indentation, outwards: usize) -> Result<Ordering> {
        let level = (0..outwards).fold(self.level, |level, _| self.levels[level].outer);
        line.compare(self.levels[level].indentation).ok_or_else(|| {
            self.error(
                self.position,
                "expected indentation like the lines above, found tabs and spaces mixed",
            )
        })
    }

    fn word(&mut self) -> Result<Kind> {
        let start = self.position;
        self.eat("$");
        if !self.peek_char().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first)) {
            self.position = start;
            return Err(self.stray_character());
        }
        loop {
            self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            match self.peek_char() {
                Some(next) if unicode_ident::is_xid_continue(next) => self.position += next.len_utf8(),
                _ => break,
            }
        }
        Ok(Keyword::from_word(&self.text[start..self.position]).map_or(Kind::Name, Kind::Keyword))
    }

    /// Finds the number's end, suffix included. `literal` reads and checks it.
    fn number(&mut self) -> Kind {
        let digit = |byte: u8| byte.is_ascii_digit() || byte == b'_';
        let mut kind = Kind::Int;
        if !self.eat("0x") {
            self.skip_while(digit);
            if self.peek() == Some(b'.') && !self.starts_member() {
                kind = Kind::Float;
                self.position += 1;
                self.skip_while(digit);
            }
            if self.eat("e") || self.eat("E") {
                kind = Kind::Float;
                let _sign = self.eat("+") || self.eat("-");
            }
        }
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        kind
    }

    fn starts_member(&self) -> bool {
        self.rest().get(1).is_some_and(|&next| next.is_ascii_alphabetic() || next == b'_')
    }

    fn string(&mut self, start: usize, raw: bool) -> Result<Kind> {
        let quote = self.rest()[0];
        let long = self.rest().starts_with(&[quote; 3]);
        let closing = &[quote; 3][..if long { 3 } else { 1 }];
        self.position += closing.len();
        let opened = self.position;
        loop {
            let found = match long {
                true => memchr::memchr2(quote, b'\\', self.rest()),
                false => memchr::memchr3(quote, b'\\', b'\n', self.rest()),
            };
            self.position += found.unwrap_or(self.rest().len());
            match self.rest() {
                [] | [b'\n', ..] => break,
                [b'\\', next, ..] if *next == quote || *next == b'\\' => self.position += 2,
                rest if rest.starts_with(closing) => {
                    self.position += closing.len();
                    return Ok(Kind::Str { raw, long });
                }
                _ => self.position += 1,
            }
        }
        self.position = opened;
        let closing = &self.text[opened - closing.len()..opened];
        let found = if long { "file" } else { "line" };
        Err(self
            .error(start, format!("expected {closing} to close this string, found the end of the {found}")))
    }

    fn punctuation(&mut self) -> Result<Kind> {
        use BinaryOperator::*;
        let (mut kind, length) = match self.rest() {
            [b'=', b'=', ..] => (Kind::Equal, 2),
            [b'!', b'=', ..] => (Kind::NotEqual, 2),
            [b'<', b'=', ..] => (Kind::LessOrEqual, 2),
            [b'>', b'=', ..] => (Kind::GreaterOrEqual, 2),
            [b'-', b'>', ..] => (Kind::Arrow, 2),
            [b'*', b'*', ..] => (Kind::Operator(Power), 2),
            [b'/', b'/', ..] => (Kind::Operator(FloorDivide), 2),
            [b'<', b'<', ..] => (Kind::Operator(ShiftLeft), 2),
            [b'>', b'>', ..] => (Kind::Operator(ShiftRight), 2),
            [b'+', ..] => (Kind::Operator(Add), 1),
            [b'-', ..] => (Kind::Operator(Subtract), 1),
            [b'*', ..] => (Kind::Operator(Multiply), 1),
            [b'/', ..] => (Kind::Operator(Divide), 1),
            [b'%', ..] => (Kind::Operator(Remainder), 1),
            [b'&', ..] => (Kind::Operator(BitAnd), 1),
            [b'^', ..] => (Kind::Operator(BitXor), 1),
            [b'|', ..] => (Kind::Operator(Union), 1),
            [b'=', ..] => (Kind::Assign, 1),
            [b'<', ..] => (Kind::Less, 1),
            [b'>', ..] => (Kind::Greater, 1),
            [b'~', ..] => (Kind::Tilde, 1),
            [b'@', ..] => (Kind::At, 1),
            [b':', ..] => (Kind::Colon, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b'.', ..] => (Kind::Dot, 1),
            [b'?', ..] => (Kind::Question, 1),
            [b'(', ..] => (Kind::OpenParen, 1),
            [b')', ..] => (Kind::CloseParen, 1),
            [b'[', ..] => (Kind::OpenBracket, 1),
            [b']', ..] => (Kind::CloseBracket, 1),
            [b'{', ..] => (Kind::OpenBrace, 1),
            [b'}', ..] => (Kind::CloseBrace, 1),
            _ => return Err(self.stray_character()),
        };
        self.position += length;
        if let Kind::Operator(operator) = kind
            && self.eat("=")
        {
            kind = Kind::Update(operator);
        }
        Ok(kind)
    }

    fn stray_character(&mut self) -> Diagnostic {
        let start = self.position;
        let character = self.peek_char().unwrap_or_default();
        self.position += character.len_utf8();
        let advice = match character {
            ';' => "; end a statement with a line break",
            '!' => "; write 'not'",
            '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' | '`' => "; write strings in straight quotes",
            _ if character.is_whitespace() => "; write an ordinary space",
            _ => "",
        };
        let shown = match character.is_ascii_graphic() {
            true => format!("'{character}'"),
            false => format!("U+{:04X}", u32::from(character)),
        };
        self.error(start, format!("unexpected character {shown}{advice}"))
    }
}
