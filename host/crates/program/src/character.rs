//! Which of a user's characters cannot be shown as they are.

/// Control characters, and those that break or reorder a line on screen.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
