//! List and config literals.

use kcl_diagnostic::{Diagnostic, Place, Result};
use kcl_ir::{Entry, EntryKey, Expr, Item, KeyValue, Symbol};
use kcl_value::{Depth, Dict, Entries, Key, List, Value};

use crate::locals::{LocalSlot, Rank};
use crate::machine::{Frame, Machine};
use crate::merge::Merge;

/// A list literal so far. What was unpacked stays a list, whose items need not be copied one by one.
struct Growing {
    start: Option<List>,
    rest: Vec<Value>,
}

impl Growing {
    #[inline]
    fn take(&mut self) -> List {
        let rest = std::mem::take(&mut self.rest);
        let Some(start) = self.start.take() else { return List::new(rest) };
        start.append(rest);
        start
    }
}

impl Machine {
    #[inline(never)]
    pub fn list(&self, items: &'static [Item], frame: &Frame<'_>) -> Result<Value> {
        let mut list = Growing { start: None, rest: Vec::with_capacity(items.len()) };
        self.add_items(&mut list, items, frame)?;
        Ok(Value::List(list.take()))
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

    fn add_items(&self, list: &mut Growing, items: &'static [Item], frame: &Frame<'_>) -> Result<()> {
        for item in items {
            match item {
                Item::Value(value) => list.rest.push(self.evaluate(value, frame)?),
                Item::Unpack(operand) => {
                    list.start = Some(list.take().joined(self.unpacked(operand, frame)?))
                }
                Item::If { condition, then, otherwise } => {
                    self.add_items(list, if self.test(condition, frame)? { then } else { otherwise }, frame)?;
                }
            }
        }
        Ok(())
    }

    /// Each entry becomes a local of the given rank.
    #[inline(never)]
    pub fn config(&self, entries: &'static [Entry], rank: Rank, frame: &Frame<'_>) -> Result<Dict> {
        self.locals.scoped(|_| {
            // Most entries only add a key. Until one does more, there need be no dict to merge it into.
            let (mut added, mut rest) = (Entries::with_capacity(entries.len()), entries);
            while let [Entry::KeyValue(entry), later @ ..] = rest {
                let value = self.evaluate(&entry.value, frame)?;
                rest = later;
                let Some((key, slot)) =
                    self.plain_key(entry, frame).filter(|(key, _)| added.position(key).is_none())
                else {
                    let dict = Dict::new(added);
                    self.add_entry(&dict, entry, value, rank, frame)?;
                    return self.add_entries(dict, rest, rank, frame);
                };
                // The last entry's local would end before any code could read it.
                if let Some(slot) = slot.filter(|_| !rest.is_empty() || rank != Rank::DictEntry) {
                    self.locals.set(slot, value.clone(), rank);
                }
                added.push(kcl_value::Entry { key: key.clone(), value, edit: entry.edit });
            }
            let dict = Dict::new(added);
            if rest.is_empty() { Ok(dict) } else { self.add_entries(dict, rest, rank, frame) }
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
            EntryKey::Bare(_, symbol) if self.locals.rank(slot(symbol)) == Rank::LoopVariable => None,
            EntryKey::Bare(key, symbol) | EntryKey::Quoted(key, symbol) => Some((key, Some(slot(symbol)))),
            EntryKey::Computed(_) => None,
        }
    }

    #[inline(never)]
    fn add_entries(
        &self,
        mut dict: Dict,
        entries: &'static [Entry],
        rank: Rank,
        frame: &Frame<'_>,
    ) -> Result<Dict> {
        for entry in entries {
            let (operand, span) = match entry {
                Entry::KeyValue(entry) => {
                    self.add_entry(&dict, entry, self.evaluate(&entry.value, frame)?, rank, frame)?;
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
                    (Value::Dict(self.add_entries(own, branch, rank, frame)?), condition.span)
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
            Value::Dict(operand) if dict.can_precede(&operand) => Ok(operand.preceded_by(&dict)),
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
            Merge::literal(frame.place(entry.value.span)),
            Depth::TOP,
            frame,
        )
        .map_err(|error| error.at(frame.place(entry.value.span)))?;
        // After a loop variable has served as a key, this hides it behind Undefined.
        if let EntryKey::Bare(name, symbol) | EntryKey::Quoted(name, symbol) = &entry.key {
            let value = dict.position(name).map(|position| dict.entry_at(position).value.clone());
            self.locals.set(slot(symbol), value.unwrap_or_default(), rank);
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
