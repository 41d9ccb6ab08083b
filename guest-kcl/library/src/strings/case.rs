//! Letter case.

use unicode_casing::CharExt;

pub(super) fn capitalize(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters.as_str().to_lowercase().chars()).collect()
}

/// A word starts at each letter that has a case and does not follow another such letter.
pub(super) fn title(text: &str) -> String {
    let (mut titled, mut in_word) = (String::with_capacity(text.len()), false);
    for character in text.chars() {
        match (in_word, character.is_lowercase()) {
            (true, _) => titled.extend(character.to_lowercase()),
            (false, true) => titled.extend(character.to_titlecase()),
            (false, false) => titled.push(character),
        }
        in_word = character.is_lowercase() || is_capital(character);
    }
    titled
}

pub(super) fn is_title(text: &str) -> bool {
    let mut in_word = false;
    for character in text.chars() {
        if if in_word { is_capital(character) } else { character.is_lowercase() } {
            return false;
        }
        in_word = character.is_lowercase() || is_capital(character);
    }
    text.contains(is_capital)
}

/// Whether the text has a letter in one case and none in the other.
pub(super) fn has_only(text: &str, wanted: fn(char) -> bool, other: fn(char) -> bool) -> bool {
    text.contains(wanted) && !text.contains(other)
}

fn is_capital(character: char) -> bool {
    character.is_uppercase() || character.is_titlecase()
}
