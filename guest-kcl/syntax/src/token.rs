//! What the lexer hands to the parser.

use crate::ast::BinaryOperator;

/// A token's text is read from the source when it is needed.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// Special only in some places, and an ordinary name everywhere else.
    Keyword(Keyword),
    Int,
    Float,
    Str {
        raw: bool,
        long: bool,
    },
    /// `+`, `**`, `|` and the like. `and` and `or` are keywords.
    Operator(BinaryOperator),
    /// An operator followed by `=`.
    Update(BinaryOperator),
    Assign,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Tilde,
    Arrow,
    At,
    Colon,
    Comma,
    Dot,
    Question,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    /// One line break, with any blank lines and comments after it.
    Newline,
    Indent,
    /// Not `aligned` if the line falls between two open levels.
    Dedent {
        aligned: bool,
    },
    End,
}

impl Kind {
    pub fn is_word(self) -> bool {
        matches!(self, Kind::Name | Kind::Keyword(_))
    }

    pub fn is_layout(self) -> bool {
        matches!(self, Kind::Newline | Kind::Indent | Kind::Dedent { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    All,
    And,
    Any,
    As,
    Assert,
    Check,
    Elif,
    Else,
    False,
    Filter,
    For,
    If,
    Import,
    In,
    Is,
    Lambda,
    Map,
    Mixin,
    None,
    Not,
    Or,
    Protocol,
    Rule,
    Schema,
    True,
    Type,
    Undefined,
}

impl Keyword {
    pub fn from_word(word: &str) -> Option<Keyword> {
        Some(match word {
            "all" => Keyword::All,
            "and" => Keyword::And,
            "any" => Keyword::Any,
            "as" => Keyword::As,
            "assert" => Keyword::Assert,
            "check" => Keyword::Check,
            "elif" => Keyword::Elif,
            "else" => Keyword::Else,
            "False" => Keyword::False,
            "filter" => Keyword::Filter,
            "for" => Keyword::For,
            "if" => Keyword::If,
            "import" => Keyword::Import,
            "in" => Keyword::In,
            "is" => Keyword::Is,
            "lambda" => Keyword::Lambda,
            "map" => Keyword::Map,
            "mixin" => Keyword::Mixin,
            "None" => Keyword::None,
            "not" => Keyword::Not,
            "or" => Keyword::Or,
            "protocol" => Keyword::Protocol,
            "rule" => Keyword::Rule,
            "schema" => Keyword::Schema,
            "True" => Keyword::True,
            "type" => Keyword::Type,
            "Undefined" => Keyword::Undefined,
            _ => return None,
        })
    }
}
