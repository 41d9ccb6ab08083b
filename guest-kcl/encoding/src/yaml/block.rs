//! The layout of lists and dicts: two spaces a level, and a list's dashes level with its key.

use kcl_diagnostic::Result;
use kcl_value::{Depth, Entry, Value};

use super::string::{self, INDENT, start_line};
use crate::Options;
use crate::number::{as_release_reads, through_json, write_float, write_int};

pub(super) fn document(value: &Value, options: &Options) -> Result<String> {
    let mut writer = Writer { out: String::new(), options };
    writer.value(value, Position::Top, Depth::TOP)?;
    start_line(&mut writer.out, 0);
    options.check_length(writer.out.len())?;
    Ok(writer.out)
}

/// What stands before a value, and in which column that begins.
#[derive(Clone, Copy)]
enum Position {
    Top,
    /// `key:`, after which a list or a dict starts on the next line.
    AfterKey(usize),
    /// `-`, or the `:` of a `? key`, after which it starts on the same line.
    AfterMark(usize),
}

impl Position {
    fn inner_column(self) -> usize {
        match self {
            Position::Top => 0,
            Position::AfterKey(column) | Position::AfterMark(column) => column + INDENT,
        }
    }
}

struct Writer<'a> {
    out: String,
    options: &'a Options,
}

impl Writer<'_> {
    fn float(&mut self, value: f64, position: Position) {
        let value = if self.options.rounds_floats {
            through_json(value)
        } else {
            as_release_reads(value, &self.options.switches)
        };
        write_float(self.inline(position), value, "e");
    }

    fn value(&mut self, value: &Value, position: Position, depth: Depth) -> Result<()> {
        match value {
            Value::Undefined | Value::None | Value::Function(_) => self.inline(position).push_str("null"),
            Value::Bool(value) => self.inline(position).push_str(if *value { "true" } else { "false" }),
            Value::Int(value) => write_int(self.inline(position), *value),
            Value::Float(value) => self.float(*value, position),
            Value::Quantity(quantity) => self.float(quantity.to_float(), position),
            Value::Str(text) => {
                string::write(self.inline(position), text, position.inner_column().max(INDENT))
            }
            Value::List(list) => self.list(&list.borrow(), position, depth.deeper()?)?,
            Value::Dict(dict) => self.dict(&dict.borrow(), position, depth.deeper()?)?,
        }
        self.options.check_length(self.out.len())
    }

    fn list(&mut self, items: &[Value], position: Position, depth: Depth) -> Result<()> {
        let column = match position {
            Position::AfterKey(column) => column,
            _ => position.inner_column(),
        };
        let mut items = self.options.items(items).enumerate().peekable();
        if items.peek().is_none() {
            self.inline(position).push_str("[]");
        }
        for (index, item) in items {
            self.start_member(index, position, column);
            self.out.push('-');
            self.value(item, Position::AfterMark(column), depth)?;
        }
        Ok(())
    }

    fn dict(&mut self, entries: &[Entry], position: Position, depth: Depth) -> Result<()> {
        let (entries, column) = (self.options.entries(entries), position.inner_column());
        if entries.is_empty() {
            self.inline(position).push_str("{}");
        }
        for (index, entry) in entries.into_iter().enumerate() {
            self.start_member(index, position, column);
            let after = if string::is_simple_key(&entry.key) {
                string::write(&mut self.out, &entry.key, column + INDENT);
                Position::AfterKey(column)
            } else {
                self.out.push_str("? ");
                string::write(&mut self.out, &entry.key, column + INDENT);
                start_line(&mut self.out, column);
                Position::AfterMark(column)
            };
            self.out.push(':');
            self.value(&entry.value, after, depth)?;
        }
        Ok(())
    }

    fn start_member(&mut self, index: usize, position: Position, column: usize) {
        if index > 0 || matches!(position, Position::AfterKey(_)) {
            start_line(&mut self.out, column);
        } else {
            self.inline(position);
        }
    }

    /// The text, ready for something on the same line.
    fn inline(&mut self, position: Position) -> &mut String {
        if !matches!(position, Position::Top) {
            self.out.push(' ');
        }
        &mut self.out
    }
}
