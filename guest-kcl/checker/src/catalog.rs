//! The definitions of schemas: this unit's, and other units' as they are needed.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::Imports;
use crate::types::{Parameter, SchemaName, Type};

/// What a unit exports for one top-level name.
#[derive(Serialize, Deserialize)]
pub struct Symbol {
    pub ty: Type,
    pub definition: Option<Rc<Definition>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Schema,
    Mixin,
    Protocol,
    Rule,
}

/// A schema, mixin, protocol or rule, without what it inherits.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Definition {
    pub role: Role,
    pub parameters: Vec<Parameter>,
    /// Only a rule has several.
    pub parents: Vec<SchemaName>,
    pub mixins: Vec<SchemaName>,
    pub protocol: Option<SchemaName>,
    /// Boxed, because even the smallest map has room for eleven.
    pub attributes: BTreeMap<Rc<str>, Box<Attribute>>,
    /// Not inherited.
    pub index_signature: Option<IndexSignature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attribute {
    pub ty: Type,
    /// `None` for `name: S {...}`, which does not say.
    pub optional: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IndexSignature {
    pub key: Type,
    pub value: Type,
    pub others_only: bool,
}

pub struct Catalog<'a> {
    pub imports: &'a dyn Imports,
    unit: Rc<str>,
    own: FxHashMap<Rc<str>, Rc<Definition>>,
    loaded: RefCell<FxHashMap<SchemaName, Option<Rc<Symbol>>>>,
}

impl<'a> Catalog<'a> {
    pub fn new(unit: &str, imports: &'a dyn Imports) -> Catalog<'a> {
        Catalog { imports, unit: unit.into(), own: FxHashMap::default(), loaded: RefCell::default() }
    }

    pub fn own_name(&self, name: &Rc<str>) -> SchemaName {
        SchemaName { unit: self.unit.clone(), name: name.clone(), is_inferred: false }
    }

    pub fn define(&mut self, name: &Rc<str>, definition: Definition) {
        self.own.insert(name.clone(), Rc::new(definition));
    }

    pub fn own_definition(&self, name: &str) -> Option<Rc<Definition>> {
        self.own.get(name).cloned()
    }

    /// Whether it is this unit's, and its attributes are not known yet.
    pub fn is_pending(&self, name: &SchemaName) -> bool {
        name.unit == self.unit && !self.own.contains_key(&name.name)
    }

    pub fn symbol(&self, name: &SchemaName) -> Option<Rc<Symbol>> {
        let load = || postcard::from_bytes(&self.imports.symbol(&name.unit, &name.name)?).ok().map(Rc::new);
        self.loaded.borrow_mut().entry(name.clone()).or_insert_with(load).clone()
    }

    /// A definition that cannot be found is like an empty mixin, which allows everything.
    pub fn definition(&self, name: &SchemaName) -> Rc<Definition> {
        let found = match name.unit == self.unit {
            true => self.own_definition(&name.name),
            false => self.symbol(name).and_then(|symbol| symbol.definition.clone()),
        };
        found.unwrap_or_else(|| Rc::new(Definition { role: Role::Mixin, ..Definition::default() }))
    }

    /// Searches the schema, then its mixins, parents and protocol, recursively, and returns the first match.
    fn search<T>(&self, name: &SchemaName, mut ask: impl FnMut(&Definition) -> Option<T>) -> Option<T> {
        let mut definition = self.definition(name);
        let mut waiting = Vec::new();
        let mut seen = FxHashSet::default();
        loop {
            if let Some(answer) = ask(&definition) {
                return Some(answer);
            }
            let sources = definition.mixins.iter().chain(&definition.parents).chain(&definition.protocol);
            waiting.extend(sources.rev().filter(|&source| seen.insert(source.clone())).cloned());
            definition = self.definition(&waiting.pop()?);
        }
    }

    pub fn attribute(&self, schema: &SchemaName, name: &str) -> Option<Attribute> {
        self.search(schema, |definition| definition.attributes.get(name).map(Box::as_ref).cloned())
    }

    /// Like `attribute`, but optional if any ancestor makes it so.
    pub fn inherited(&self, parent: &SchemaName, name: &str) -> Option<Attribute> {
        let nearest = self.attribute(parent, name)?;
        let optional = self.search(parent, |definition| {
            definition.attributes.get(name)?.optional.filter(|&optional| optional)
        });
        Some(Attribute { optional: optional.or(nearest.optional), ..nearest })
    }

    pub fn attribute_names(&self, schema: &SchemaName) -> Vec<Rc<str>> {
        let mut names = Vec::new();
        self.search(schema, |definition| {
            names.extend(definition.attributes.keys().cloned());
            None::<()>
        });
        names
    }

    /// The type of the values that looping over an instance, or unpacking it, gives.
    pub fn value_type(&self, schema: &SchemaName) -> Type {
        self.definition(schema)
            .index_signature
            .as_ref()
            .map_or(Type::Any, |signature| signature.value.clone())
    }

    /// Whether `schema` is `ancestor`, or inherits from it.
    pub fn descends(&self, schema: &SchemaName, ancestor: &SchemaName) -> bool {
        let mut seen = FxHashSet::default();
        let mut current = schema.clone();
        while !is_same_schema(&current, ancestor) {
            match self.definition(&current).parents.first() {
                Some(parent) if seen.insert(parent.clone()) => current = parent.clone(),
                _ => return false,
            }
        }
        true
    }
}

/// A file can be imported both alone and with its directory, which makes two units of one schema.
fn is_same_schema(one: &SchemaName, other: &SchemaName) -> bool {
    let is_file_of =
        |file: &str, directory: &str| file.rsplit_once('.').is_some_and(|(parent, _)| parent == directory);
    one.name == other.name
        && (one.unit == other.unit
            || is_file_of(&one.unit, &other.unit)
            || is_file_of(&other.unit, &one.unit))
}
