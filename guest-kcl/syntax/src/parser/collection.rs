//! Lists, configs and their comprehensions.

use kcl_diagnostic::{Diagnostic, Result, Span};

use super::operand::dotted_name;
use super::{Branching, Descent, Parser};
use crate::ast::{
    BinaryOperator, Clause, Entry, EntryOperator, Expr, ExprKind, Item, KeyValue, LoopVariables,
};
use crate::token::{Keyword, Kind};

impl Branching for Item {
    const TAKES_COMMA: bool = true;

    fn parse(parser: &mut Parser) -> Result<Item> {
        if parser.at_keyword(Keyword::If) {
            parser.branches()
        } else if parser.eat(Kind::Operator(BinaryOperator::Multiply)) {
            parser.expression().map(Item::Unpack)
        } else {
            parser.expression().map(Item::Value)
        }
    }

    fn join(condition: Expr, then: Vec<Item>, otherwise: Vec<Item>, _: Span) -> Item {
        Item::If { condition, then, otherwise }
    }
}

impl Branching for Entry {
    const TAKES_COMMA: bool = true;
    const BLOCK_STOPS: &[Keyword] = &[Keyword::Elif, Keyword::Else];

    fn parse(parser: &mut Parser) -> Result<Entry> {
        parser.entry().map(spell_out)
    }

    fn join(condition: Expr, then: Vec<Entry>, otherwise: Vec<Entry>, _: Span) -> Entry {
        Entry::If { condition, then, otherwise }
    }
}

impl Parser<'_> {
    /// Skips to the next thing in brackets, and consumes it if it is the closing bracket.
    pub(super) fn eat_closing(&mut self, opening: Span, closing: Kind) -> Result<bool> {
        self.skip_layout();
        if self.eat(closing) {
            return Ok(true);
        }
        let expected = match closing {
            Kind::CloseParen => "')'",
            Kind::CloseBracket => "']'",
            _ => "'}'",
        };
        match self.peek() {
            Kind::End => Err(Diagnostic::syntax(
                opening,
                format!("expected {expected} to close this bracket, found the end of the text"),
            )),
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => {
                Err(self.unexpected(expected).with_note_at(opening, "to close this bracket"))
            }
            _ => Ok(false),
        }
    }

    /// From an opening bracket to `closing`. Commas are optional.
    pub(super) fn separated<T>(
        &mut self,
        closing: Kind,
        mut parse: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let opening = self.advance();
        let takes_one_line = closing == Kind::CloseParen && self.peek() != Kind::Newline;
        let mut members = Vec::new();
        while !self.eat_closing(opening, closing)? {
            members.push(parse(self)?);
            if !self.eat(Kind::Comma) && takes_one_line && self.peek() == Kind::Newline {
                // Otherwise a next line of `- b` would be a second argument.
                let error = self.unexpected("',' or ')'");
                return self.eat_closing(opening, closing)?.then_some(members).ok_or(error);
            }
        }
        Ok(members)
    }

    /// Like `separated`, but one member may be followed by the clauses of a comprehension.
    fn members_and_clauses<T>(
        &mut self,
        closing: Kind,
        parse: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<(Vec<T>, Vec<Clause>)> {
        let mut members = Vec::new();
        let clauses = &mut Vec::new();
        self.separated(closing, |parser| {
            if parser.at_keyword(Keyword::For) {
                if members.len() != 1 {
                    let message = format!("expected one item before 'for', found {}", members.len());
                    return Err(Diagnostic::syntax(parser.span(), message));
                }
                // Each clause is a loop inside the one before.
                parser.reach(parser.depth + (clauses.len() + 1) * Descent::Level as usize)?;
                clauses.push(parser.clause()?);
            } else if clauses.is_empty() {
                members.push(parse(parser)?);
            } else {
                return Err(parser.unexpected("'for', 'if' or the end of the comprehension"));
            }
            Ok(())
        })?;
        // Most literals are short, and a tree's spare room would be most of its memory.
        members.shrink_to_fit();
        Ok((members, std::mem::take(clauses)))
    }

    fn clause(&mut self) -> Result<Clause> {
        self.advance();
        let variables = self.loop_variables()?;
        let iterable = self.simple_expression()?;
        let mut conditions = Vec::new();
        loop {
            self.skip_layout();
            if !self.eat_keyword(Keyword::If) {
                return Ok(Clause { variables, iterable, conditions });
            }
            conditions.push(self.expression()?);
        }
    }

    /// Up to and including `in`.
    pub(super) fn loop_variables(&mut self) -> Result<LoopVariables> {
        let variables = LoopVariables { first: self.name()?, second: self.after(Kind::Comma, Self::name)? };
        self.expect(Kind::Keyword(Keyword::In), "'in' after one or two loop variables")?;
        Ok(variables)
    }

    pub(super) fn list(&mut self) -> Result<ExprKind> {
        let (mut items, clauses) = self.members_and_clauses(Kind::CloseBracket, Item::parse)?;
        Ok(match items.pop_if(|_| !clauses.is_empty()) {
            Some(item) => ExprKind::ListComprehension { item: item_as_value(item)?.into(), clauses },
            None => ExprKind::List(items),
        })
    }

    pub(super) fn config(&mut self) -> Result<ExprKind> {
        let (mut entries, clauses) = self.members_and_clauses(Kind::CloseBrace, Self::entry)?;
        match entries.pop_if(|_| !clauses.is_empty()) {
            Some(Entry::KeyValue(entry)) => Ok(ExprKind::DictComprehension { entry: entry.into(), clauses }),
            Some(Entry::Unpack(place) | Entry::If { condition: place, .. }) => {
                Err(Diagnostic::syntax(place.span, "expected 'key: value' before 'for'"))
            }
            None => Ok(ExprKind::Config(entries.into_iter().map(spell_out).collect())),
        }
    }

    pub(super) fn instance_entries(&mut self) -> Result<Vec<Entry>> {
        let first = self.span();
        if self.peek() != Kind::OpenBrace {
            return Err(self.unexpected("'{'"));
        }
        match self.config()? {
            ExprKind::Config(entries) => Ok(entries),
            _ => Err(Diagnostic::syntax(
                self.span_from(first),
                "expected a schema's entries, found a comprehension; unpack it with '**'",
            )),
        }
    }

    fn entry(&mut self) -> Result<Entry> {
        if self.at_keyword(Keyword::If) {
            return self.branches();
        }
        if self.eat(Kind::Operator(BinaryOperator::Power)) {
            return self.expression().map(Entry::Unpack);
        }
        let key = self.expression()?;
        let operator = match self.peek() {
            Kind::Colon => EntryOperator::Merge,
            Kind::Assign => EntryOperator::Replace,
            Kind::Update(BinaryOperator::Add) => EntryOperator::Append,
            // `{name}` is short for `{name = name}`.
            _ if matches!(key.kind, ExprKind::Name(_)) => {
                return Ok(Entry::KeyValue(KeyValue {
                    value: key.clone(),
                    key,
                    operator: EntryOperator::Replace,
                }));
            }
            _ => return Err(self.unexpected("'=', ':' or '+=' after the key")),
        };
        self.advance();
        let implied_depth = count_members(&key) * Descent::Level as usize;
        self.depth += implied_depth;
        let value = self.expression()?;
        self.depth -= implied_depth;
        Ok(Entry::KeyValue(KeyValue { key, operator, value }))
    }
}

