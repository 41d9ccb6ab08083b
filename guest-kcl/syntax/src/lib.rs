//! KCL's lexer, parser and syntax tree.

pub mod ast;
