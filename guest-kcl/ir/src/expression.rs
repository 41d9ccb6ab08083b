//! Expressions.

use std::cell::{Cell, OnceCell};

use kcl_compatibility::Switch;
use kcl_diagnostic::Span;
use kcl_value::{Edit, Key, Str};

use crate::{
    BinaryOperator, Chunk, Comparison, QuantifierKeyword, Rendering, Statement, Type, UnaryOperator,
};

/// Numbers the names of one unit. Its top-level variables come first, in the order of `Unit::globals`.
pub type Symbol = u32;

#[derive(Clone)]
pub struct Name {
    pub key: Key,
    pub symbol: Symbol,
    pub outer: Outer,
}

/// What a name means where no local or attribute hides it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outer {
    Nothing,
    Global,
    /// An index into the unit's schemas and rules.
    Schema(u32),
    /// An index into the library's global functions.
    Builtin(u32),
}

/// A variable or a schema of some unit, which may be the one that holds the link.
#[derive(Clone)]
pub struct Link {
    pub unit: Key,
    pub index: u32,
    /// An inline cache of the target's index.
    pub found: Cell<Option<u32>>,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[repr(u8)]
pub enum ExprKind {
    Undefined,
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Quantity(i64, Key),
    Str(Str),
    Interpolation(Vec<(Expr, Rendering)>),
    Name(Name),
    ImportedVariable(Link),
    ImportedSchema(Link),
    /// Indexes into the library's modules, and into that module's functions.
    ModuleFunction(u32, u32),
    List(Vec<Item>),
    Config(Vec<Entry>),
    ListComprehension(Box<Expr>, Vec<Clause>),
    DictComprehension(Box<KeyValue>, Vec<Clause>),
    Instance(Box<Instantiation>),
    Lambda(Chunk, OnceCell<Box<Lambda>>),
    Quantifier(Box<Quantifier>),
    Path(Path),
    Index {
        value: Box<Expr>,
        index: Box<Expr>,
        optional: bool,
    },
    Slice {
        value: Box<Expr>,
        bounds: Box<[Option<Expr>; 3]>,
        optional: bool,
    },
    Call(Box<Expr>, Arguments),
    MethodCall(Box<MethodCall>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(Box<Expr>, Vec<(BinaryOperator, Expr)>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    As(Box<Expr>, Box<Type>),
    /// The condition, and the two values.
    Conditional(Box<[Expr; 3]>),
    /// A string that the releases with this switch read differently.
    Differing(Switch, Box<Expr>),
}

/// `start.a?.b.c`
pub struct Path {
    pub start: Box<Expr>,
    pub selectors: Vec<Selector>,
}

/// `.name`, or `?.name` if `optional`.
pub struct Selector {
    pub name: Key,
    pub optional: bool,
    /// Of the path up to here.
    pub span: Span,
}

/// A call of a member that is named like one of the library's string methods.
pub struct MethodCall {
    pub receiver: Expr,
    pub selector: Selector,
    /// An index into those methods.
    pub method: u32,
    pub arguments: Arguments,
}

#[repr(u8)]
pub enum Item {
    Value(Expr),
    Unpack(Expr),
    If { condition: Expr, then: Vec<Item>, otherwise: Vec<Item> },
}

#[repr(u8)]
pub enum Entry {
    KeyValue(KeyValue),
    Unpack(Expr),
    If { condition: Expr, then: Vec<Entry>, otherwise: Vec<Entry> },
}

pub struct KeyValue {
    pub key: EntryKey,
    pub edit: Edit,
    pub value: Expr,
}

#[repr(u8)]
pub enum EntryKey {
    /// No code in the unit reads a name like it, so it need not become a local.
    Unread(Key),
    /// It becomes a local for the entries after it.
    Quoted(Key, Symbol),
    /// Like `Quoted`, unless it names a loop variable, whose value is then the key.
    Bare(Key, Symbol),
    Computed(Box<Expr>),
}

pub struct Loop {
    pub first: Symbol,
    pub second: Option<Symbol>,
    pub iterable: Expr,
}

pub struct Clause {
    pub over: Loop,
    pub conditions: Vec<Expr>,
}

pub struct Quantifier {
    pub keyword: QuantifierKeyword,
    pub over: Loop,
    pub test: Expr,
    pub guard: Option<Expr>,
}

pub struct Instantiation {
    /// A schema, or a config to merge the entries into.
    pub schema: Expr,
    pub arguments: Arguments,
    pub entries: Vec<Entry>,
}

pub struct Arguments {
    pub positional: Vec<Expr>,
    pub keywords: Vec<(Key, Expr)>,
}

pub struct Parameter {
    pub key: Key,
    pub symbol: Symbol,
    pub annotation: Option<Type>,
    pub default: Option<Expr>,
}

pub struct Lambda {
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    pub body: Vec<Statement>,
}
