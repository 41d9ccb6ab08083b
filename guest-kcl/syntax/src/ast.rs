//! The syntax tree. No tree is deeper than a small multiple of `MAX_NESTING`, so walks may recurse.

use std::rc::Rc;

use kcl_compatibility::Switch;
use kcl_diagnostic::Span;
use serde::{Deserialize, Serialize};

pub use crate::operator::{BinaryOperator, Comparison, EntryOperator, UnaryOperator};

/// An identifier, without the `$` that lets a keyword be one.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

/// One or more names joined by dots, as in `pkg.Schema`.
pub type DottedName = Vec<Name>;

/// One file. Docstrings are dropped, here and in schemas and rules.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub statements: Vec<Statement>,
    /// The text that some release parses differently. It is listed only if none is declared.
    pub differences: Vec<(Switch, Span)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    Import(Import),
    TypeAlias {
        name: Name,
        aliased: Type,
    },
    Schema(Box<Schema>),
    Rule(Box<Rule>),
    /// Only in a schema's body.
    Attribute(Box<Attribute>),
    /// `a = b = value`, or `a: T = value`.
    Assign {
        targets: Vec<Target>,
        annotation: Option<Type>,
        value: Expr,
    },
    /// `a += value` and the like.
    Update {
        target: Target,
        operator: BinaryOperator,
        value: Expr,
    },
    /// `a: S {...}`. The value is an `ExprKind::Instance`.
    Unify {
        name: Name,
        value: Expr,
    },
    Assert(Box<Condition>),
    /// An `elif` is an `If` that stands alone in `otherwise`.
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Expression(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The leading dots.
    pub dots: u32,
    /// Never empty.
    pub segments: DottedName,
    pub alias: Option<Name>,
}

impl Import {
    /// The name by which the file refers to the package.
    pub fn name(&self) -> &Name {
        self.alias.as_ref().unwrap_or_else(|| &self.segments[self.segments.len() - 1])
    }
}

/// What an assignment writes to: `a`, `a.b`, `a[0].c`.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: Name,
    pub steps: Vec<Step>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Member(Name),
    Index(Expr),
}

