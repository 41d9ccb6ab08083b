//! The macro that writes a builtin's signature once, beside its body.

use kcl_compatibility::{Switch, Switches};
use kcl_value::Value;

use crate::argument::Reader;
use crate::{Arguments, Runtime, Session};

/// What a builtin's body has besides its parameters.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub runtime: &'a dyn Runtime,
    pub arguments: Arguments<'a>,
}

impl<'a> Call<'a> {
    pub fn session(self) -> &'a Session {
        self.runtime.session()
    }

    pub fn switches(self) -> Switches {
        self.session().switches.at(self.runtime.caller())
    }

    pub fn reader(self, function: &'static str, passing: Passing) -> Reader<'a> {
        let are_ignored = matches!(passing, Passing::FormerlyPositional)
            && !self.arguments.keywords.is_empty()
            && self.switches().meet(Switch::IgnoredKeywords);
        let keywords = if are_ignored { &[] } else { self.arguments.keywords };
        Reader::new(function, Arguments { keywords, ..self.arguments })
    }

    /// Returns a value that is about to become text, with a warning if it is `Undefined`.
    pub fn for_text(self, value: &Value) -> &Value {
        if value.is_undefined() {
            self.runtime.warn_of_undefined_text();
        }
        value
    }

    /// The string whose method is called.
    pub fn text(self) -> &'a str {
        self.arguments.receiver.map_or("", |text| text)
    }
}

/// How a builtin takes its arguments.
#[derive(Clone, Copy)]
pub(crate) enum Passing {
    /// By position or by keyword. Of the two, the keyword wins.
    Either,
    /// Like `Either`, but older releases ignore a keyword.
    FormerlyPositional,
    /// Like `Either`, and accepts any number of further arguments.
    Variadic,
}

/// Drops the leading `_` of a parameter that the body ignores, or whose name Rust reserves.
pub(crate) const fn parameter_name(identifier: &str) -> &str {
    identifier.split_at((identifier.as_bytes()[0] == b'_') as usize).1
}

/// Defines a table of builtins.
///
/// ```text
/// builtins! {
///     static FUNCTIONS with call;
///     fn repeat(text: &str, count: Option<i64>, filler: &Value as "[str]"; FormerlyPositional) -> "str" { ... }
/// }
/// ```
///
/// A parameter's Rust type, an `Argument`, gives its KCL type unless `as` names a narrower one.
/// A `Passing` may follow the parameters. The body sees them and the `Call`, may use `?`, and ends
/// in anything that converts to a `Value`.
macro_rules! builtins {
    (static $table:ident with $call:ident;
     $(fn $name:ident($($parameter:ident: $type:ty $(as $annotation:literal)?),* $(; $passing:ident)?)
        -> $result:literal $body:block)*) => {
        pub(crate) static $table: &[$crate::Builtin] = &[$({
            use $crate::define::{Call, Passing};
            const PASSING: Passing = [$(Passing::$passing,)? Passing::Either][0];
            $crate::Builtin {
                name: stringify!($name),
                parameters: &[$($crate::Parameter {
                    name: $crate::define::parameter_name(stringify!($parameter)),
                    annotation: [$($annotation,)? <$type as $crate::argument::Argument>::ANNOTATION][0],
                    required: <$type as $crate::argument::Argument>::REQUIRED,
                }),*],
                variadic: matches!(PASSING, Passing::Variadic),
                result: $result,
                run: |runtime, arguments| {
                    let $call = Call { runtime, arguments };
                    let _reader = &mut $call.reader(stringify!($name), PASSING);
                    $(
                        let name = const { $crate::define::parameter_name(stringify!($parameter)) };
                        let $parameter: $type = _reader.next(name)?;
                    )*
                    let result = $body;
                    Ok(kcl_value::Value::from(result))
                },
            }
        }),*];
    };
}

pub(crate) use builtins;
