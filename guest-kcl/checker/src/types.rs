//! The checker's types.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

/// The most nodes that a type may have when written out. Types share their parts, so without a limit
/// each line of a program could double the cost of comparing or storing one.
const MAX_SIZE: u32 = 2048;
/// The size that a level of nesting adds, so that the size limit also bounds recursion.
const LEVEL_SIZE: u32 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    /// Fits everything. A variable of this type takes the type of the next value assigned to it.
    Any,
    /// A type that the checker does not follow. It fits everything, and a variable keeps it.
    Unknown,
    /// The type of None and Undefined.
    None,
    /// A scalar, or with a value, a literal type.
    Bool(Option<bool>),
    Int(Option<i64>),
    Float(Option<f64>),
    Str(Option<Rc<str>>),
    /// The literal is the text, such as `1Ki`.
    Quantity(Option<Rc<str>>),
    List(Rc<Measured<Type>>),
    Dict(Rc<Measured<Dict>>),
    /// Has two or more members, none of them a union.
    Union(Rc<Measured<Vec<Type>>>),
    Function(Rc<Measured<Function>>),
    /// A schema itself, which can be instantiated.
    Schema(SchemaName),
    Instance(SchemaName),
    Package(Package),
}

pub const BOOL: Type = Type::Bool(None);
pub const INT: Type = Type::Int(None);
pub const FLOAT: Type = Type::Float(None);
pub const STR: Type = Type::Str(None);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured<T> {
    size: u32,
    inner: T,
}

impl<T> std::ops::Deref for Measured<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dict {
    pub key: Type,
    pub value: Type,
    /// The keys that were written out. They refine reading, and play no part in what fits.
    pub known: Vec<(Rc<str>, Type)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    /// Takes any further arguments.
    pub variadic: bool,
    pub result: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Empty in a function type's annotation.
    pub name: Rc<str>,
    pub ty: Type,
    pub required: bool,
}

#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct SchemaName {
    pub unit: Rc<str>,
    pub name: Rc<str>,
    /// Whether the type was inferred from `S {...}`, not read from an annotation. It is the same type either way.
    pub is_inferred: bool,
}

impl PartialEq for SchemaName {
    fn eq(&self, other: &SchemaName) -> bool {
        (&self.unit, &self.name) == (&other.unit, &other.name)
    }
}

impl std::hash::Hash for SchemaName {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.unit, &self.name).hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Package {
    Standard(Rc<str>),
    Unit(Rc<str>),
    /// The type of an import that nothing refers to.
    Unresolved,
}

/// `None` if the parts are too large together.
fn size_of<'a>(parts: impl IntoIterator<Item = &'a Type>) -> Option<u32> {
    let size = parts.into_iter().fold(LEVEL_SIZE, |size, part| size.saturating_add(part.size()));
    (size <= MAX_SIZE).then_some(size)
}

impl Type {
    pub fn list(item: Type) -> Type {
        match size_of([&item]) {
            Some(size) => Type::List(Rc::new(Measured { size, inner: item })),
            None => Type::list(Type::Unknown),
        }
    }

    pub fn dict(key: Type, value: Type) -> Type {
        Dict { key, value, known: Vec::new() }.into()
    }

    /// A union of exactly these members, as in an annotation. `Catalog::join` drops redundant ones.
    pub fn union(members: impl IntoIterator<Item = Type>) -> Type {
        let mut inner: Vec<_> = members.into_iter().flat_map(|member| member.members().to_vec()).collect();
        match size_of(&inner) {
            _ if inner.len() < 2 => inner.pop().unwrap_or(Type::Any),
            Some(size) => Type::Union(Rc::new(Measured { size, inner })),
            None => Type::Unknown,
        }
    }

    /// The type without what is inside its lists and dicts.
    fn outline(&self) -> Type {
        match self {
            Type::List(_) => Type::list(Type::Unknown),
            Type::Dict(_) => Type::dict(Type::Unknown, Type::Unknown),
            Type::Union(members) => Type::union(members.iter().map(Type::outline)),
            Type::Function(_) => Type::Unknown,
            _ => self.clone(),
        }
    }

    fn size(&self) -> u32 {
        match self {
            Type::List(list) => list.size,
            Type::Dict(dict) => dict.size,
            Type::Union(union) => union.size,
            Type::Function(function) => function.size,
            _ => 1,
        }
    }

    /// A union's members, or else the type alone.
    pub fn members(&self) -> &[Type] {
        match self {
            Type::Union(members) => members,
            _ => std::slice::from_ref(self),
        }
    }

    /// Passes every check.
    pub fn is_open(&self) -> bool {
        matches!(self, Type::Any | Type::Unknown)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Type::Int(_) | Type::Float(_))
    }

    pub fn is_key(&self) -> bool {
        self.members().iter().all(|member| matches!(member, Type::Str(_)) || member.is_open())
    }

    pub fn schema_name(&self) -> Option<&SchemaName> {
        match self {
            Type::Schema(name) | Type::Instance(name) => Some(name),
            _ => None,
        }
    }
}

impl From<Dict> for Type {
    fn from(dict: Dict) -> Type {
        let measure = |inner: Dict| {
            let known = inner.known.iter().map(|(_, ty)| ty);
            match size_of([&inner.key, &inner.value].into_iter().chain(known)) {
                Some(size) => Ok(Type::Dict(Rc::new(Measured { size, inner }))),
                None => Err(inner),
            }
        };
        let outline = |Dict { key, value, known }| {
            let known = known.into_iter().map(|(key, ty)| (key, ty.outline())).collect();
            measure(Dict { key, value: value.outline(), known })
        };
        measure(dict).or_else(outline).unwrap_or_else(|_| Type::dict(Type::Unknown, Type::Unknown))
    }
}

impl From<Function> for Type {
    fn from(inner: Function) -> Type {
        match size_of(inner.parameters.iter().map(|parameter| &parameter.ty).chain([&inner.result])) {
            Some(size) => Type::Function(Rc::new(Measured { size, inner })),
            None => Type::Unknown,
        }
    }
}

impl Dict {
    pub fn get(&self, key: &str) -> Option<&Type> {
        self.known.iter().find(|(known, _)| **known == *key).map(|(_, ty)| ty)
    }
}
