//! The switches. Each has a row in `docs/migration.md`, and a test in the evaluator's `compatibility.golden` or `request.rs`.

use crate::Compatibility::{self, UpToV0122, V0123};

macro_rules! switches {
    ($($(#[$description:meta])* $variant:ident $name:literal [$($release:ident),+])*) => {
        /// One way in which some release differs from the default. Each describes that release.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Switch {
            $($(#[$description])* $variant),*
        }

        impl Switch {
            pub const ALL: &[Switch] = &[$(Switch::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Switch::$variant => $name),*
                }
            }

            /// The releases in which it is on.
            #[inline]
            pub fn releases(self) -> &'static [Compatibility] {
                match self {
                    $(Switch::$variant => &[$($release),+]),*
                }
            }
        }
    };
}

switches! {
    /// A triple-quoted string of several lines keeps its margin and its first line break.
    StringMargin "string-margin" [UpToV0122]
    /// A triple-quoted string on one line loses its leading spaces.
    OneLineString "one-line-string" [V0123]
    /// A closing bracket's column decides which block the next lines belong to.
    ClosingBracket "closing-bracket" [UpToV0122, V0123]

    /// In a lambda's literals and loops, an attribute of the calling schema hides a parameter.
    AttributeOverParameter "attribute-over-parameter" [UpToV0122]
    /// In `S {...}`, an attribute of the enclosing schema hides an earlier entry.
    AttributeOverEntry "attribute-over-entry" [UpToV0122]
    /// In a plain dict, an earlier entry hides an attribute of the enclosing schema.
    EntryOverAttribute "entry-over-attribute" [V0123]
    /// An attribute without a value hides the global of its name.
    UnsetAttribute "unset-attribute" [UpToV0122]
    /// In a schema, a lambda's parameter that is Undefined does not hide a captured local.
    UndefinedArgument "undefined-argument" [UpToV0122]

    /// An assignment shares a list or a dict instead of copying it.
    SharedAssignment "shared-assignment" [UpToV0122]
    /// A dict becomes an instance of the type that a parent declares, though a child narrows it.
    ParentType "parent-type" [UpToV0122, V0123]
    /// A dict that is passed by keyword does not become an instance.
    KeywordArgumentType "keyword-argument-type" [UpToV0122]
    /// A parent's parameter makes an instance of a child's argument.
    ParentArgumentType "parent-argument-type" [UpToV0122]
    /// Within a schema, an argument may lack a required attribute.
    IncompleteArgument "incomplete-argument" [UpToV0122]
    /// A null from the request or from decoded text leaves alone the value that it is merged into.
    IgnoredNull "ignored-null" [UpToV0122, V0123]

    /// Most string methods, and `list`, ignore keyword arguments.
    IgnoredKeywords "ignored-keywords" [UpToV0122, V0123]
    /// `math.log` uses its base only if that is a float given by position, and returns an int for an int.
    LogBase "log-base" [UpToV0122, V0123]
    /// `regex.split` drops what follows the first `maxsplit` parts.
    RegexSplit "regex-split" [UpToV0122, V0123]
    /// `str.format` neither pads nor cuts a string.
    UnpaddedFormat "unpadded-format" [UpToV0122, V0123]
    /// JSON has `1e16` for `1e+16`.
    JsonExponent "json-exponent" [UpToV0122]
    /// `file.glob` returns relative paths for a relative pattern.
    RelativeGlob "relative-glob" [UpToV0122, V0123]
    /// The YAML text of `manifests.yaml_stream` has a document for each item of a nested list.
    FlatStream "flat-stream" [UpToV0122]

    /// Keys from the request that start with `_` are left out of the result.
    HiddenRequestKeys "hidden-request-keys" [UpToV0122, V0123]
    /// A list from the request is merged into a schema's default by position.
    MergedRequestList "merged-request-list" [UpToV0122, V0123]
    /// The last digit of a float can change on its way in from the request, and out to a resource or `yaml.encode`.
    FloatDigits "float-digits" [UpToV0122, V0123]
    /// A string of several lines that ends a document loses its last line break.
    LastNewline "last-newline" [UpToV0122, V0123]
}
