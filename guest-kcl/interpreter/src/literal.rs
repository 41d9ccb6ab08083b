//! List and config literals.

use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_ir::{Entry, EntryKey, Expr, Item, KeyValue, Symbol};
use kcl_value::{Depth, Dict, Entries, Key, List, Value};

use crate::locals::{LocalSlot, Priority};
use crate::machine::{Frame, Machine};
use crate::merge::Merge;

impl Machine {
    #[inline(never)]
    pub fn list(&self, items: &'static [Item], frame: &Frame<'_>) -> Result<Value> {
        // `[*all, x]` is `all + [x]`, which does not copy `all`.
        let (start, items) = match items {
            [Item::Unpack(first), rest @ ..] => (Some(self.unpacked(first, frame)?.unshared()), rest),
            _ => (None, items),
        };
        let mut values = Vec::with_capacity(items.len());
        self.add_items(&mut values, items, frame)?;
        let rest = List::new(values);
        Ok(Value::List(match start {
            Some(start) => start.joined(&rest),
            None => rest,
        }))
    }

    /// `*operand`
    #[inline(never)]
    fn unpacked(&self, operand: &'static Expr, frame: &Frame<'_>) -> Result<List> {
        match self.evaluate(operand, frame)? {
            Value::List(list) => Ok(list),
            Value::Dict(dict) => {
                Ok(List::new(dict.iter().map(|entry| Value::Str(entry.key.text().clone())).collect()))
            }
            Value::None | Value::Undefined => Ok(List::default()),
            other => Err(cannot_unpack("a list or a dict", "*", &other).at(frame.place(operand.span))),
        }
    }

    fn add_items(&self, values: &mut Vec<Value>, items: &'static [Item], frame: &Frame<'_>) -> Result<()> {
        for item in items {
            match item {
                Item::Value(value) => values.push(self.evaluate(value, frame)?),
                Item::Unpack(operand) => values.extend(self.unpacked(operand, frame)?.into_items()),
                Item::If { condition, then, otherwise } => {
                    let branch = if self.test(condition, frame)? { then } else { otherwise };
                    self.add_items(values, branch, frame)?;
                }
            }
        }
        Ok(())
    }

    /// Each entry becomes a local of the given priority.
    #[inline(never)]
    pub fn config(&self, entries: &'static [Entry], priority: Priority, frame: &Frame<'_>) -> Result<Dict> {
        self.locals.scoped(|_| {
            // Fast path: entries that only add a new key need no merging.
            let (mut added, mut rest) = (Entries::with_capacity(entries.len()), entries);
            while let [Entry::KeyValue(entry), later @ ..] = rest {
                let value = self.evaluate(&entry.value, frame)?;
                rest = later;
                let Some((key, slot)) =
                    self.plain_key(entry, frame).filter(|(key, _)| added.position(key).is_none())
                else {
                    let dict = Dict::new(added);
                    self.add_entry(&dict, entry, value, priority, frame)?;
                    return self.add_entries(dict, rest, priority, frame);
                };
                // The last entry's local would end before any code could read it.
                if let Some(slot) = slot.filter(|_| !rest.is_empty() || priority != Priority::DictEntry) {
                    self.locals.set(slot, value.clone(), priority);
                }
                added.push(kcl_value::Entry { key: key.clone(), value, edit: entry.edit });
            }
            let dict = Dict::new(added);
            if rest.is_empty() { Ok(dict) } else { self.add_entries(dict, rest, priority, frame) }
        })
    }

    /// The key and its local, if the key is just what was written.
    #[inline(always)]
    fn plain_key(
        &self,
        entry: &'static KeyValue,
        frame: &Frame<'_>,
    ) -> Option<(&'static Key, Option<&'static LocalSlot>)> {
        let slot = |symbol: &Symbol| &frame.unit.slots[*symbol as usize];
        match &entry.key {
            _ if entry.edit.index().is_some() => None,
            EntryKey::Unread(key) => Some((key, None)),
            EntryKey::Bare(_, symbol) if self.locals.priority(slot(symbol)) == Priority::LoopVariable => None,
            EntryKey::Bare(key, symbol) | EntryKey::Quoted(key, symbol) => Some((key, Some(slot(symbol)))),
            EntryKey::Computed(_) => None,
        }
    }

    #[inline(never)]
    fn add_entries(
        &self,
        mut dict: Dict,
        entries: &'static [Entry],
        priority: Priority,
        frame: &Frame<'_>,
    ) -> Result<Dict> {
        for entry in entries {
            let (operand, span) = match entry {
                Entry::KeyValue(entry) => {
                    self.add_entry(&dict, entry, self.evaluate(&entry.value, frame)?, priority, frame)?;
                    continue;
                }
                Entry::Unpack(operand) => (self.evaluate(operand, frame)?, operand.span),
                // A branch is a config of its own, but its entries stay in scope after it.
                Entry::If { condition, then, otherwise } => {
                    let branch = if self.test(condition, frame)? { then } else { otherwise };
                    if branch.is_empty() {
                        continue;
                    }
                    let own = Dict::new(Entries::with_capacity(branch.len()));
                    (Value::Dict(self.add_entries(own, branch, priority, frame)?), condition.span)
                }
            };
            dict = self
                .unpack(dict, operand, frame.place(span), frame)
                .map_err(|error| error.at(frame.place(span)))?;
        }
        Ok(dict)
    }

    fn unpack(&self, dict: Dict, operand: Value, site: Place, frame: &Frame<'_>) -> Result<Dict> {
        match operand.detached()? {
            Value::Dict(operand) if dict.is_empty() && operand.is_plain() => Ok(operand),
            Value::Dict(operand) => operand
                .into_entries()
                .into_iter()
                .try_for_each(|entry| self.merge_entry(&dict, entry, Merge::literal(site), Depth::TOP, frame))
                .map(|()| dict),
            Value::None | Value::Undefined => Ok(dict),
            other => Err(cannot_unpack("a dict or an instance", "**", &other)),
        }
    }

    /// The value comes before the key, which matters if building it ends a loop variable.
    pub fn add_entry(
        &self,
        dict: &Dict,
        entry: &'static KeyValue,
        value: Value,
        priority: Priority,
        frame: &Frame<'_>,
    ) -> Result<()> {
        let slot = |symbol: &Symbol| &frame.unit.slots[*symbol as usize];
        let key = match &entry.key {
            EntryKey::Bare(_, symbol) if self.locals.priority(slot(symbol)) == Priority::LoopVariable => {
                computed_key(self.locals.get(slot(symbol)))
            }
            EntryKey::Unread(key) | EntryKey::Bare(key, _) | EntryKey::Quoted(key, _) => key.clone(),
            EntryKey::Computed(key) => computed_key(self.evaluate(key, frame)?),
        };
        self.merge_entry(
            dict,
            kcl_value::Entry { key, value, edit: entry.edit },
            Merge::literal(frame.place(entry.value.span)),
            Depth::TOP,
            frame,
        )
        .map_err(|error| error.at(frame.place(entry.value.span)))?;
        // After a loop variable has served as a key, this hides it behind Undefined.
        if let EntryKey::Bare(name, symbol) | EntryKey::Quoted(name, symbol) = &entry.key {
            let value = dict.position(name).map(|position| dict.entry_at(position).value.clone());
            self.locals.set(slot(symbol), value.unwrap_or_default(), priority);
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