fn count_members(key: &Expr) -> usize {
    match &key.kind {
        ExprKind::Member { value, .. } => 1 + count_members(value),
        _ => 0,
    }
}

/// Turns `a.b = v` into `a: {b = v}`.
fn spell_out(entry: Entry) -> Entry {
    let Entry::KeyValue(entry @ KeyValue { key: Expr { kind: ExprKind::Member { .. }, .. }, .. }) = entry
    else {
        return entry;
    };
    match dotted_name(&entry.key) {
        Some(names) => Entry::nested(names, entry.operator, entry.value),
        None => Entry::KeyValue(entry),
    }
}

/// Before `for`, an `if` item gives the list of its branch's items, or None.
fn item_as_value(item: Item) -> Result<Expr> {
    match item {
        Item::Value(value) => Ok(value),
        Item::Unpack(value) => {
            Err(Diagnostic::syntax(value.span, "expected a value before 'for', found '*'"))
        }
        Item::If { condition, then, mut otherwise } => {
            let span = condition.span;
            let is_elif = matches!(otherwise[..], [Item::If { .. }]);
            let otherwise = match otherwise.pop_if(|_| is_elif) {
                Some(elif) => item_as_value(elif)?,
                None if otherwise.is_empty() => Expr { kind: ExprKind::None, span },
                None => Expr { kind: ExprKind::List(otherwise), span },
            };
            let then = Expr { kind: ExprKind::List(then), span }.into();
            let kind =
                ExprKind::Conditional { condition: condition.into(), then, otherwise: otherwise.into() };
            Ok(Expr { kind, span })
        }
    }
}
