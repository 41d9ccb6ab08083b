//! Untrusted text, made fit for a terminal and bounded.

use fkw_program::{Size, is_unsafe};

/// Escapes what could pass for something else. Every line but the first is indented, so none can
/// pose as a diagnostic or a note. The result has at most `room` bytes, and says so if it was cut.
pub fn quote(text: &str, room: usize, limit: usize) -> String {
    let mut quoted = String::new();
    for character in text.trim_end().chars() {
        match character {
            '\n' => quoted.push_str("\n    "),
            _ if character != '\t' && is_unsafe(character) => quoted.extend(character.escape_default()),
            _ => quoted.push(character),
        }
        if quoted.len() > room {
            break;
        }
    }
    cut(quoted, room, limit)
}

/// `limit` is the setting that the reader is told of.
pub fn cut(mut text: String, room: usize, limit: usize) -> String {
    if text.len() > room {
        let notice = format!(" [cut to fit {} (--max-error-size)]", Size(limit));
        text.truncate(text.floor_char_boundary(room.saturating_sub(notice.len())));
        text.push_str(&notice[..notice.len().min(room)]);
    }
    text
}
