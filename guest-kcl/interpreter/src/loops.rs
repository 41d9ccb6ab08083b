//! Comprehensions and quantifiers.

use std::ops::ControlFlow;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_ir::{Clause, Expr, KeyValue, Loop, Quantifier, QuantifierKeyword};
use kcl_value::{Dict, Entries, Value};

use crate::locals::Priority;
use crate::machine::{Frame, Machine};

/// The loop's body, which receives the item's position.
type Body<'a> = &'a mut dyn FnMut(usize) -> Result<ControlFlow<()>>;

impl Machine {
    #[inline(never)]
    pub fn list_comprehension(
        &self,
        item: &'static Expr,
        clauses: &'static [Clause],
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let mut items = Vec::new();
        let mut add = || self.evaluate(item, frame).map(|value| items.push(value));
        self.locals.scoped(|_| self.comprehend(clauses, frame, &mut add))?;
        Ok(items.into())
    }

    #[inline(never)]
    pub fn dict_comprehension(
        &self,
        entry: &'static KeyValue,
        clauses: &'static [Clause],
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let dict = Dict::default();
        let mut add = || {
            self.add_entry(
                &dict,
                entry,
                self.evaluate(&entry.value, frame)?.detached()?,
                Priority::Plain,
                frame,
            )
        };
        self.locals.scoped(|_| self.comprehend(clauses, frame, &mut add))?;
        Ok(Value::Dict(dict))
    }

    fn comprehend(
        &self,
        clauses: &'static [Clause],
        frame: &Frame<'_>,
        add: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let Some((clause, inner)) = clauses.split_first() else { return add() };
        let iterable = self.evaluate(&clause.over.iterable, frame)?;
        self.repeat(&clause.over, &iterable, frame, &mut |_| {
            for condition in &clause.conditions {
                if !self.test(condition, frame)? {
                    return Ok(ControlFlow::Continue(()));
                }
            }
            self.comprehend(inner, frame, add).map(ControlFlow::Continue)
        })
    }

    #[inline(never)]
    pub fn quantify(&self, quantifier: &'static Quantifier, frame: &Frame<'_>) -> Result<Value> {
        let iterable = self.evaluate(&quantifier.over.iterable, frame)?;
        let result = self.locals.scoped(|_| self.quantify_over(quantifier, iterable, frame));
        self.locals.reset_priorities();
        result
    }

    fn quantify_over(
        &self,
        quantifier: &'static Quantifier,
        iterable: Value,
        frame: &Frame<'_>,
    ) -> Result<Value> {
        let Quantifier { keyword, over, test, guard } = quantifier;
        let (mut decided, mut mapped, mut rejected) = (false, Vec::new(), Vec::new());
        self.repeat(over, &iterable, frame, &mut |position| {
            if self.test_guard(guard.as_ref(), frame)? {
                let value = self.evaluate(test, frame)?;
                match keyword {
                    QuantifierKeyword::All => decided = !value.is_truthy(),
                    QuantifierKeyword::Any => decided = value.is_truthy(),
                    QuantifierKeyword::Map => mapped.push(value),
                    QuantifierKeyword::Filter => rejected.extend((!value.is_truthy()).then_some(position)),
                }
            }
            Ok(if decided { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        match keyword {
            QuantifierKeyword::All => Ok(Value::Bool(!decided)),
            QuantifierKeyword::Any => Ok(Value::Bool(decided)),
            QuantifierKeyword::Map => Ok(mapped.into()),
            QuantifierKeyword::Filter => without(iterable, &rejected)?.detached(),
        }
    }

    fn repeat(&self, over: &'static Loop, iterable: &Value, frame: &Frame<'_>, body: Body<'_>) -> Result<()> {
        let slots = &frame.unit.slots;
        let (first, second) =
            (&slots[over.first as usize], over.second.map(|symbol| &slots[symbol as usize]));
        let bind = |slot, value| self.locals.set(slot, value, Priority::LoopVariable);
        let mut round = |position: usize, key: Option<Value>, item: Value| {
            match second {
                None => bind(first, key.unwrap_or(item)),
                Some(second) => {
                    bind(first, key.unwrap_or(Value::Int(position as i64)));
                    bind(second, item);
                }
            }
            match body(position) {
                Ok(flow) => flow.map_break(Ok),
                Err(error) => ControlFlow::Break(Err(error)),
            }
        };
        let end = match iterable {
            Value::List(list) => {
                list.iter().enumerate().try_for_each(|(position, item)| round(position, None, item))
            }
            Value::Dict(dict) => dict.iter().enumerate().try_for_each(|(position, entry)| {
                round(position, Some(Value::Str(entry.key.text().clone())), entry.value)
            }),
            Value::Str(text) => text.chars().enumerate().try_for_each(|(position, character)| {
                round(position, None, Value::from(&*character.encode_utf8(&mut [0; 4])))
            }),
            other => return Err(not_iterable(other).at(frame.place(over.iterable.span))),
        };
        second.into_iter().chain([first]).for_each(|slot| self.locals.reset_priority(slot));
        end.break_value().unwrap_or(Ok(()))
    }
}

/// A list or a dict without the items at these positions, which are in order.
fn without(collection: Value, rejected: &[usize]) -> Result<Value> {
    let is_kept = |position: &usize| rejected.binary_search(position).is_err();
    match collection {
        Value::List(list) => {
            let kept = list.iter().enumerate().filter(|(position, _)| is_kept(position));
            Ok(kept.map(|(_, item)| item).collect::<Vec<_>>().into())
        }
        Value::Dict(dict) => {
            let mut kept = Entries::default();
            kept.instance = dict.instance();
            dict.iter()
                .enumerate()
                .filter(|(position, _)| is_kept(position))
                .for_each(|(_, entry)| kept.push(entry));
            Ok(kept.into())
        }
        other if rejected.is_empty() => Ok(other),
        other => Err(Diagnostic::evaluation(format!(
            "expected a list or a dict to filter, found {}",
            other.type_name()
        ))),
    }
}

fn not_iterable(found: &Value) -> Diagnostic {
    let name = found.type_name();
    Diagnostic::evaluation(format!("expected a list, a dict or a str to loop over, found {name}"))
        .caught_as(format!("'{name}' object is not iterable"))
}
