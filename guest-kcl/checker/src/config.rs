//! Config literals, checked entry by entry against the type that they are meant to have.

use std::collections::BTreeMap;
use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Result, Span};
use kcl_syntax::ast::{Entry, EntryOperator, Expr, ExprKind, KeyValue};

use crate::Checker;
use crate::access::not_a_key;
use crate::catalog::Role;
use crate::scope::Scope;
use crate::types::{Dict, STR, SchemaName, Type};

/// The types of the entries so far.
#[derive(Default)]
struct Parts {
    keys: Vec<Type>,
    values: Vec<Type>,
    known: BTreeMap<Rc<str>, Type>,
}

impl Checker<'_> {
    pub fn config(&mut self, entries: &[Entry], context: &Type) -> Result<Type> {
        let mut parts = Parts::default();
        self.within(Scope::Config, |checker| {
            entries.iter().try_for_each(|entry| checker.entry(entry, context, &mut parts))
        })?;
        let (key, value) = (self.catalog.join(parts.keys), self.catalog.join(parts.values));
        Ok(Dict { key, value, known: parts.known.into_iter().collect() }.into())
    }

    fn entry(&mut self, entry: &Entry, context: &Type, parts: &mut Parts) -> Result<()> {
        match entry {
            Entry::KeyValue(pair) => self.pair(pair, context, parts),
            Entry::Unpack(value) => {
                let found = self.infer_as(value, context)?;
                let known = self.unpack(value.span, &found, parts)?;
                self.require_known_keys(value.span, &known, context)?;
                parts.known.extend(known);
                Ok(())
            }
            Entry::If { condition, then, otherwise } => {
                self.infer(condition)?;
                let mut found = self.config(then, context)?;
                if !otherwise.is_empty() {
                    let otherwise = self.config(otherwise, context)?;
                    found = self.catalog.join([found, otherwise]);
                }
                let known = self.unpack(condition.span, &found, parts)?;
                parts.known.extend(known);
                Ok(())
            }
        }
    }

    fn pair(&mut self, pair: &KeyValue, context: &Type, parts: &mut Parts) -> Result<()> {
        let (key, value) = match &pair.key.kind {
            ExprKind::Name(name) if self.scopes.is_loop_variable(&name.text) => {
                let (key, value) = (self.read(name)?, self.infer(&pair.value)?);
                if !key.is_key() && self.scopes.fresh_loop_variables.contains(&name.text) && !is_dotted(pair)
                {
                    let mut error = not_a_key(name.span, &key);
                    error.message += &format!("; {0} is a loop variable here, so write \"{0}\"", name.text);
                    return Err(error);
                }
                parts.known.remove(&name.text);
                self.scopes.set(&name.text, Type::Unknown);
                (Type::Unknown, value)
            }
            _ if let Some(name) = pair.literal_key() => {
                let value = self.named_value(name, pair, context)?;
                parts.known.insert(name.clone(), self.repeated(parts.known.get(name), &value));
                (Type::Str(Some(name.clone())), value)
            }
            ExprKind::Index { value: list, index, .. }
                if let ExprKind::Name(name) = &list.kind
                    && is_int_literal(index) =>
            {
                self.slot(name.span, context, &name.text)?;
                let value = self.infer(&pair.value)?;
                (STR, if pair.operator == EntryOperator::Append { value } else { Type::list(Type::Unknown) })
            }
            _ => {
                let key = self.infer(&pair.key)?;
                if !key.is_key() {
                    return Err(not_a_key(pair.key.span, &key));
                }
                (key, self.infer(&pair.value)?)
            }
        };
        if pair.operator == EntryOperator::Append && !matches!(value, Type::List(_)) && !value.is_open() {
            return Err(Diagnostic::compile(
                pair.value.span,
                format!("expected a list after '+=', found {value}"),
            ));
        }
        parts.keys.push(key);
        parts.values.push(value);
        Ok(())
    }

    /// Checks the value of a key that is written out, and declares the key for later entries.
    fn named_value(&mut self, name: &Rc<str>, pair: &KeyValue, context: &Type) -> Result<Type> {
        let expected = self.slot(pair.key.span, context, name)?;
        let value = self.infer_as(&pair.value, &expected)?;
        if expected != Type::Any {
            self.require_fit(pair.key.span, &value, &expected, format_args!("'{name}' in {context}"))?;
        }
        self.scopes.set(name, self.repeated(self.scopes.in_innermost(name), &value));
        Ok(value)
    }

    /// The type of a key that may have been written before.
    fn repeated(&self, earlier: Option<&Type>, value: &Type) -> Type {
        earlier.map_or_else(
            || value.clone(),
            |earlier| self.catalog.join([self.catalog.widen(earlier), value.clone()]),
        )
    }

    /// The type that the context gives to a key. It is an error if only schemas without the key are allowed.
    fn slot(&self, span: Span, context: &Type, key: &str) -> Result<Type> {
        let mut slots = Vec::new();
        let mut has_schema = false;
        for member in context.members() {
            match member {
                Type::Any | Type::Unknown => return Ok(Type::Any),
                Type::Dict(dict) => slots.push(dict.value.clone()),
                // A config is no list, and the official checker says so at its first entry.
                Type::List(item) if member == context => slots.push(Type::clone(item)),
                Type::Schema(schema) | Type::Instance(schema) => {
                    has_schema = true;
                    slots.extend(self.schema_slot(schema, key));
                }
                _ => {}
            }
        }
        if has_schema && slots.is_empty() {
            return Err(self.no_such_attribute(span, context, key));
        }
        Ok(Type::union(slots))
    }

    fn schema_slot(&self, schema: &SchemaName, key: &str) -> Option<Type> {
        if let Some(attribute) = self.catalog.attribute(schema, key) {
            return Some(attribute.ty);
        }
        let definition = self.catalog.definition(schema);
        let protocol = definition.protocol.as_ref().map(|protocol| self.catalog.definition(protocol));
        match definition
            .index_signature
            .as_ref()
            .or(protocol.as_ref().and_then(|protocol| protocol.index_signature.as_ref()))
        {
            Some(signature) => self
                .catalog
                .fits(&Type::Str(Some(key.into())), &signature.key)
                .then(|| signature.value.clone()),
            None => (definition.role == Role::Mixin).then_some(Type::Any),
        }
    }

    /// Adds the types of an unpacked value's keys and values, and returns the keys that it is known to have.
    fn unpack(&self, span: Span, found: &Type, parts: &mut Parts) -> Result<Vec<(Rc<str>, Type)>> {
        for member in found.members() {
            let (key, value) = match member {
                Type::Any | Type::None => (None, member.clone()),
                Type::Unknown => (Some(Type::Unknown), Type::Unknown),
                Type::Dict(dict) => (Some(dict.key.clone()), dict.value.clone()),
                Type::Schema(schema) | Type::Instance(schema) => (Some(STR), self.catalog.value_type(schema)),
                _ => {
                    return Err(Diagnostic::compile(
                        span,
                        format!("expected a dict or an instance after '**', found {found}"),
                    ));
                }
            };
            // A value of unknown type may replace any earlier entry.
            if value == Type::Unknown {
                parts.known.clear();
            }
            parts.keys.extend(key);
            parts.values.push(value);
        }
        Ok(match found {
            Type::Dict(dict) => dict.known.clone(),
            Type::Schema(schema) | Type::Instance(schema) => {
                let definition = self.catalog.definition(schema);
                definition
                    .attributes
                    .iter()
                    .map(|(name, attribute)| (name.clone(), attribute.ty.clone()))
                    .collect()
            }
            _ => Vec::new(),
        })
    }

    /// Checks the keys that an unpacked value is known to have against a schema, at every depth.
    fn require_known_keys(&self, span: Span, known: &[(Rc<str>, Type)], context: &Type) -> Result<()> {
        if context.schema_name().is_none() {
            return Ok(());
        }
        for (key, value) in known {
            let expected = self.slot(span, context, key)?;
            if let Type::Dict(inner) = value {
                self.require_known_keys(span, &inner.known, &expected)?;
            }
            self.require_fit(span, value, &expected, format_args!("'{key}' in {context}"))?;
        }
        Ok(())
    }
}

fn is_int_literal(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary(_, operand) => matches!(operand.kind, ExprKind::Int(_)),
        other => matches!(other, ExprKind::Int(_)),
    }
}

/// Whether the parser spelt this entry out from `a.b = value`: its config then has no brace of its own.
fn is_dotted(pair: &KeyValue) -> bool {
    matches!(&pair.value.kind, ExprKind::Config(entries)
        if matches!(&entries[..], [Entry::KeyValue(inner)] if inner.key.span.start == pair.value.span.start))
}