/// `test if guard, message`: an `assert`, or a line of a `check` block or a rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub test: Expr,
    pub guard: Option<Expr>,
    pub message: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SchemaKeyword {
    Schema,
    Mixin,
    Protocol,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub keyword: SchemaKeyword,
    pub name: Name,
    pub decorators: Vec<Decorator>,
    pub parameters: Vec<Parameter>,
    pub parent: Option<DottedName>,
    /// The protocol after `for`.
    pub protocol: Option<DottedName>,
    pub mixins: Vec<DottedName>,
    pub index_signature: Option<Box<IndexSignature>>,
    /// `a: S {...}` here is a `Unify`, and `a = 1` an `Assign`.
    pub body: Vec<Statement>,
    pub checks: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub name: Name,
    pub decorators: Vec<Decorator>,
    pub parameters: Vec<Parameter>,
    pub parents: Vec<DottedName>,
    pub protocol: Option<DottedName>,
    pub checks: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// An identifier, or the text of a quoted name.
    pub name: Name,
    pub decorators: Vec<Decorator>,
    pub optional: bool,
    pub annotation: Type,
    pub default: Option<AttributeDefault>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AttributeDefault {
    /// Written `|=`, not `=`.
    pub merges: bool,
    pub value: Expr,
}

/// `[name: ...K]: V = default`
#[derive(Clone, Debug, PartialEq)]
pub struct IndexSignature {
    pub key_name: Option<Name>,
    /// Written with `...`: declared attributes need not fit.
    pub others_only: bool,
    pub key: Type,
    pub value: Type,
    pub default: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decorator {
    pub name: DottedName,
    pub arguments: Arguments,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Name,
    pub annotation: Option<Type>,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    pub positional: Vec<Expr>,
    pub keywords: Vec<(Name, Expr)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Undefined,
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A number with a suffix, such as `1Ki`.
    Quantity(i64, Suffix),
    /// With its escapes resolved.
    Str(Rc<str>),
    Interpolation(Vec<StringPart>),
    Name(Name),
    /// Kept, because `(k)` as a key differs from `k`.
    Parenthesized(Box<Expr>),
    List(Vec<Item>),
    Config(Vec<Entry>),
    ListComprehension {
        item: Box<Expr>,
        clauses: Vec<Clause>,
    },
    /// Here the key is always computed, even a bare or dotted name.
    DictComprehension {
        entry: Box<KeyValue>,
        clauses: Vec<Clause>,
    },
    /// `S(arguments) {entries}`. The name may also be a variable that holds a schema or a config.
    Instance {
        schema: DottedName,
        arguments: Box<Arguments>,
        entries: Vec<Entry>,
    },
    Lambda(Box<Lambda>),
    Quantifier(Box<Quantifier>),
    /// `value.name`, or `value?.name` if `optional`. The value may name an imported package.
    Member {
        value: Box<Expr>,
        name: Name,
        optional: bool,
    },
    Index {
        value: Box<Expr>,
        index: Box<Expr>,
        optional: bool,
    },
    /// The bounds are start, end and step.
    Slice {
        value: Box<Expr>,
        bounds: Box<[Option<Expr>; 3]>,
        optional: bool,
    },
    Call {
        callee: Box<Expr>,
        arguments: Arguments,
    },
    Unary(UnaryOperator, Box<Expr>),
    /// Operators applied from left to right: `a * b + c` is `a`, `* b`, `+ c`. A chain is a list,
    /// so its length does not count as nesting.
    Binary(Box<Expr>, Vec<(BinaryOperator, Expr)>),
    /// `a < b <= c`
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    As(Box<Expr>, Box<Type>),
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum StringPart {
    Text(Rc<str>),
    Value(Expr, Rendering),
}

/// How `${...}` writes its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rendering {
    Plain,
    Json,
    Yaml,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Value(Expr),
    /// `*list`
    Unpack(Expr),
    /// An `elif` is an `If` that stands alone in `otherwise`.
    If {
        condition: Expr,
        then: Vec<Item>,
        otherwise: Vec<Item>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    KeyValue(KeyValue),
    /// `**dict`
    Unpack(Expr),
    /// An `elif` is an `If` that stands alone in `otherwise`.
    If {
        condition: Expr,
        then: Vec<Entry>,
        otherwise: Vec<Entry>,
    },
}

/// The parser spells out a dotted key: `a.b = v` arrives as `a: {b = v}`.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyValue {
    /// A `Name` is that string, unless it names a loop variable. An `Index` of a `Name` by an
    /// integer literal addresses a list's item. Anything else is computed.
    pub key: Expr,
    pub operator: EntryOperator,
    pub value: Expr,
}

/// `for variables in iterable if condition`
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub variables: LoopVariables,
    pub iterable: Expr,
    pub conditions: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoopVariables {
    pub first: Name,
    pub second: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lambda {
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    pub body: Vec<Statement>,
}

/// `all variables in iterable { test if guard }`
#[derive(Clone, Debug, PartialEq)]
pub struct Quantifier {
    pub keyword: QuantifierKeyword,
    pub variables: LoopVariables,
    pub iterable: Expr,
    pub test: Expr,
    pub guard: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    Any,
    Bool,
    Int,
    Float,
    Str,
    BoolLiteral(bool),
    IntLiteral(i64),
    FloatLiteral(f64),
    QuantityLiteral(i64, Suffix),
    StrLiteral(Rc<str>),
    /// A schema, an alias, or `units.NumberMultiplier`.
    Named(DottedName),
    List(Option<Box<Type>>),
    Dict(Option<Box<Type>>, Option<Box<Type>>),
    Union(Vec<Type>),
    Function {
        parameters: Vec<Type>,
        result: Option<Box<Type>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuantifierKeyword {
    All,
    Any,
    Map,
    Filter,
}

/// A number's suffix, as written: one of `n u m k K M G T P Ki Mi Gi Ti Pi`.
pub type Suffix = &'static str;

impl Expr {
    /// The entries of a config or of an instance.
    pub(crate) fn entries_mut(&mut self) -> Option<&mut Vec<Entry>> {
        match &mut self.kind {
            ExprKind::Config(entries) | ExprKind::Instance { entries, .. } => Some(entries),
            _ => None,
        }
    }
}

impl Entry {
    /// Spells out `a.b = value` as `a: {b = value}`.
    pub(crate) fn nested(mut path: DottedName, mut operator: EntryOperator, mut value: Expr) -> Entry {
        while let Some(name) = path.pop() {
            let span = name.span.to(value.span);
            let key = Expr { span: name.span, kind: ExprKind::Name(name) };
            let entry = Entry::KeyValue(KeyValue { key, operator, value });
            if path.is_empty() {
                return entry;
            }
            operator = EntryOperator::Merge;
            value = Expr { kind: ExprKind::Config(vec![entry]), span };
        }
        Entry::Unpack(value)
    }
}

impl KeyValue {
    /// The text of a key that is a bare name or a plain string.
    pub fn literal_key(&self) -> Option<&Rc<str>> {
        match &self.key.kind {
            ExprKind::Name(Name { text, .. }) | ExprKind::Str(text) => Some(text),
            _ => None,
        }
    }
}
