//! Chooses one of YAML's four ways to write a string, and writes it.

pub(super) const INDENT: usize = 2;
const LONGEST_SIMPLE_KEY: usize = 128;
/// What YAML 1.1 readers take for something other than a string, in some letter case.
const RESERVED: [&str; 12] = ["true", "false", "yes", "no", "on", "off", "y", "n", "null", "nil", "nan", "~"];

enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

/// Ends the line, unless a literal block just did, and indents the next.
pub(super) fn start_line(out: &mut String, column: usize) {
    if !out.ends_with(is_break) {
        out.push('\n');
    }
    out.extend(std::iter::repeat_n(' ', column));
}

/// Whether the text can stand before a `:` with no `?` to announce it.
pub(super) fn is_simple_key(text: &str) -> bool {
    text.len() <= LONGEST_SIMPLE_KEY && !text.contains(is_break)
}

/// Lines after the first start in `column`.
pub(super) fn write(out: &mut String, text: &str, column: usize) {
    match style(text) {
        Style::Plain => out.push_str(text),
        Style::SingleQuoted => single_quoted(out, text, column),
        Style::DoubleQuoted => double_quoted(out, text),
        Style::Literal => literal(out, text, column),
    }
}

/// Whether the string is written after `|`, on lines of its own.
pub fn is_block_scalar(text: &str) -> bool {
    matches!(style(text), Style::Literal)
}

fn style(text: &str) -> Style {
    let is_one_ascii_line = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if !is_one_ascii_line {
        let pairs = || text.chars().zip(text.chars().skip(1));
        if !text.chars().all(is_printable) || pairs().any(|(first, next)| first == ' ' && is_break(next)) {
            return Style::DoubleQuoted;
        }
        if text.contains('\n') {
            return if text.ends_with(' ') { Style::DoubleQuoted } else { Style::Literal };
        }
        if text.contains(is_break) {
            let starts_a_line_with_space = pairs().any(|(first, next)| is_break(first) && next == ' ');
            return if starts_a_line_with_space { Style::DoubleQuoted } else { Style::SingleQuoted };
        }
    }
    if needs_quotes(text) { Style::SingleQuoted } else { Style::Plain }
}

fn needs_quotes(text: &str) -> bool {
    match text.as_bytes() {
        [] | [b'?'] | [b'?', b' ', ..] | [.., b' ' | b':'] => true,
        [first, ..] if first.is_ascii_digit() || b"+-. `,[]{}#&*!|>'\"%@".contains(first) => true,
        bytes => {
            RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
                || bytes.windows(2).any(|pair| matches!(pair, b": " | b" #"))
        }
    }
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}' | '\u{10000}'..)
}

fn single_quoted(out: &mut String, text: &str, column: usize) {
    out.push('\'');
    indented(out, &text.replace('\'', "''"), column);
    if text.ends_with(is_break) {
        start_line(out, column);
    }
    out.push('\'');
}

fn double_quoted(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        let letter = match character {
            '"' | '\\' => character,
            '\0' => '0',
            '\x07' => 'a',
            '\x08' => 'b',
            '\t' => 't',
            '\n' => 'n',
            '\x0b' => 'v',
            '\x0c' => 'f',
            '\r' => 'r',
            '\x1b' => 'e',
            '\u{85}' => 'N',
            '\u{2028}' => 'L',
            '\u{2029}' => 'P',
            _ => {
                match u32::from(character) {
                    _ if is_printable(character) => out.push(character),
                    code @ ..=0xff => out.push_str(&format!("\\x{code:02X}")),
                    code => out.push_str(&format!("\\u{code:04X}")),
                }
                continue;
            }
        };
        out.extend(['\\', letter]);
    }
    out.push('"');
}

fn literal(out: &mut String, text: &str, column: usize) {
    out.push('|');
    // A reader could not tell the block's indentation from such a first line.
    if text.starts_with(|first| first == ' ' || is_break(first)) {
        out.push('2');
    }
    match text.strip_suffix(is_break) {
        None => out.push('-'),
        Some(rest) if rest.is_empty() || rest.ends_with(is_break) => out.push('+'),
        Some(_) => {}
    }
    out.push('\n');
    indented(out, text, column);
}

/// Indents each line that follows a break and is not empty.
fn indented(out: &mut String, text: &str, column: usize) {
    for line in text.split_inclusive(is_break) {
        if out.ends_with(is_break) && !line.starts_with(is_break) {
            start_line(out, column);
        }
        out.push_str(line);
    }
}
