//! The order in which each type's parts are stored. A field or a variant that is missing here does not compile.

use kcl_compatibility::Switch;
use kcl_diagnostic::Span;
use kcl_value::{Edit, Operator};

use crate::codec::{Decoder, Encoder, Stored};
use crate::*;

macro_rules! structs {
    ($($type:ident { $($field:ident),* })*) => {$(
        impl Stored for $type {
            fn write(&self, encoder: &mut Encoder) {
                $(self.$field.write(encoder);)*
            }

            fn read(decoder: &mut Decoder<'_>) -> $type {
                $type { $($field: Stored::read(decoder)),* }
            }
        }
    )*};
}

/// A damaged tag reads as the first variant, so that one must not hold its own type.
macro_rules! enums {
    ($($type:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* })*) => {$(
        const _: () = {
            enum Tag { $($variant),* }

            impl Stored for $type {
                fn write(&self, encoder: &mut Encoder) {
                    match self {
                        $($type::$variant $(($($item),*))? $({ $($field),* })? => {
                            (Tag::$variant as u8).write(encoder);
                            $($($item.write(encoder);)*)?
                            $($($field.write(encoder);)*)?
                        })*
                    }
                }

                #[inline]
                fn read(decoder: &mut Decoder<'_>) -> $type {
                    const COUNT: u8 = [$(Tag::$variant),*].len() as u8;
                    let tag = match u8::read(decoder) {
                        tag @ ..COUNT => tag,
                        _ => decoder.fail(0),
                    };
                    $(if tag == Tag::$variant as u8 {
                        $($(let $item = Stored::read(decoder);)*)?
                        $($(let $field = Stored::read(decoder);)*)?
                        return $type::$variant $(($($item),*))? $({ $($field),* })?;
                    })*
                    unreachable!("the tag is less than the count")
                }
            }
        };
    )*};
}

structs! {
    Arguments { positional, keywords }
    Attribute { key, optional, annotation, default, merges, deprecation }
    Chunk { offset, length }
    Clause { over, conditions }
    Condition { test, guard, message }
    Deprecation { version, reason, strict }
    Export { name, meaning, checked_type }
    Expr { span, kind }
    IndexSignature { key, annotation, default, span }
    Instantiation { schema, arguments, entries }
    KeyValue { key, edit, value }
    Lambda { parameters, result, body }
    Link { unit, index, found }
    Loop { first, second, iterable }
    MethodCall { receiver, selector, method, arguments }
    Name { key, symbol, outer }
    Parameter { key, symbol, annotation, default }
    Path { start, selectors }
    Quantifier { keyword, over, test, guard }
    Schema { name, span, is_rule, deprecation, parameters, parent, mixins, index_signature, body, checks }
    SchemaName { name, link }
    Selector { name, optional, span }
    Statement { span, kind }
    Target { name, steps }
    Unit { globals, symbol_count, lists_instances, statements, differences }
}

enums! {
    BinaryOperator {
        Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Power, ShiftLeft, ShiftRight, BitAnd, BitXor,
        Union, And, Or
    }
    Comparison { Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Is, IsNot, In, NotIn }
    Entry { KeyValue(entry), Unpack(operand), If { condition, then, otherwise } }
    EntryKey { Unread(key), Quoted(key, symbol), Bare(key, symbol), Computed(key) }
    ExprKind {
        Undefined, None, Bool(value), Int(value), Float(value), Quantity(count, suffix), Str(text),
        Interpolation(parts), Name(name), ImportedVariable(link), ImportedSchema(link),
        ModuleFunction(module, function), List(items), Config(entries), ListComprehension(item, clauses),
        DictComprehension(entry, clauses), Instance(instantiation), Lambda(chunk, code), Quantifier(quantifier),
        Path(path), Index { value, index, optional }, Slice { value, bounds, optional }, Call(callee, arguments),
        MethodCall(call), Unary(operator, operand), Binary(first, rest), Compare(first, rest),
        As(value, annotation), Conditional(parts), Differing(switch, value)
    }
    Item { Value(value), Unpack(operand), If { condition, then, otherwise } }
    Meaning { Variable(symbol), Schema(index), Alias(aliased) }
    Operator { Merge, Replace, Append }
    Outer { Nothing, Global, Schema(index), Builtin(index) }
    QuantifierKeyword { All, Any, Map, Filter }
    Rendering { Plain, Json, Yaml }
    StatementKind {
        Assign { targets, annotation, value, mentions_target }, Update { target, operator, value },
        Unify { name, value }, Attribute(attribute), Assert(condition), If { condition, then, otherwise },
        Expression(value), Output(value)
    }
    Step { Member(key), Index(index) }
    Type {
        Any, Bool, Int, Float, Str, Quantity, Function, BoolLiteral(value), IntLiteral(value),
        FloatLiteral(value), QuantityLiteral(count, suffix), StrLiteral(text), Schema(schema), List(item),
        Dict(value), Union(members)
    }
    UnaryOperator { Plus, Minus, Invert, Not }
}

impl Stored for Switch {
    fn write(&self, encoder: &mut Encoder) {
        (*self as u8).write(encoder);
    }

    fn read(decoder: &mut Decoder<'_>) -> Switch {
        Switch::ALL
            .get(usize::from(u8::read(decoder)))
            .copied()
            .unwrap_or_else(|| decoder.fail(Switch::ALL[0]))
    }
}

impl Stored for Edit {
    fn write(&self, encoder: &mut Encoder) {
        (self.operator(), self.index()).write(encoder);
    }

    #[inline]
    fn read(decoder: &mut Decoder<'_>) -> Edit {
        Edit::new(Stored::read(decoder), Stored::read(decoder))
    }
}

/// Every expression has a span, so it has a fixed width that is quick to read.
impl Stored for Span {
    fn write(&self, encoder: &mut Encoder) {
        [self.file, self.start, self.end].into_iter().for_each(|number| encoder.bytes(number.to_le_bytes()));
    }

    #[inline(always)]
    fn read(decoder: &mut Decoder<'_>) -> Span {
        let bytes: [u8; size_of::<Span>()] = decoder.bytes();
        let number = |position: usize| u32::from_le_bytes(bytes.as_chunks().0[position]);
        Span { file: number(0), start: number(1), end: number(2) }
    }
}
