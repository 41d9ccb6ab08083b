//! List and config literals.

use kcl_diagnostic::{Diagnostic, Result};
use kcl_ir::{Entry, EntryKey, Item, KeyValue, Symbol};
use kcl_value::{Depth, Dict, Entries, Key, Value};

use crate::locals::Rank;
use crate::machine::{Frame, Machine};
use crate::merge::Merge;

impl Machine {
    #[inline(never)]
    pub fn list(&self, items: &'static [Item], frame: &Frame<'_>) -> Result<Value> {
        let mut values = Vec::with_capacity(items.len());
        self.add_items(&mut values, items, frame)?;
        Ok(values.into())
    }

    fn add_items(&self, values: &mut Vec<Value>, items: &'static [Item], frame: &Frame<'_>) -> Result<()> {
        for item in items {
            match item {
                Item::Value(value) => values.push(self.evaluate(value, frame)?),
                Item::Unpack(operand) => match self.evaluate(operand, frame)? {
                    Value::List(list) => values.extend(list.into_items()),
                    Value::Dict(dict) => {
                        values.extend(dict.iter().map(|entry| Value::Str(entry.key.text().clone())))
                    }
                    Value::None | Value::Undefined => {}
                    other => {
                        return Err(
                            cannot_unpack("a list or a dict", "*", &other).at(frame.place(operand.span))
                        );
                    }
                },
                Item::If { condition, then, otherwise } => {
                    self.add_items(
                        values,
                        if self.test(condition, frame)? { then } else { otherwise },
                        frame,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Each entry becomes a local of the given rank.
    #[inline]
    pub fn config(&self, entries: &'static [Entry], rank: Rank, frame: &Frame<'_>) -> Result<Dict> {
        self.locals.scoped(|_| self.entries(entries, rank, frame))
    }

    #[inline(never)]
    fn entries(&self, entries: &'static [Entry], rank: Rank, frame: &Frame<'_>) -> Result<Dict> {
        let dict = Dict::new(Entries::with_capacity(entries.len()));
        for entry in entries {
            let (operand, span) = match entry {
                Entry::KeyValue(entry) => {
                    let value = self.evaluate(&entry.value, frame)?;
                    match &entry.key {
                        // The commonest entry needs none of `add_entry`.
                        EntryKey::Unread(key)
                            if entry.edit.index.is_none() && dict.position(key).is_none() =>
                        {
                            dict.push(kcl_value::Entry { key: key.clone(), value, edit: entry.edit });
                        }
                        _ => self.add_entry(&dict, entry, value, rank, frame)?,
                    }
                    continue;
                }
                Entry::Unpack(operand) => (self.evaluate(operand, frame)?, operand.span),
                // A branch is a config of its own, but its entries stay in scope after it.
                Entry::If { condition, then, otherwise } => {
                    let branch = if self.test(condition, frame)? { then } else { otherwise };
                    if branch.is_empty() {
                        continue;
                    }
                    (Value::Dict(self.entries(branch, rank, frame)?), condition.span)
                }
            };
            self.unpack(&dict, operand, frame).map_err(|error| error.at(frame.place(span)))?;
        }
        Ok(dict)
    }

    fn unpack(&self, dict: &Dict, operand: Value, frame: &Frame<'_>) -> Result<()> {
        match operand.detached()? {
            Value::Dict(operand) => operand
                .into_entries()
                .into_iter()
                .try_for_each(|entry| self.merge_entry(dict, entry, Merge::LITERAL, Depth::TOP, frame)),
            Value::None | Value::Undefined => Ok(()),
            other => Err(cannot_unpack("a dict or an instance", "**", &other)),
        }
    }

    /// The value comes before the key, which matters if building it ends a loop variable.
    pub fn add_entry(
        &self,
        dict: &Dict,
        entry: &'static KeyValue,
        value: Value,
        rank: Rank,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let slot = |symbol: &Symbol| &frame.unit.slots[*symbol as usize];
        let key = match &entry.key {
            EntryKey::Bare(_, symbol) if self.locals.rank(slot(symbol)) == Rank::LoopVariable => {
                computed_key(self.locals.get(slot(symbol)))
            }
            EntryKey::Unread(key) | EntryKey::Bare(key, _) | EntryKey::Quoted(key, _) => key.clone(),
            EntryKey::Computed(key) => computed_key(self.evaluate(key, frame)?),
        };
        self.merge_entry(
            dict,
            kcl_value::Entry { key, value, edit: entry.edit },
            Merge::LITERAL,
            Depth::TOP,
            frame,
        )
        .map_err(|error| error.at(frame.place(entry.value.span)))?;
        // After a loop variable has served as a key, this hides it behind Undefined.
        if let EntryKey::Bare(name, symbol) | EntryKey::Quoted(name, symbol) = &entry.key {
            self.locals.set(slot(symbol), dict.get(name).unwrap_or_default(), rank);
        }
        Ok(())
    }
}

/// A key that turns out not to be a string is the empty one.
fn computed_key(value: Value) -> Key {
    match value {
        Value::Str(text) => text.into(),
        _ => "".into(),
    }
}

fn cannot_unpack(expected: &str, operator: &str, found: &Value) -> Diagnostic {
    Diagnostic::evaluation(format!("expected {expected} after {operator}, found {}", found.type_name()))
}
