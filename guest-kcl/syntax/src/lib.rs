//! KCL's lexer, parser and syntax tree.

pub mod ast;
mod encoding;
mod lexer;
mod literal;
mod parser;
mod token;

pub use parser::{parse_module, parse_type};
