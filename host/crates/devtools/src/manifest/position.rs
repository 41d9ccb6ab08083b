//! From a position in a string to where that character was written.
//!
//! Indentation, folding and escaped line breaks change only white space. So whatever the string's
//! style, its nth visible character is the nth visible one in the file.

use std::ops::Range;

use granit_parser::ScalarStyle;

/// Both count from 1, the column in characters.
pub type Position = (usize, usize);

/// `string` is the value of the scalar that fills `written` in `file`.
pub(super) fn in_file(
    file: &str,
    written: Range<usize>,
    style: ScalarStyle,
    string: &str,
    (line, column): Position,
) -> Option<Position> {
    let mut lines = string.split('\n');
    let above: usize = lines.by_ref().take(line.checked_sub(1)?).map(|line| visible(line.chars())).sum();
    let mut characters = lines.next()?.chars();
    let before = above + visible(characters.by_ref().take(column.saturating_sub(1)));
    // An error at the end of a line belongs to that line, and not to the next word.
    let (index, past) = if visible(characters) == 0 { (before.checked_sub(1)?, 1) } else { (before, 0) };

    let offset = written.start + visible_offsets(file.get(written)?, style).nth(index)?;
    let line_start = file[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    Some((1 + file[..offset].matches('\n').count(), 1 + past + file[line_start..offset].chars().count()))
}

fn visible(characters: impl Iterator<Item = char>) -> usize {
    characters.filter(|character| !character.is_whitespace()).count()
}

/// Where each visible character of a scalar's value starts in its text.
fn visible_offsets(written: &str, style: ScalarStyle) -> impl Iterator<Item = usize> {
    let is_quoted = matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. });
    let mut rest = written.char_indices().skip(usize::from(is_quoted));
    let spelled = std::iter::from_fn(move || {
        let (offset, character) = rest.next()?;
        let is_visible = match (style, character) {
            (ScalarStyle::SingleQuoted { .. }, '\'') => rest.next().is_some(),
            (ScalarStyle::DoubleQuoted { .. }, '\\') => {
                is_visible_escape(&mut rest.by_ref().map(|(_, it)| it))
            }
            _ => !character.is_whitespace(),
        };
        Some(is_visible.then_some(offset))
    });
    spelled.flatten()
}

/// Consumes what follows a backslash.
fn is_visible_escape(rest: &mut impl Iterator<Item = char>) -> bool {
    let digits = match rest.next() {
        Some('x') => 2,
        Some('u') => 4,
        Some('U') => 8,
        Some(letter) => return !letter.is_whitespace() && !"tnvfrN_LP".contains(letter),
        None => return false,
    };
    let code = u32::from_str_radix(&rest.take(digits).collect::<String>(), 16).unwrap_or_default();
    // JSON spells some characters as two surrogates, of which the first counts.
    char::from_u32(code).map_or(code < 0xdc00, |character| !character.is_whitespace())
}
