//! A place in a text: its line and column, and the line itself with a mark under it.

use std::ops::Range;

use fkw_program::{File, is_unsafe};
use fkw_sandbox::KIB;
use fkw_scheduler::checkpoint;

/// How many bytes of a long line are shown before and after the start of a place.
const BEFORE: usize = 60;
const AFTER: usize = 100;

/// Both count from 1, the column in characters.
pub(super) async fn line_and_column(text: &File, offset: usize) -> (usize, usize) {
    let characters = |bytes: &[u8]| bytes.iter().filter(|&&byte| !is_continuation(byte)).count();
    let (mut line, mut column) = (1, 1);
    for start in (0..offset).step_by(256 * KIB) {
        let chunk = text.read(start..offset.min(start + 256 * KIB));
        line += chunk.iter().filter(|&&byte| byte == b'\n').count();
        column = match chunk.iter().rposition(|&byte| byte == b'\n') {
            Some(last) => 1 + characters(&chunk[last + 1..]),
            None => column + characters(&chunk),
        };
        checkpoint().await;
    }
    (line, column)
}

/// The line on which `range` starts, and a row of marks under the part of it that is in `range`.
pub(super) fn marked_line(file: &File, range: Range<usize>) -> (String, String) {
    // More than is shown, so that a line that goes on is seen to.
    let skipped = range.start.saturating_sub(2 * BEFORE);
    let text = &*file.read(skipped..range.start + 2 * AFTER);
    let range = range.start - skipped..range.end.saturating_sub(skipped);
    let at = range.start;
    let boundary = |offset: usize| (offset..text.len()).take(4).find(|&index| !is_continuation(text[index]));
    let earliest = boundary(at.saturating_sub(BEFORE)).unwrap_or(at).min(at);
    let latest = boundary(at + AFTER).unwrap_or(text.len().min(at + AFTER));
    let start = text[earliest..at]
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(earliest, |last| earliest + last + 1);
    let end = text[at..latest].iter().position(|&byte| is_line_end(byte)).map_or(latest, |first| at + first);

    let lead = if start > 0 && text[start - 1] != b'\n' { "..." } else { "" };
    let tail = if text.get(end).is_some_and(|&byte| !is_line_end(byte)) { "..." } else { "" };
    let marked_end = range.end.clamp(at, end);
    let [before, marked, after] =
        [start..at, at..marked_end, marked_end..end].map(|part| printable(&text[part]));
    let indent = " ".repeat(lead.len() + before.chars().count());
    (format!("{lead}{before}{marked}{after}{tail}"), indent + &"^".repeat(marked.chars().count().max(1)))
}

/// One character for each, so that the marks stay under their text.
fn printable(bytes: &[u8]) -> String {
    let replace = |character| match character {
        '\t' => ' ',
        _ if is_unsafe(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    String::from_utf8_lossy(bytes).chars().map(replace).collect()
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
