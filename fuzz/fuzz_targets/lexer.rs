//! Tokens are in order, on character boundaries, and the same with CRLF line ends.
#![no_main]

use kcl_syntax::lexer::tokenize;
use kcl_syntax::token::Kind;

fn kinds(text: &str) -> Option<Vec<Kind>> {
    let tokens = tokenize(0, text, 0..text.len()).ok()?;
    assert!(tokens.iter().all(|token| text.get(token.start as usize..token.end as usize).is_some()));
    assert!(tokens.is_sorted_by_key(|token| token.start));
    assert_eq!(tokens.last().map(|token| token.kind), Some(Kind::End));
    Some(tokens.iter().map(|token| token.kind).collect())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let found = kinds(text);
    if !text.contains('\r') {
        assert_eq!(found, kinds(&text.replace('\n', "\r\n")));
    }
});
