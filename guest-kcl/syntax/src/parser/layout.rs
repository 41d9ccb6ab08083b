//! Parses a file by the release's rule for closing brackets, and finds where the rules disagree.

use kcl_compatibility::{Compatibility, Switch};
use kcl_diagnostic::{Result, Span};

use super::Parser;
use crate::ast::Module;
use crate::lexer::{self, Brackets, Tokens};

/// A file that only one rule accepts is parsed by that one.
pub fn parse(file: u32, text: &str, compatibility: Compatibility) -> Result<Module> {
    let tokenize = |brackets| lexer::tokenize_with(file, text, 0..text.len(), brackets);
    let parse = |tokens| Parser::of_tokens(file, text, tokens, compatibility).module();
    let official = || parse(tokenize(Brackets::MoveBlocks)?.tokens);
    let Tokens { tokens, stray_brackets } = match tokenize(Brackets::KeepBlocks) {
        Ok(tokens) => tokens,
        Err(error) => return official().or(Err(error)),
    };
    let corrected = parse(tokens);
    if stray_brackets.is_empty() {
        return corrected;
    }
    match (corrected, official()) {
        (Ok(_), Ok(official)) if compatibility.has(Switch::ClosingBracket) => Ok(official),
        (Ok(mut corrected), Ok(official)) => {
            let bracket = first_to_matter(&stray_brackets, &corrected, &official);
            corrected.differences.extend(bracket.map(|bracket| (Switch::ClosingBracket, bracket)));
            Ok(corrected)
        }
        (Err(error), official) => official.or(Err(error)),
        (corrected, Err(_)) => corrected,
    }
}

/// The first stray bracket from the first statement that differs. None if no statement does.
fn first_to_matter(brackets: &[Span], corrected: &Module, official: &Module) -> Option<Span> {
    let (statement, _) =
        corrected.statements.iter().zip(&official.statements).find(|(one, other)| one != other)?;
    brackets.iter().find(|bracket| bracket.start >= statement.span.start).or(brackets.last()).copied()
}
